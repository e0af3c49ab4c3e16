"""The queries behind the console, the metrics and the preview of a configuration.

Each follows an index or reads a bounded stretch of the table, so closed effects do not slow it.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, or_, select

from onceward.contract.vocabulary import State
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect
from onceward.store.engine.database import Query, Transaction
from onceward.store.queries.effects import decode
from onceward.store.queries.lists.listing import ROWS, column, visible_to
from onceward.store.states import OPEN
from onceward.store.times import from_micros, to_micros

_UNFINISHED = (
    ROWS.where(or_(column.state.in_(OPEN), column.due_at.is_not(None)))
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
    counts = [count.where(column.state == state).scalar_subquery() for state in OPEN]
    return dict(zip(map(State, OPEN), tx.execute(select(*counts)).one(), strict=True))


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


def on_same_resource(
    tx: Transaction, viewer: Principal, effect: Effect, types: Collection[str], limit: int
) -> list[Effect]:
    """The latest effects, and also the latest rejected ones, which new ones must not hide."""
    here = ROWS.where(column.resource_hash == effect.resource_hash, column.id != effect.id)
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


def _load(tx: Transaction, query: Query) -> list[Effect]:
    return [decode(tx, row.id, row.document) for row in tx.execute(query).all()]
