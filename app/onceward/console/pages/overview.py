"""The overview: outcomes over a period, budgets, and the health of providers."""

from starlette.responses import Response

from onceward.console.pages import chart, pauses
from onceward.console.routing import Context, signed_in_router
from onceward.contract.problems import Invalid
from onceward.contract.requests import BudgetQuery
from onceward.contract.validation import validated
from onceward.ledger.queries import budgets, overview

_BUDGETS_SHOWN = 12

routes = signed_in_router()


@routes.get("/overview")
async def show_overview(context: Context) -> Response:
    given = context.query("period", "cursor")
    if not (period := chart.PERIODS.get(str(given.pop("period", "24h")))):
        raise Invalid.at("period", f"use one of {', '.join(chart.PERIODS)}")
    shares = validated(BudgetQuery, {"limit": _BUDGETS_SHOWN, **given})
    moments = period.moments(context.viewer.now)
    return await context.page(
        "overview",
        200,
        period=period,
        periods=chart.PERIODS.values(),
        chart=chart.draw(period, moments, await context.call(overview.states_between, moments)),
        budgets=await context.call(budgets.list_budgets, shares),
        **await pauses.sections(context),
    )
