"""Raises of budgets."""

from onceward.api.routing import Caller, PathName, router
from onceward.contract.budgets import BudgetRaise, NewBudgetRaise
from onceward.ledger.admin import raises

routes = router("Budget raises")


@routes.post("/budget-raises", status_code=201)
async def raise_budget(caller: Caller, request: NewBudgetRaise) -> BudgetRaise:
    """Admin. Lifts a limit until a stated time, in place of any earlier raise of that share."""
    return await caller.call(raises.raise_budget, request)


@routes.delete("/budget-raises/{id}", status_code=204)
async def end_budget_raise(caller: Caller, id: PathName) -> None:
    """Admin. Ends the raise now. Effects that are not yet sent must fit the usual limit."""
    await caller.call(raises.end_raise, id)
