"""Which of a budget's shares are in use, and which tenants have them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, literal, or_, select, true

from onceward.contract.requests import Paging
from onceward.domain.authority.principals import Principal
from onceward.domain.limits.budgets import HELD
from onceward.store.engine.database import Transaction
from onceward.store.paging import page_by
from onceward.store.queries.access import tenants
from onceward.store.queries.limits.budgets import MARK, column, line_of

_tenant = tenants.tenants.c


@dataclass(frozen=True, slots=True)
class Usage:
    """What is held of one budget, or spent in these periods."""

    budget: str
    periods: Collection[str]

    def shares(
        self, tx: Transaction, of: Collection[str] | None
    ) -> defaultdict[str | None, set[str]]:
        """By tenant. Without `of`, they are the shares that are no tenant's."""
        whose = column.tenant.is_(None) if of is None else column.tenant.in_(of)
        query = select(column.share).distinct().where(whose, *self._conditions())
        found = defaultdict[str | None, set[str]](set)
        for stored in tx.execute(query).scalars():
            line = line_of(self.budget, stored, HELD)
            found[line.tenant].add(line.share)
        return found

    def by_tenant(
        self, shares: Collection[str] | None, also: Collection[str]
    ) -> ColumnElement[bool]:
        """For `tenant_names`: a tenant uses one of `shares`, or else any, or is in `also`."""
        start = literal(MARK) + _tenant.name + MARK
        named = true() if shares is None else column.share.in_([start + each for each in shares])
        uses = exists().where(column.tenant == _tenant.name, named, *self._conditions())
        return or_(uses, _tenant.name.in_(also))

    def _conditions(self) -> list[ColumnElement[bool]]:
        return [column.budget == self.budget, column.period.in_(self.periods), column.amount > 0]


def tenant_names(
    tx: Transaction,
    viewer: Principal,
    having: ColumnElement[bool] | None,
    start: str | None,
    size: int,
    *,
    descending: bool,
) -> Iterator[list[str]]:
    """Batches of those that the viewer oversees and that meet the condition, from `start` on."""
    key = _tenant.folded
    query = select(_tenant.name, key).where(*tenants.overseen_by(tx, viewer, _tenant.name))
    if having is not None:
        query = query.where(having)
    if start:
        query = query.where(key <= start.lower() if descending else key >= start.lower())
    paging = Paging(order="desc" if descending else "asc").model_copy(update={"limit": size})
    while True:
        rows, cursor = page_by(tx, query, key, paging)
        if rows:
            yield [row.name for row in rows]
        if not cursor:
            return
        paging = paging.model_copy(update={"cursor": cursor})
