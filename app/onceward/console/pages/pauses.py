"""The sections on providers and pauses, which several pages include, and the forms that pause."""

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.forms import refusal_of
from onceward.console.routing import Context, signed_in_router
from onceward.contract.operating.pacing import Pace
from onceward.contract.problems import Forbidden, Invalid, Problem
from onceward.contract.requests import NewPause
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.contract.vocabulary import Role
from onceward.ledger.admin import pauses
from onceward.ledger.queries.pacings import forecast
from onceward.ledger.queries.pause_board import pause_board
from onceward.ledger.queries.providers import provider_statuses

_SCOPE = ("provider", "type", "principal")

routes = signed_in_router()


async def sections(context: PageContext) -> dict[str, object]:
    """The values that `providers.html` and `pauses.html` need."""
    operates = Role.OPERATOR in context.viewer.identity.roles
    return {
        "providers": await context.call(provider_statuses),
        "board": await context.call(pause_board) if operates else None,
    }


@routes.get("/pauses/new")
async def choose(context: Context) -> Response:
    return await _choice(context)


@routes.post("/pauses/new")
async def pause_chosen(context: Context) -> Response:
    try:
        if not context.filled_in(*_SCOPE):
            raise Invalid.at("provider", "choose a provider, a type or an agent")
        return await _pause(context, *_SCOPE)
    except (Invalid, Forbidden) as refusal:
        return await _choice(context, refusal.problem)


@routes.get("/pauses/everything")
async def confirm_everything(context: Context) -> Response:
    return await _confirmation(context)


@routes.post("/pauses/everything")
async def pause_everything(context: Context) -> Response:
    try:
        return await _pause(context)
    except Invalid as refusal:
        return await _confirmation(context, refusal.problem)


async def _pause(context: PageContext, *scope: str) -> Response:
    check_json(context.form)
    await context.call(pauses.pause_once, validated(NewPause, context.filled_in("reason", *scope)))
    return context.redirect("/backlog", "The pause is in force.")


async def _choice(context: PageContext, problem: Problem | None = None) -> Response:
    refusal, board = refusal_of(problem, "reason", *_SCOPE), await context.call(pause_board)
    return await context.page("pauses/new", refusal.status, refusal=refusal, board=board)


async def _confirmation(context: PageContext, problem: Problem | None = None) -> Response:
    refusal = refusal_of(problem, "reason")
    return await context.page(
        "pauses/everything",
        refusal.status,
        refusal=refusal,
        forecast=await context.call(forecast, NewPause(reason="?"), Pace()),
        board=await context.call(pause_board),
    )
