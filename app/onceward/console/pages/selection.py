"""Reviews the effects that were ticked in the inbox, and decides each as it was shown."""

from enum import StrEnum, auto

from starlette.responses import Response

from onceward.console import forms
from onceward.console.context import PageContext
from onceward.console.pages import inbox_filters
from onceward.console.pages.selection_cards import card_of, why_left_out
from onceward.console.routing import Context, signed_in_router
from onceward.contract.operating import sums
from onceward.contract.problems import (
    Invalid,
    NotFound,
    OncewardError,
    StaleDigest,
    Unauthenticated,
    Unavailable,
    VersionConflict,
)
from onceward.contract.requests import Approve, Reasoned, StepRequest
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.contract.vocabulary import Step
from onceward.ledger.queries import selection
from onceward.ledger.queries.inbox import Item
from onceward.ledger.steps.as_seen import take_as_seen

_REQUESTS: dict[str, type[StepRequest]] = {Step.APPROVE: Approve, Step.REJECT: Reasoned}


class _Fate(StrEnum):
    DONE = auto()
    CHANGED = auto()
    REFUSED = auto()


routes = signed_in_router()


@routes.get("/selection")
async def review(context: Context) -> Response:
    if not _ids(context, "id"):
        notice = "Tick the ones that you want to review."
        return context.redirect("/", notice, "wait", inbox_filters.given_in(context))
    return await _review(context, forms.Refusal())


@routes.post("/selection")
async def decide(context: Context) -> Response:
    step = _step(context.form.get("step"))
    try:
        requests = _requests(context, step)
    except Invalid as fault:
        return await _review(context, forms.refusal_of(fault.problem, "reason"))
    fates = {fate.value: list[str]() for fate in _Fate}
    outage = None
    for effect_id, (request, follows) in requests.items():
        # Each vote has its own transaction, so that one refusal does not undo the other votes.
        try:
            await context.call(take_as_seen, effect_id, step, request, follows)
            fate = _Fate.DONE
        except Unauthenticated:
            raise
        except NotFound:
            continue
        except OncewardError as refusal:
            changed = isinstance(refusal, StaleDigest | VersionConflict)
            fate = _Fate.CHANGED if changed else _Fate.REFUSED
            outage = refusal.problem.detail if isinstance(refusal, Unavailable) else outage
        fates[fate].append(effect_id)
    query = {"step": step, **fates, **inbox_filters.given_in(context)}
    return context.redirect("/selection/result", outage, "bad", query)


@routes.get("/selection/result")
async def result(context: Context) -> Response:
    """The URL says which effects to show. Only an effect itself can show that it is decided."""
    step = _step(context.request.query_params.get("step"))
    fates = {id: fate for fate in _Fate for id in _ids(context, fate)}
    done, left = list[Item](), list[Item]()
    for each in await context.call(selection.results, step, list(fates)):
        is_done = each.stands and fates[each.item.effect.id] is _Fate.DONE
        (done if is_done else left).append(each.item)
    return await context.page(
        "inbox/result",
        step=step,
        done=done,
        left=left,
        changed=_ids(context, _Fate.CHANGED),
        totals=sums.totals(filter(None, (each.effect.charge for each in done))),
        given=inbox_filters.given_in(context),
    )


async def _review(context: PageContext, refusal: forms.Refusal) -> Response:
    ids = _ids(context, "id")
    cards, left_out = [], []
    for each in await context.call(selection.to_review, ids):
        if why := why_left_out(each):
            left_out.append((each.detail.effect, why))
        else:
            cards.append(card_of(each.detail, context.form))
    return await context.page(
        "inbox/review",
        refusal.status,
        cards=cards,
        left_out=left_out,
        totals=sums.totals(filter(None, (each.detail.effect.charge for each in cards))),
        given=inbox_filters.given_in(context),
        refusal=refusal,
    )


def _requests(context: PageContext, step: Step) -> dict[str, tuple[StepRequest, str]]:
    """A tick is named after its effect, and holds the version, digest and mark that were shown."""
    check_json(context.form)
    kind, requests = _REQUESTS[step], {}
    for effect_id in _ids(context, "id"):
        if shown := context.form.get(effect_id):
            version, digest, follows, *_ = *shown.split(" "), "", ""
            # A reason that was typed for a rejection is not put on approvals.
            fields = {"digest": digest} if step is Step.APPROVE else context.filled_in("reason")
            requests[effect_id] = validated(kind, {"version": version, **fields}), follows
    if not requests:
        raise Invalid("Tick at least one.")
    return requests


def _ids(context: PageContext, name: str) -> list[str]:
    ids = list(dict.fromkeys(context.request.query_params.getlist(name)))
    selection.require_reviewable(ids)
    check_json(ids)
    return ids


def _step(name: str | None) -> Step:
    if name not in _REQUESTS:
        raise Invalid.at("step", f"use {' or '.join(_REQUESTS)}")
    return Step(name)
