"""The sections on providers and pauses, which several pages include, and their forms."""

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.routing import Context, signed_in_router
from onceward.contract.primitives import MAX_PAGE
from onceward.contract.problems import OncewardError, Unauthenticated
from onceward.contract.requests import NewPause, Paging
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.contract.vocabulary import Role
from onceward.ledger.admin import pauses
from onceward.ledger.queries import overview

routes = signed_in_router()


async def sections(context: PageContext) -> dict[str, object]:
    """The values that `providers.html` and `pauses.html` need."""
    operates = Role.OPERATOR in context.viewer.identity.roles
    listed = await context.call(pauses.list_pauses, Paging(limit=MAX_PAGE)) if operates else None
    return {"providers": await context.call(overview.provider_statuses), "pauses": listed}


@routes.post("/pauses")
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
        problem = refusal.problem
        return await context.page(
            "pause", problem.status, problem=problem, **await sections(context)
        )
