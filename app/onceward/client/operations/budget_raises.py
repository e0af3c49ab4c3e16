"""Raises of budgets."""

from datetime import datetime

from onceward.client.encoding import encode, segment
from onceward.client.flows import Call, Flow, fetch
from onceward.contract.budgets import BudgetRaise, NewBudgetRaise


def raise_budget(
    budget: str,
    *,
    limit: int,
    until: datetime | str,
    reason: str,
    per: str | None = None,
    tenant: str | None = None,
) -> Flow[BudgetRaise]:
    """Lifts the limit of one share, or of all, to `limit` minor units. It is safe to repeat."""
    body = encode(
        NewBudgetRaise,
        budget=budget,
        per=per,
        tenant=tenant,
        limit=limit,
        until=until,
        reason=reason,
    )
    return fetch(BudgetRaise, Call("POST", "/v1/budget-raises", body))


def end_budget_raise(budget_raise: BudgetRaise | str) -> Flow[None]:
    """Ends a raise before its time."""
    raise_id = budget_raise.id if isinstance(budget_raise, BudgetRaise) else budget_raise
    yield Call("DELETE", f"/v1/budget-raises/{segment(raise_id, 'budget_raise')}")
