"""Lists the budgets that a caller may see, with what is left of each."""

from itertools import islice

from onceward.catalog.rules import Budget
from onceward.contract import values
from onceward.contract.problems import Invalid
from onceward.contract.requests import BudgetQuery
from onceward.contract.views import Page
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.limits import fitting
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.budget_totals import BudgetTotals
from onceward.ledger.queries.budget_shares import Place, Shares
from onceward.ledger.queries.filters import known_name, resolved


@reads
def list_budgets(
    uow: UnitOfWork, credential: Credential, query: BudgetQuery
) -> Page[values.Budget]:
    viewer = uow.caller(credential)
    visible = {each.name: each for each in uow.catalog.budgets if _concerns(uow, viewer, each)}
    name = resolved(query, query.name, lambda typed: known_name("name", typed, visible))
    if query.tenant and not (viewer.reaches_tenant(query.tenant) and uow.tenants.get(query.tenant)):
        if query.strict:
            raise Invalid.at("tenant", "no tenant that you may see has this name")
        return Page(items=[], next_cursor=None)
    descending, last = query.order == "desc", Place.of(query.cursor) if query.cursor else None
    names = sorted(
        {*visible, *([last.budget] if last else ())}, key="{}/".format, reverse=descending
    )
    found = (
        draw
        for each in names[names.index(last.budget) if last else 0 :]
        if each in visible and name in (None, each)
        for draw in Shares(uow, viewer, visible[each], query).after(last)
    )
    draws = list(islice(found, query.limit + 1))
    page = draws[: query.limit]
    totals = BudgetTotals.of(uow, page)
    cursor = Place.at(page[-1]).cursor if len(draws) > query.limit else None
    return Page(items=[totals.status(draw, viewer) for draw in page], next_cursor=cursor)


def _concerns(uow: UnitOfWork, viewer: Principal, budget: Budget) -> bool:
    if viewer.bound_to and fitting.is_shared(budget):
        return False
    return any(budget.covers(type) and viewer.sees_type(type) for type in uow.catalog.types)
