"""The backlog's counts and sums. One index holds all that they read, in the order they group by."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import func, select

from onceward.contract.operating.backlog import Figures
from onceward.contract.operating.situations import Situation
from onceward.contract.requests import Filters
from onceward.domain.authority.principals import Principal
from onceward.domain.views.situations import EXPIRING, ROUTINE, SOON
from onceward.store.engine.database import Transaction
from onceward.store.queries.lists.figures import charge_from, first_key_lapse, halves_of
from onceward.store.queries.lists.listing import matching, visible_to
from onceward.store.queries.lists.situations import column, situation
from onceward.store.times import from_micros, to_micros

# Naming every situation lets the index go straight to one provider's entries.
_IS_INDEXED = column.situation.in_([each.value for each in Situation])


class Size(NamedTuple):
    effects: int
    is_routine: bool
    """All of them were accepted, and only wait for evidence."""


def parts(
    tx: Transaction, viewer: Principal, filters: Filters
) -> Iterator[tuple[str, Situation, Figures]]:
    """The figures of each provider and situation, in several parts that are yet to be added."""
    shown = situation(tx)
    query = (
        select(
            *(column.situation, column.provider, column.unit, column.decimals),
            # An obstacle covers a whole group or none of it, so the group has one situation.
            func.min(shown).label("shown"),
            func.count().label("effects"),
            *halves_of(column.amount),
            func.min(column.situation_since).label("since"),
            first_key_lapse(tx).label("key_lapses_at"),
            func.min(column.alarm_at).label("alarm_at"),
            func.count().filter(column.alarm_at <= to_micros(tx.now + SOON)).label("alarms"),
        )
        .where(_IS_INDEXED, shown.is_not(None), *matching(tx, viewer, filters))
        .group_by(column.situation, column.provider, column.type, column.principal)
        .group_by(column.unit, column.decimals)
    )
    for row in tx.execute(query):
        yield row.provider, Situation(row.shown), _figures(row)


def size(tx: Transaction, viewer: Principal) -> Size:
    query = select(column.situation, func.count(situation(tx))).group_by(column.situation)
    counts = tx.execute(query.where(_IS_INDEXED, *visible_to(tx, viewer))).all()
    is_routine = all(name in ROUTINE for name, count in counts if count)
    return Size(sum(count for _, count in counts), is_routine)


def owners(tx: Transaction, viewer: Principal) -> set[str]:
    query = select(column.owner).where(_IS_INDEXED, *visible_to(tx, viewer)).distinct()
    return set(tx.execute(query).scalars())


def _figures(row: Any) -> Figures:
    charge = charge_from(row.unit, row.decimals, row.high, row.low)
    expires = row.situation in EXPIRING and row.alarm_at
    return Figures(
        count=row.effects,
        totals=(charge,) if charge else (),
        since=from_micros(row.since),
        key_lapses_at=from_micros(row.key_lapses_at) if row.key_lapses_at else None,
        expires_at=from_micros(row.alarm_at) if expires else None,
        expiring=row.alarms if expires else 0,
    )
