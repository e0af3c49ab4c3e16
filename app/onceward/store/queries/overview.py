"""The queries behind the console, the metrics and the preview of a configuration.

Each follows an index or reads a bounded stretch of the table, so closed effects do not slow it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import BigInteger, func, literal, or_, select

from onceward.contract.problems import Invalid
from onceward.contract.requests import Filters, Paging
from onceward.contract.vocabulary import State
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect
from onceward.store.engine.database import Query, Transaction
from onceward.store.paging import page_by
from onceward.store.queries.effects import decode
from onceward.store.queries.listing import column, matching, visible_to
from onceward.store.times import from_micros, to_micros

STRETCH = 50_000
"""How many effects one page of a search reads, when no index narrows it."""

_OVERTAKING = timedelta(minutes=5)
"""Concurrent writers can store effects a little out of the order of their times."""
_EFFECTS = select(column.position, column.id, column.document)
_OPEN = [state for state in State if not state.closed]
_UNFINISHED = (
    _EFFECTS.where(
        or_(column.state.in_([state.value for state in _OPEN]), column.due_at.is_not(None))
    )
    .order_by(column.position)
    .limit(1000)
)


class Unresolved(NamedTuple):
    total: int
    need_operator: int
    oldest_admitted_at: datetime | None
    next_key_lapses_at: datetime | None


def by_open_state(tx: Transaction) -> dict[State, int]:
    count = select(func.count())
    counts = [count.where(column.state == state.value).scalar_subquery() for state in _OPEN]
    return dict(zip(_OPEN, tx.execute(select(*counts)).one(), strict=True))


def unresolved(tx: Transaction) -> Unresolved:
    query = select(
        func.count(),
        func.count().filter(column.needs_operator),
        func.min(column.admitted_at),
        func.min(column.key_lapses_at).filter(column.key_lapses_at > to_micros(tx.now)),
    ).where(column.next_step.is_not(None))
    total, need_operator, *times = tx.execute(query).one()
    oldest, lapses = (None if micros is None else from_micros(micros) for micros in times)
    return Unresolved(total, need_operator, oldest, lapses)


def unfinished(tx: Transaction) -> Iterator[Effect]:
    """The effects that are open, or closed but still being checked."""
    position = 0
    while rows := tx.execute(_UNFINISHED.where(column.position > position)).all():
        yield from (decode(tx, row.id, row.document) for row in rows)
        position = rows[-1].position


def count(tx: Transaction, viewer: Principal, filters: Filters) -> int:
    query = select(func.count(column.position)).where(*matching(tx, viewer, filters))
    return int(tx.execute(query).scalar_one())


def search(
    tx: Transaction, viewer: Principal, filters: Filters, paging: Paging
) -> tuple[list[Effect], str | None]:
    """Returns the newest effects first. A page may be short or empty, and still have a cursor."""
    query, further = _EFFECTS.where(*matching(tx, viewer, filters)), None
    end = _numbers(paging.cursor, 1)[0] if paging.cursor else _end(tx)
    if not _is_narrow(filters):
        if filters.until:
            end = min(end, _first_position(tx, filters.until + _OVERTAKING))
        start = _first_position(tx, filters.since - _OVERTAKING) if filters.since else 1
        if end - start > STRETCH:
            start = end - STRETCH
            further = str(start)
        query = query.where(column.position >= literal(start, BigInteger))
    newest_first = Paging(limit=paging.limit, cursor=str(end), order="desc")
    rows, cursor = page_by(tx, query, column.position, newest_first)
    return [decode(tx, row.id, row.document) for row in rows], cursor or further


def on_same_resource(
    tx: Transaction, viewer: Principal, effect: Effect, types: Collection[str], limit: int
) -> list[Effect]:
    """The latest effects, and also the latest rejected ones, which new ones must not hide."""
    here = _EFFECTS.where(column.resource_hash == effect.resource_hash, column.id != effect.id)
    here = here.where(*visible_to(tx, viewer)).limit(limit)
    latest = [
        each
        for type in types
        for each in _load(tx, here.where(column.type == type).order_by(column.admitted_at.desc()))
    ]
    latest.sort(key=lambda each: each.admitted_at, reverse=True)
    rejections = here.where(column.rejected_at.is_not(None)).order_by(column.rejected_at.desc())
    found = {each.id: each for each in (*_load(tx, rejections), *latest[:limit])}
    return list(found.values())


def states_between(
    tx: Transaction, viewer: Principal, moments: Sequence[datetime]
) -> list[Counter[State]]:
    """Counts the effects created between each moment and the next, by their present state."""
    # Naming every state lets the index of states and positions answer alone.
    query = select(column.state, func.count()).where(column.state.in_([*map(str, State)]))
    query = query.where(*visible_to(tx, viewer)).group_by(column.state)
    tallies = []
    for start, end in pairwise(_first_position(tx, moment) for moment in moments):
        rows = tx.execute(query.where(column.position >= start, column.position < end))
        tallies.append(Counter({State(state): number for state, number in rows}))
    return tallies


def _is_narrow(filters: Filters) -> bool:
    """Whether an index leaves few rows, however many closed effects are stored."""
    named = (
        filters.key,
        filters.task,
        filters.subject,
        filters.resource,
        filters.run,
        filters.after,
    )
    unresolved = (filters.unresolved, filters.needs_operator, filters.next_step, filters.situation)
    few_states = filters.state and State.VERIFIED not in filters.state
    return any((*named, *unresolved, few_states))


def _first_position(tx: Transaction, moment: datetime) -> int:
    """Finds the first effect created at or after `moment` by its id, which starts with the time."""
    later = select(column.created_at).where(column.id >= _first_id(to_micros(moment) or 0))
    made_at = tx.execute(later.order_by(column.id).limit(1)).scalar()
    if made_at is None:
        return _end(tx)
    batch = column.id >= _first_id(made_at), column.id < _first_id(made_at + 1)
    return min(tx.execute(select(column.position).where(*batch)).scalars(), default=1)


def _first_id(micros: int) -> str:
    return f"eff_{max(micros, 0):014x}"


def _end(tx: Transaction) -> int:
    return int(tx.execute(select(func.max(column.position))).scalar() or 0) + 1


def _numbers(cursor: str, how_many: int) -> list[int]:
    parts = cursor.split(".")
    if len(parts) != how_many or not all(re.fullmatch("[0-9]{1,18}", each) for each in parts):
        raise Invalid.at("cursor", "it is not from this list; remove it to start again")
    return [int(each) for each in parts]


def _load(tx: Transaction, query: Query) -> list[Effect]:
    return [decode(tx, row.id, row.document) for row in tx.execute(query).all()]
