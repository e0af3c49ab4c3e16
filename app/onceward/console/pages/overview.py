"""The overview: outcomes and money over a period, budgets, and the health of providers."""

from starlette.responses import Response

from onceward.console.forms import Refusal, refusal_of
from onceward.console.pages import chart, pauses, series
from onceward.console.pages.periods import PERIODS
from onceward.console.routing import Context, signed_in_router
from onceward.contract.problems import Invalid
from onceward.contract.requests import BudgetQuery
from onceward.contract.validation import validated
from onceward.ledger.queries import browsing, budgets
from onceward.ledger.queries.viewer import known_tenant

_BUDGETS_SHOWN = 12

routes = signed_in_router()


@routes.get("/overview")
async def show_overview(context: Context) -> Response:
    given = context.query("period", "tenant", "cursor")
    if not (period := PERIODS.get(str(given.pop("period", "24h")))):
        raise Invalid.at("period", f"use one of {', '.join(PERIODS)}")
    tenant, refusal, typed = None, Refusal(), str(given.pop("tenant", ""))
    if typed:
        try:
            tenant = await context.call(known_tenant, typed)
        except Invalid as mistake:
            refusal = refusal_of(mistake.problem, "tenant")
    chosen = {"period": period, "typed": typed, "refusal": refusal}
    if refusal:
        return await context.page("tenants/unknown", refusal.status, tenant=None, **chosen)
    sections = await pauses.sections(context, tenant)
    if tenant:
        context.confine_to(tenant)
    shares = validated(BudgetQuery, {"limit": _BUDGETS_SHOWN, **given})
    now = context.viewer.now
    slices = await context.call(browsing.slices_since, period.since(now), period.step)
    return await context.page(
        "overview",
        200,
        periods=PERIODS.values(),
        since=period.since(now),
        whole=series.tallied(slices),
        by_type=series.by_type(slices),
        chart=chart.draw(period, now, slices),
        budgets=await context.call(budgets.list_budgets, shares),
        **chosen,
        **sections,
    )
