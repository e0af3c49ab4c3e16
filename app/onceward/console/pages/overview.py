"""The overview: outcomes and money over a period, budgets, and the health of providers."""

from starlette.responses import Response

from onceward.console.pages import chart, pauses, series
from onceward.console.pages.periods import PERIODS
from onceward.console.routing import Context, signed_in_router
from onceward.contract.problems import Invalid
from onceward.contract.requests import BudgetQuery
from onceward.contract.validation import validated
from onceward.ledger.queries import browsing, budgets

_BUDGETS_SHOWN = 12

routes = signed_in_router()


@routes.get("/overview")
async def show_overview(context: Context) -> Response:
    given = context.query("period", "cursor")
    if not (period := PERIODS.get(str(given.pop("period", "24h")))):
        raise Invalid.at("period", f"use one of {', '.join(PERIODS)}")
    shares = validated(BudgetQuery, {"limit": _BUDGETS_SHOWN, **given})
    now = context.viewer.now
    slices = await context.call(browsing.slices_since, period.since(now), period.step)
    return await context.page(
        "overview",
        200,
        period=period,
        periods=PERIODS.values(),
        since=period.since(now),
        whole=series.tallied(slices),
        by_type=series.by_type(slices),
        chart=chart.draw(period, now, slices),
        budgets=await context.call(budgets.list_budgets, shares),
        **await pauses.sections(context),
    )
