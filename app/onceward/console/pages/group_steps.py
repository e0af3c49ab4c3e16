"""One step on a group: its form, its preview, and then its progress and results."""

from starlette.responses import Response

from onceward.console import forms
from onceward.console.context import PageContext
from onceward.console.routing import Context, signed_in_router
from onceward.contract.operating import sums
from onceward.contract.operating.group_steps import (
    OPTIONS_OF,
    VOTES,
    Action,
    GroupStep,
    ItemQuery,
    NewGroupStep,
    StartGroupStep,
)
from onceward.contract.problems import Invalid, OncewardError, Problem, Unauthenticated
from onceward.contract.requests import Filters, Paging, SummaryQuery
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.contract.views import Page
from onceward.domain.groups.model import roles_for
from onceward.domain.groups.refusals import duplicates_among
from onceward.ledger.groups import control
from onceward.ledger.groups.preview import preview
from onceward.ledger.queries import reading

PAGE_SIZE = 25
SAMPLE = 5
_FIELDS = ("reason", "verdict", "owner")

routes = signed_in_router()


async def section(context: PageContext) -> dict[str, Page[GroupStep]]:
    """The value that `group_steps/recent.html` needs."""
    latest = Paging(limit=SAMPLE, order="desc")
    return {"group_steps": await context.call(control.list_started, latest)}


@routes.get("/group-steps")
async def recent(context: Context) -> Response:
    paging = validated(Paging, {"limit": PAGE_SIZE, "order": "desc", **context.query("cursor")})
    found = await context.call(control.list_started, paging)
    return await context.page("group_steps/list", group_steps=found, paging=paging)


@routes.get("/group-steps/new")
async def ask(context: Context) -> Response:
    return await _form(context)


@routes.post("/group-steps/new")
async def make_preview(context: Context) -> Response:
    step, given = _chosen(context)
    try:
        check_json(context.form)
        typed = {"step": step, "filters": given, **context.filled_in(*_FIELDS)}
        request = validated(NewGroupStep, typed)
        group = await preview(context.service.ledger, context.credential, request)
    except Unauthenticated:
        raise
    except OncewardError as refusal:
        return await _form(context, refusal.problem)
    return context.redirect(f"/group-steps/{group.id}")


@routes.get("/group-steps/{id}")
async def show(context: Context, id: str) -> Response:
    return await _group_page(context, id)


@routes.post("/group-steps/{id}/start")
async def start(context: Context, id: str) -> Response:
    request = StartGroupStep(accept_duplicate="accept_duplicate" in context.form)
    try:
        await context.call(control.start, id, request)
    except Unauthenticated:
        raise
    except OncewardError as refusal:
        return await _group_page(context, id, refusal.problem)
    return context.redirect(f"/group-steps/{id}")


@routes.post("/group-steps/{id}/stop")
async def stop(context: Context, id: str) -> Response:
    await context.call(control.stop, id)
    return context.redirect(f"/group-steps/{id}")


def _chosen(context: PageContext) -> tuple[Action | None, dict[str, str | list[str]]]:
    given = context.query("step", *Filters.model_fields, repeatable=["state"])
    name = given.pop("step", None)
    given.pop("strict", None)
    if not given:
        raise Invalid(
            "Choose the effects first, in the backlog or by filtering the list of effects."
        )
    return next((step for step in _open_steps(context) if step == name), None), given


def _open_steps(context: PageContext) -> list[Action]:
    """Votes are left to the inbox, which shows each effect whole."""
    roles = set(context.viewer.identity.roles)
    return [step for step in Action if step not in VOTES and roles.intersection(roles_for(step))]


async def _form(context: PageContext, problem: Problem | None = None) -> Response:
    step, given = _chosen(context)
    query = validated(SummaryQuery, {**given, "strict": True})
    rows = (await context.call(reading.summarize, query)).items
    refusal = forms.refusal_of(problem, *_FIELDS)
    return await context.page(
        "group_steps/new",
        refusal.status,
        step=step,
        steps=_open_steps(context),
        options=OPTIONS_OF[step] if step else {},
        given=given,
        count=sum(row.count for row in rows),
        totals=sums.totals(total for row in rows for total in row.totals),
        refusal=refusal,
    )


async def _group_page(context: PageContext, id: str, problem: Problem | None = None) -> Response:
    group = await context.call(control.get, id)
    given = context.query("result", "cursor")
    query = validated(ItemQuery, {"limit": PAGE_SIZE if group.started_at else SAMPLE, **given})
    items = await context.call(control.list_items, id, query)
    refusal = forms.refusal_of(problem)
    return await context.page(
        "group_steps/progress" if group.started_at else "group_steps/preview",
        refusal.status,
        group=group,
        risky=duplicates_among(group.refusals),
        query=query,
        items=items,
        effects=await context.call(control.effects_now, [each.id for each in items.items]),
        refusal=refusal,
    )
