"""Finds and removes the payloads that retention or an erasure says must go."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import and_, delete, exists, or_, select, text, tuple_, update

from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.effect.model import SERVICE
from onceward.domain.limits.budgets import HELD
from onceward.store.engine.database import Transaction
from onceward.store.queries.delivery.queues import dependencies
from onceward.store.queries.effects import column, effects
from onceward.store.queries.history import events
from onceward.store.queries.limits import budgets
from onceward.store.states import OPEN
from onceward.store.tables import FINISHED, KEPT_REFUSAL, RunRow, table_of
from onceward.store.times import from_micros, to_micros

_dependant = effects.alias("dependant")
_DEPENDED_ON = exists().where(
    dependencies.c.dependency == column.id,
    dependencies.c.dependant == _dependant.c.id,
    or_(
        _dependant.c.state.in_(OPEN),
        _dependant.c.due_at.is_not(None),
    ),
)


class Refusal(NamedTuple):
    position: int
    stream: str
    at: datetime
    data: EventData


class Notice(NamedTuple):
    position: int
    id: str
    key: str


def finished_before(tx: Transaction, moment: datetime, most: int) -> list[str]:
    """The ids of finished effects that no unfinished one depends on, oldest first."""
    query = (
        select(column.id)
        .where(text(FINISHED), column.updated_at < to_micros(moment), ~_DEPENDED_ON)
        .order_by(column.updated_at)
        .limit(most)
    )
    return list(tx.execute(query).scalars())


def selected(tx: Transaction, subject: str | None, tenant: str | None) -> list[str]:
    """The ids of the effects of a subject, a tenant or both, oldest first."""
    query = select(column.id).filter_by(**_given(subject=subject, tenant=tenant))
    return list(tx.execute(query.order_by(column.position)).scalars())


def notices_after(tx: Transaction, subject: str | None, after: int, most: int) -> list[Notice]:
    """The service's own effects that have no tenant."""
    query = select(column.position, column.id, column.key).filter_by(**_given(subject=subject))
    query = query.where(column.principal == SERVICE, column.tenant.is_(None))
    query = query.where(column.position > after).order_by(column.position)
    return [Notice(*row) for row in tx.execute(query.limit(most))]


def has_unerased(tx: Transaction, tenant: str) -> bool:
    query = select(column.position).where(column.tenant == tenant, ~column.erased)
    return tx.execute(query.limit(1)).first() is not None


def _given(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value is not None}


def uses(tx: Transaction, ids: Collection[str]) -> dict[str, dict[str, bool]]:
    """For each effect, whether it is still `watched` and whether it is `depended_on`."""
    query = select(column.id, column.due_at, _DEPENDED_ON).where(column.id.in_(ids))
    return {
        id: {"watched": due_at is not None, "depended_on": bool(depended_on)}
        for id, due_at, depended_on in tx.execute(query)
    }


def drop_payloads(tx: Transaction, streams: Collection[str]) -> None:
    """Keeps only the erasure's own payload, which holds the blanked values and the reason."""
    earlier = events.column.stream.in_(streams), events.column.kind != EventKind.ERASED.value
    tx.execute(update(events.events).where(*earlier).values(payload=None))


def kept_refusals(
    tx: Transaction, after: int, most: int, tenant: str | None = None
) -> list[Refusal]:
    kept = events.column
    query = select(kept.position, kept.stream, kept.at, kept.payload)
    query = query.filter_by(**_given(tenant=tenant))
    query = query.where(text(KEPT_REFUSAL), kept.position > after).order_by(kept.position)
    return [
        Refusal(position, stream, from_micros(at), EventData(**json.loads(payload)["data"]))
        for position, stream, at, payload in tx.execute(query.limit(most))
    ]


def drop_refusals(tx: Transaction, positions: Collection[int]) -> list[str]:
    """Removes refusals' payloads, and returns the stream of each one that still had its payload."""
    kept = events.column
    change = update(events.events).where(kept.position.in_(positions), kept.payload.is_not(None))
    return list(tx.execute(change.values(payload=None).returning(kept.stream)).scalars())


def drop_runs(tx: Transaction, tenant: str, most: int) -> int:
    runs = table_of(RunRow)
    key, own = (runs.c.principal, runs.c.name), runs.c.tenant == tenant
    some = select(*key).where(own).limit(most).correlate(None)
    return int(tx.execute(delete(runs).where(own, tuple_(*key).in_(some))).rowcount)


def drop_idle_shares(tx: Transaction, budget: str, oldest_period: str, most: int) -> int:
    """Removes totals that are zero or belong to a past window. Windows' names sort by time."""
    line = budgets.column
    key = line.budget, line.share, line.period
    idle = or_(and_(line.period != HELD, line.period < oldest_period), line.amount == 0)
    query = select(*key).where(line.budget == budget, idle).limit(most)
    rows = [tuple(row) for row in tx.execute(query.with_for_update(skip_locked=True))]
    if rows:
        tx.execute(delete(budgets.lines).where(line.budget == budget, tuple_(*key).in_(rows)))
    return len(rows)
