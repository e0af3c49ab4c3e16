"""What is unresolved, grouped by its safe next step, and the pauses that hold sends back."""

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.routing import Context, signed_in_router
from onceward.contract.primitives import MAX_PAGE
from onceward.contract.problems import OncewardError, Problem, Unauthenticated
from onceward.contract.requests import NewPause, Paging, SummaryQuery
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.contract.views import Page, Pause
from onceward.contract.vocabulary import Role
from onceward.ledger.admin import pauses
from onceward.ledger.queries import overview, reading

routes = signed_in_router()


@routes.get("/backlog")
async def show(context: Context) -> Response:
    return await _page(context)


async def pauses_in_force(context: PageContext) -> Page[Pause] | None:
    if Role.OPERATOR not in context.viewer.identity.roles:
        return None
    return await context.call(pauses.list_pauses, Paging(limit=MAX_PAGE))


@routes.post("/backlog")
async def pause_or_resume(context: Context) -> Response:
    try:
        check_json(context.form)
        if "resume" in context.form:
            await context.call(pauses.resume, context.form["resume"])
            return context.redirect("/backlog", "The pause is lifted.")
        await context.call(
            pauses.pause, validated(NewPause, context.filled_in(*NewPause.model_fields))
        )
        return context.redirect("/backlog", "The pause is in force.")
    except Unauthenticated:
        raise
    except OncewardError as refusal:
        return await _page(context, refusal.problem)


async def _page(context: PageContext, problem: Problem | None = None) -> Response:
    given = context.query("provider", "type", "principal", "owner")
    query = validated(
        SummaryQuery, {"by": "next_step", "unresolved": True, "strict": True, **given}
    )
    return await context.page(
        "backlog",
        problem.status if problem else 200,
        given=given,
        groups={row.group: row for row in (await context.call(reading.summarize, query)).items},
        providers=await context.call(overview.provider_statuses),
        pauses=await pauses_in_force(context),
        problem=problem,
    )
