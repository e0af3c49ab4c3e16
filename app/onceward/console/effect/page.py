"""An effect's page, and the steps that its forms take."""

from typing import Any, NamedTuple

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.effect import amendment, timeline
from onceward.console.routing import Context, signed_in_router
from onceward.contract import requests
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import (
    Invalid,
    OncewardError,
    Problem,
    Unauthenticated,
    VersionConflict,
)
from onceward.contract.strict_json import check_json, parse_json
from onceward.contract.validation import validated
from onceward.contract.views import Effect
from onceward.contract.vocabulary import Step
from onceward.ledger.core.use_case import UseCase
from onceward.ledger.queries import reading
from onceward.ledger.queries.effect_detail import EffectDetail, effect_detail
from onceward.ledger.steps import amend, compensate, decide, operate
from onceward.ledger.steps.reconcile import reconcile


class _Form(NamedTuple):
    request: type[requests.StepRequest]
    use_case: UseCase[Any, Effect] | None
    """None for `reconcile`, which calls the provider and so is not a single transaction."""
    done: str


_FORMS = {
    Step.APPROVE: _Form(requests.Approve, decide.approve, "Your approval is recorded."),
    Step.REJECT: _Form(requests.Reasoned, decide.reject, "Your rejection is recorded."),
    Step.REVOKE: _Form(requests.Reasoned, decide.revoke, "Your approval is taken back."),
    Step.AMEND: _Form(requests.Amend, amend.amend, "It is amended, and earlier votes are void."),
    Step.CONFIRM: _Form(requests.Confirm, decide.confirm, "Your confirmation is recorded."),
    Step.CANCEL: _Form(requests.Cancel, decide.cancel, "It is cancelled."),
    Step.RECONCILE: _Form(requests.StepRequest, None, "The provider answered. See the timeline."),
    Step.RESOLVE: _Form(requests.Resolve, operate.resolve, "Your verdict is recorded."),
    Step.REDELIVER: _Form(requests.Redeliver, operate.redeliver, "It is admitted afresh."),
    Step.ASSIGN: _Form(requests.Assign, operate.assign, "It is assigned."),
    Step.COMPENSATE: _Form(
        requests.Reasoned, compensate.compensate, "This effect is proposed as the compensation."
    ),
}
_NO_NEWS = "No news: nothing was learnt from the provider. The timeline says why."

routes = signed_in_router()


@routes.get("/effects/{effect_id}")
async def show(context: Context, effect_id: str) -> Response:
    return await _page(context, effect_id)


@routes.post("/effects/{effect_id}")
async def take_step(context: Context, effect_id: str) -> Response:
    detail = await context.call(effect_detail, effect_id)
    if context.form.get("step") not in _FORMS:
        raise Invalid.at("step", f"use one of {', '.join(Step)}")
    step = Step(context.form["step"])
    try:
        effect = await _take(context, step, detail)
    except Unauthenticated:
        raise
    except OncewardError as refusal:
        effect = await context.call(reading.get_effect, detail.effect.id)
        clicked_twice = step is Step.APPROVE and isinstance(refusal, VersionConflict)
        if not (clicked_twice and _has_approved(context, effect)):
            return await _page(context, effect_id, refusal.problem)
    if effect.evidence.no_news:
        return context.redirect(f"/effects/{effect.id}", _NO_NEWS, "wait")
    return context.redirect(f"/effects/{effect.id}", _notice(context, step, effect))


async def _page(context: PageContext, effect_id: str, problem: Problem | None = None) -> Response:
    detail = await context.call(effect_detail, effect_id)
    return await context.page(
        "effect",
        problem.status if problem else 200,
        detail=detail,
        effect=detail.effect,
        fields=amendment.fields(detail),
        read=context.request.query_params.get("read"),
        is_refresh="hx-request" in context.request.headers,
        milestones=timeline.milestones(detail.effect, detail.events),
        entries=timeline.entries(detail.effect, detail.events),
        problem=problem,
    )


async def _take(context: PageContext, step: Step, detail: EffectDetail) -> Effect:
    form, effect_id = _FORMS[step], detail.effect.id
    request = validated(form.request, _fields(context, form, detail))
    if form.use_case:
        return await context.call(form.use_case, effect_id, request)
    service = context.service
    return await reconcile(
        service.ledger, service.provider_client, context.credential, effect_id, request
    )


def _fields(context: PageContext, form: _Form, detail: EffectDetail) -> JsonObject:
    check_json(context.form)
    fields: JsonObject = context.filled_in(*form.request.model_fields)
    if "version" not in fields:
        raise Invalid.at("version", "it is required")
    is_stale = fields.get("digest", detail.effect.digest) != detail.effect.digest
    if is_stale:
        # Without the version, the refusal is `stale_digest`, which explains the change better.
        del fields["version"]
    if form.request is requests.Amend:
        fields["params"] = {} if is_stale else amendment.params_from(detail, context.form)
    if "result" in fields:
        fields["result"] = parse_json(fields["result"], "result")
    if "accept_duplicate" in fields:
        fields["accept_duplicate"] = fields["accept_duplicate"] == "yes"
    return fields


def _notice(context: PageContext, step: Step, effect: Effect) -> str:
    if step is Step.APPROVE and not _has_approved(context, effect):
        return "No vote was recorded: today's rules settled it without one."
    if step is Step.AMEND and effect.digest == context.form["digest"]:
        return "Nothing was changed."
    return _FORMS[step].done


def _has_approved(context: PageContext, effect: Effect) -> bool:
    voted = any(vote.by == context.credential.name for vote in effect.approval.votes)
    return voted and effect.digest == context.form.get("digest")
