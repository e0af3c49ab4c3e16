"""Raises of budgets, and when a budget will have room."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from onceward.contract.primitives import Name, Reason, Request, Time, View
from onceward.contract.tenants import TenantName


class Room(View):
    """When a refused charge will fit in all of its budgets, if nothing else is spent meanwhile."""

    at: datetime | None = None
    """Null if it never will, or if only `depends_on_holds` can be said."""
    depends_on_holds: bool = False
    """Other effects hold charges, and what becomes of them could make room before `at`."""


class NewBudgetRaise(Request):
    budget: Name
    """The budget's name."""
    per: Name | None = None
    """The one share to raise. Left out, every share gets the new limit."""
    tenant: TenantName | None = None
    """Raises only this tenant's shares. Without it, `per` names a share that is no tenant's."""
    limit: Annotated[int, Field(ge=1, lt=2**63, strict=True)]
    """The whole new limit, in minor units such as cents."""
    until: Time
    reason: Reason


class BudgetRaise(View):
    id: str
    budget: str
    per: str | None = None
    """Null if it raises every share."""
    tenant: str | None = None
    """The only tenant whose shares it raises."""
    limit: int
    until: datetime
    reason: str
    by: str
    at: datetime
    ended_at: datetime | None = None
    """When it was ended early, or replaced by another."""
