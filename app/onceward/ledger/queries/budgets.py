"""Lists the budgets that a caller may see, with what is left of each."""

from onceward.catalog.rules import Budget
from onceward.contract import values
from onceward.contract.requests import BudgetQuery
from onceward.contract.views import Page
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.limits import budgets, windows
from onceward.domain.limits.budgets import HELD, Draw
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.budget_totals import BudgetTotals
from onceward.ledger.queries.filters import known_name, resolved
from onceward.ledger.queries.pages import page_of
from onceward.store.queries import budgets as lines


@reads
def list_budgets(
    uow: UnitOfWork, credential: Credential, query: BudgetQuery
) -> Page[values.Budget]:
    viewer = uow.caller(credential)
    visible = [budget for budget in uow.catalog.budgets if _concerns(uow, viewer, budget)]
    names = [budget.name for budget in visible]
    name = resolved(query, query.name, lambda typed: known_name("name", typed, names))
    draws = {
        f"{budget.name}/{share}": Draw(budget, share, 0)
        for budget in visible
        if name in (None, budget.name)
        for share in _shares(uow, viewer, budget, query.per)
    }
    page = page_of(draws, query)
    totals = BudgetTotals.of(uow, page.items)
    statuses = [totals.status(draw, viewer) for draw in page.items]
    return Page(items=statuses, next_cursor=page.next_cursor)


def _concerns(uow: UnitOfWork, viewer: Principal, budget: Budget) -> bool:
    return any(budget.covers(type) and viewer.sees_type(type) for type in uow.catalog.types)


def _shares(uow: UnitOfWork, viewer: Principal, budget: Budget, asked: str | None) -> list[str]:
    """A share's name may be a customer's, so only someone who sees all its effects lists them."""
    if not budget.has_per:
        return [] if asked else [""]
    covered = list(filter(budget.covers, uow.catalog.types))
    sees_all = viewer.sees_others and all(map(viewer.covers_all_of, covered))
    lasting = (each for each in uow.raises if each.key == budget.key and each.lasts(uow.now))
    raised = {each.terms.per for each in lasting if each.terms.per}
    # An admin who could raise a share sees it while it is raised, so as to be able to end that.
    may_raise = Role.ADMIN in viewer.roles and all(map(viewer.covers_all_of, covered))
    shown = {viewer.name, *(raised if may_raise else ())}
    if asked:
        return [asked] if sees_all or asked in shown else []
    periods = HELD, *windows.present_periods(budget, uow.now)
    stored = lines.shares_in_use(uow.tx, budget.key, periods)
    in_use = sorted(raised | set(stored) - set(map(budgets.pseudonym, stored)))
    # The share with no name shows the limit of a budget that nobody has drawn on.
    return [share for share in in_use if sees_all or share in shown] or [""]
