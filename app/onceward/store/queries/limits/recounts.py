"""What a recount reads and writes while the configuration that it is for is not yet in force."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, func, select, tuple_

from onceward.store.engine.database import Transaction
from onceward.store.engine.dialect import Lock
from onceward.store.queries import effects, meters
from onceward.store.queries.history import events
from onceward.store.queries.limits import budgets
from onceward.store.tables import TypeVersionRow, table_of
from onceward.store.times import from_micros, to_micros

_OWNER, _RENEWED_AT = "recount_owner", "recount_renewed_at"
_IN_LEASE = meters.meters.c.name.in_((_OWNER, _RENEWED_AT))
_LINES_AT_ONCE = 2000


class Lease(NamedTuple):
    """Who may write the totals of budgets that are not in force. It is kept while any are left."""

    owner: int
    """Zero for nobody."""
    renewed_at: datetime


def lock_lease(tx: Transaction) -> Lease | None:
    tx.lock(Lock.RECOUNT, [_OWNER])
    found = {row.name: row.value for row in tx.execute(select(meters.meters).where(_IN_LEASE))}
    return Lease(found[_OWNER], from_micros(found[_RENEWED_AT])) if found else None


def put_lease(tx: Transaction, owner: int) -> None:
    meters.put(tx, (_OWNER,), owner)
    meters.put(tx, (_RENEWED_AT,), to_micros(tx.now) or 0)


def remove_lease(tx: Transaction) -> None:
    tx.execute(delete(meters.meters).where(_IN_LEASE))


def every_type(tx: Transaction) -> list[str]:
    """The name of each type that any configuration has had."""
    return list(tx.execute(select(table_of(TypeVersionRow).c.name).distinct()).scalars())


def last_event(tx: Transaction) -> int:
    """In a governing transaction, every event that commits later has a higher position."""
    return tx.execute(select(func.max(events.column.position))).scalar() or 0


def changed_streams(tx: Transaction, after: int, through: int) -> set[str]:
    query = select(events.column.stream).where(events.column.position.between(after + 1, through))
    return set(tx.execute(query).scalars())


def charged_after(
    tx: Transaction, types: Collection[str], since: datetime | None, position: int, most: int
) -> dict[int, str]:
    """The ids of the next effects that `effects.charged` would give, by position."""
    column = effects.column
    query = select(column.position, column.id).where(*effects.may_be_charged(types, since))
    rows = tx.execute(query.where(column.position > position).order_by(column.position).limit(most))
    return {row.position: row.id for row in rows}


def drop_other_totals(tx: Transaction, kept: Collection[str]) -> bool:
    """Deletes some totals of the budgets that are not `kept`, and says whether more may be left."""
    line = budgets.column
    if not (others := set(_budgets_with_totals(tx)).difference(kept)):
        return False
    key, is_other = (line.budget, line.share, line.period), line.budget.in_(others)
    some = select(*key).where(is_other).limit(_LINES_AT_ONCE).correlate(None)
    dropped = tx.execute(delete(budgets.lines).where(tuple_(*key).in_(some)))
    return dropped.rowcount == _LINES_AT_ONCE


def _budgets_with_totals(tx: Transaction) -> Iterator[str]:
    """It jumps through the primary key from one budget to the next."""
    budget, last = budgets.column.budget, ""
    while last := tx.execute(select(func.min(budget)).where(budget > last)).scalar() or "":
        yield last
