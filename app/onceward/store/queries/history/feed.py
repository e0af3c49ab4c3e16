"""All events in one order, in which no event can later appear before one that has been read.

On SQLite that is the order of positions. On PostgreSQL positions are not in commit order, so it is
the order of the writing transactions, as far as the oldest one that is still running.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, and_, literal, select, true, tuple_

from onceward.domain.authority.principals import Principal
from onceward.domain.effect.history import Entry
from onceward.store.engine.database import Query, Transaction
from onceward.store.queries import effects
from onceward.store.queries.access import tenants
from onceward.store.queries.history.events import column, entry_of, events
from onceward.store.queries.lists import listing


class Mark(NamedTuple):
    """A place in the feed's order."""

    transaction_id: int = 0
    position: int = 0


class Link(NamedTuple):
    """An event without its content."""

    mark: Mark
    stream: str
    seq: int
    hash: str


_LINKS = select(column.transaction_id, column.position, column.stream, column.seq, column.hash)


def horizon(tx: Transaction) -> Mark:
    """The mark up to which every event is committed, so that no other can still appear."""
    oldest = tx.dialect.oldest_running_transaction(tx.connection)
    return end(tx) if oldest is None else Mark(oldest, 0)


def end(tx: Transaction) -> Mark:
    query = _LINKS.order_by(*(each.desc() for each in _order(tx))).limit(1)
    row = tx.execute(query).first()
    return Mark(*row[:2]) if row else Mark()


def between(tx: Transaction, after: Mark, through: Mark, most: int | None = None) -> list[Link]:
    return _links(tx, _LINKS, _order(tx), after, through, most)


def of_tenants(
    tx: Transaction, viewer: Principal, after: Mark, through: Mark, most: int
) -> list[Link]:
    """`between`, for the events of a bound viewer's tenants. It passes over no other's."""
    query = _LINKS.where(*tenants.overseen_by(tx, viewer, column.tenant))
    return _links(tx, query, (column.transaction_id, column.position), after, through, most)


def _links(
    tx: Transaction,
    query: Query,
    order: tuple[Any, ...],
    after: Mark,
    through: Mark,
    most: int | None,
) -> list[Link]:
    def key(mark: Mark) -> ColumnElement[Any]:
        return tuple_(*(literal(getattr(mark, each.key), BigInteger) for each in order))

    query = query.where(tuple_(*order) > key(after), tuple_(*order) <= key(through))
    rows = tx.execute(query.order_by(*order).limit(most)).all()
    return [Link(Mark(id, position), *rest) for id, position, *rest in rows]


def link_at(tx: Transaction, position: int) -> Link | None:
    row = tx.execute(_LINKS.where(column.position == literal(position, BigInteger))).first()
    return Link(Mark(*row[:2]), *row[2:]) if row else None


def first_hash(tx: Transaction) -> str:
    return tx.execute(select(column.hash).order_by(column.position).limit(1)).scalar() or ""


def entries_at(tx: Transaction, positions: Sequence[int]) -> list[Entry]:
    rows = tx.execute(select(events).where(column.position.in_(positions)))
    found = {row.position: entry_of(row) for row in rows}
    return [found[position] for position in positions]


def effects_among(
    tx: Transaction, streams: Collection[str], viewer: Principal | None = None
) -> set[str]:
    """The streams that have an effect's row, which the viewer, if one is given, may see."""
    visible = and_(true(), *listing.visible_to(tx, viewer)) if viewer else true()
    # Visibility is selected as a column. As a filter, it would make SQLite scan an agent's effects.
    query = select(effects.column.id, visible).where(effects.column.id.in_(streams))
    return {id for id, is_visible in tx.execute(query) if is_visible}


def _order(tx: Transaction) -> tuple[Any, ...]:
    return tuple(column[name] for name in tx.dialect.feed_order)
