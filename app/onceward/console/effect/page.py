"""An effect's page, and the steps that its forms take."""

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.effect import notices, queue, timeline
from onceward.console.effect.step_forms import StepForms
from onceward.console.routing import Context, signed_in_router
from onceward.contract.problems import OncewardError, Problem, TooLate, Unauthenticated
from onceward.contract.views import Effect
from onceward.contract.vocabulary import State, Step
from onceward.ledger.queries import reading
from onceward.ledger.queries.effect_detail import effect_detail
from onceward.ledger.queries.step_inputs import staged_to_check, step_inputs
from onceward.ledger.steps.as_seen import has_taken, take_as_seen
from onceward.ledger.steps.reconcile import reconcile

_NOW_THE_STAGED = "This is staged behind it, and still gives the old amount."

routes = signed_in_router()


@routes.get("/effects/{effect_id}")
async def show(context: Context, effect_id: str) -> Response:
    return await _page(context, effect_id)


@routes.get("/effects/{effect_id}/amend")
async def show_amendment(context: Context, effect_id: str) -> Response:
    return await _page(context, effect_id, is_amending=True)


@routes.post("/effects/{effect_id}")
async def take_step(context: Context, effect_id: str) -> Response:
    effect = await context.call(reading.get_effect, effect_id)
    forms = StepForms(effect, await context.call(step_inputs, effect.id), context.form)
    step = forms.step
    try:
        effect = await _take(context, forms)
    except Unauthenticated:
        raise
    except TooLate:
        effect = await context.call(reading.get_effect, effect.id)
        return await queue.onward(context, step, effect, *notices.too_late(step, effect))
    except OncewardError as refusal:
        is_amending = step is Step.AMEND and not forms.is_correction
        return await _page(context, effect.id, refusal.problem, is_amending=is_amending)
    by, seen_digest = context.credential.name, context.form.get("digest", "")
    notice = notices.after(step, effect, forms.inputs, by, seen_digest)
    if step is Step.APPROVE and (staged := await context.call(staged_to_check, effect.id)):
        text = f"{notice.text} {_NOW_THE_STAGED}"
        return context.redirect(f"/effects/{staged}", text, "wait", queue.carried(context))
    return await queue.onward(context, step, effect, *notice)


async def _take(context: PageContext, forms: StepForms) -> Effect:
    step, request, effect = forms.step, forms.request(), forms.effect
    if step is not Step.RECONCILE:
        follows, checked = context.form.get("follows", "0"), context.form.get("checked")
        return (await context.call(take_as_seen, effect.id, step, request, follows, checked)).effect
    if await context.call(has_taken, effect.id, step, request):
        return effect
    # A question to the provider relies on nothing that the page showed.
    service, request = context.service, request.model_copy(update={"version": None})
    return await reconcile(
        service.ledger, service.provider_client, context.credential, effect.id, request
    )


async def _page(
    context: PageContext,
    effect_id: str,
    problem: Problem | None = None,
    *,
    is_amending: bool = False,
) -> Response:
    detail = await context.call(effect_detail, effect_id)
    effect = detail.effect
    forms = StepForms(effect, await context.call(step_inputs, effect.id), context.form)
    refusal, carried = forms.refusal(problem), queue.carried(context)
    values = {"effect": effect, "forms": forms, "refusal": refusal, "carried": carried}
    if is_amending and Step.AMEND in detail.steps:
        return await context.page("amend", refusal.status, **values)
    if is_amending and not problem:
        return context.redirect(
            f"/effects/{effect.id}", "You cannot amend it now.", "wait", carried
        )
    # A region asks for the page with the digest on the screen, to learn if that has changed.
    has_changed = context.request.query_params.get("read", "") not in ("", effect.digest)
    return await context.page(
        "effect",
        refusal.status,
        detail=detail,
        queue=await queue.position(context, effect.id),
        has_changed=has_changed,
        is_moving=not (effect.state.closed or effect.state is State.DEAD_LETTER or has_changed),
        is_refresh=context.is_refresh,
        milestones=timeline.milestones(effect, detail.events),
        entries=timeline.entries(effect, detail.events),
        **values,
    )
