"""The sections on providers and pauses, which several pages include, and the forms that pause."""

from dataclasses import replace

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.forms import refusal_of
from onceward.console.routing import Context, signed_in_router
from onceward.contract.operating.pacing import Pace
from onceward.contract.problems import Forbidden, Invalid, Problem
from onceward.contract.requests import NewPause
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.ledger.admin import pauses
from onceward.ledger.queries.pacings import forecast
from onceward.ledger.queries.pause_board import Board, pause_board
from onceward.ledger.queries.providers import provider_statuses
from onceward.ledger.queries.viewer import known_tenant

_SCOPE = ("tenant", "provider", "type", "principal")
_MOST_AGENTS_LISTED = 50

routes = signed_in_router(urgent_forms=True)


async def sections(context: PageContext, tenant: str | None) -> dict[str, object]:
    """The values that `providers.html` and `pauses.html` need, on a page about `tenant` or all."""
    board = await context.call(pause_board) if context.is_operator else None
    return {
        "tenant": tenant,
        "providers": await context.call(provider_statuses, tenant),
        "board": _of_tenant(board, tenant) if board and tenant else board,
    }


@routes.get("/pauses/new")
async def choose(context: Context) -> Response:
    return await _choice(context)


@routes.post("/pauses/new")
async def pause_chosen(context: Context) -> Response:
    try:
        if not context.filled_in(*_SCOPE):
            tenant = "a tenant, " * context.viewer.has_several_tenants
            raise Invalid.at("provider", f"choose {tenant}a provider, a type or an agent")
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


def _of_tenant(board: Board, tenant: str) -> Board:
    """Beside one tenant's figures, another's pause could be lifted by mistake."""
    return replace(
        board,
        pauses=[each for each in board.pauses if each.tenant in (None, tenant)],
        pacings=[each for each in board.pacings if each.pause.tenant in (None, tenant)],
    )


async def _pause(context: PageContext, *scope: str) -> Response:
    check_json(context.form)
    given = context.filled_in("reason", *scope)
    if "tenant" in given:
        given["tenant"] = await context.call(known_tenant, given["tenant"])
    await context.call(pauses.pause_once, validated(NewPause, given))
    return context.redirect("/backlog", "The pause is in force.")


async def _choice(context: PageContext, problem: Problem | None = None) -> Response:
    refusal, board = refusal_of(problem, "reason", *_SCOPE), await context.call(pause_board)
    has_many_agents = context.viewer.has_several_tenants and len(board.agents) > _MOST_AGENTS_LISTED
    return await context.page(
        "pauses/new",
        refusal.status,
        refusal=refusal,
        board=board,
        tenant=context.form.get("tenant", context.request.query_params.get("tenant")),
        typed=["principal"] if has_many_agents else [],
    )


async def _confirmation(context: PageContext, problem: Problem | None = None) -> Response:
    refusal = refusal_of(problem, "reason")
    return await context.page(
        "pauses/everything",
        refusal.status,
        refusal=refusal,
        forecast=await context.call(forecast, NewPause(reason="?"), Pace()),
        board=await context.call(pause_board),
    )
