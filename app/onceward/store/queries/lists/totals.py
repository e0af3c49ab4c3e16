"""Counts and sums over a period. One index holds all that they read, in the order they group by."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, ColumnElement, func, literal_column, select

from onceward.contract.requests import Filters
from onceward.contract.vocabulary import State
from onceward.domain.authority import globs
from onceward.domain.authority.principals import Principal
from onceward.domain.views.tallies import Slice, Tally, tally_of
from onceward.store.engine.database import Transaction
from onceward.store.queries.lists.figures import charge_from, halves_of
from onceward.store.queries.lists.listing import column, visible_to
from onceward.store.tables import HOUR_CREATED
from onceward.store.times import EPOCH, to_micros

_HOUR = timedelta(hours=1)
_HOUR_CREATED = literal_column(f"({HOUR_CREATED})", BigInteger)
_ALL_TIME = timedelta(days=365 * 9000)
_INDEXED = {"state", "type", "since", "until", "strict"}


def can_answer(viewer: Principal, filters: Filters) -> bool:
    """Whether the index alone tells which effects match."""
    return _sees_whole_types(viewer) and _INDEXED.issuperset(
        filters.model_dump(exclude_defaults=True)
    )


def slices(
    tx: Transaction, viewer: Principal, filters: Filters, span: timedelta = _ALL_TIME
) -> list[Slice]:
    """Of `filters`, it reads only the states, the type and the times. Spans start from 1970."""
    # The index gives hours in order. A shorter span has to be sorted, so it suits a short period.
    grain = span if span % _HOUR else _HOUR
    moment = (
        _HOUR_CREATED
        if grain == _HOUR
        else column.created_at // _number(grain // timedelta.resolution)
    )
    groups = column.state, column.type, column.unit, column.decimals
    fine = (
        select(moment.label("moment"), *groups, func.count().label("effects"))
        .add_columns(*halves_of(column.amount))
        .where(*_within(filters.since, filters.until), *_in_states(filters.state))
        .where(*([] if _sees_whole_types(viewer) else visible_to(tx, viewer)))
        .group_by(moment, *groups)
        .subquery()
        .c
    )
    keys = fine.moment // _number(span // grain), fine.state, fine.type, fine.unit, fine.decimals
    query = select(*keys, *map(func.sum, (fine.effects, fine.high, fine.low))).group_by(*keys)
    return [
        Slice(EPOCH + number * span, type, State(state), tally_from(*figures))
        for number, state, type, *figures in tx.execute(query)
        # A pattern is far cheaper to try on each group than on each effect.
        if viewer.covers_type(type) and globs.matches(filters.type or "*", type)
    ]


def tally_from(unit: str | None, decimals: int | None, effects: int, high: int, low: int) -> Tally:
    return tally_of(int(effects), charge_from(unit, decimals, high, low))


def _sees_whole_types(viewer: Principal) -> bool:
    whole = all(resources == "*" for _, resources in viewer.patterns)
    return whole and viewer.sees_others and not (viewer.confined_to or viewer.bound_to)


def _within(since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    conditions = []
    if since:
        conditions += [column.created_at >= to_micros(since), _hour_of(since) <= _HOUR_CREATED]
    if until:
        conditions += [column.created_at < to_micros(until), _hour_of(until) >= _HOUR_CREATED]
    return conditions


def _in_states(states: Collection[State]) -> list[ColumnElement[bool]]:
    # With the bare column, the database would take the index of states, and read each row.
    return [column.state.concat("").in_([each.value for each in states])] if states else []


def _hour_of(moment: datetime) -> int:
    return (moment - EPOCH) // _HOUR


def _number(value: int) -> ColumnElement[int]:
    """PostgreSQL groups by an expression only if it is written the same way twice."""
    return literal_column(f"{value:d}", BigInteger)
