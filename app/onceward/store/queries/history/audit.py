"""The batched reads that verify and export the history, and the stored checkpoints."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlmodel
from sqlalchemy import ColumnElement, select, true, tuple_
from sqlmodel import col, desc

from onceward.store.engine.database import AnyRow, Transaction
from onceward.store.queries import effects
from onceward.store.queries.history.events import column, events
from onceward.store.queries.history.feed import Mark
from onceward.store.tables import CheckpointRow, SearchTextRow, ServiceRow, table_of

_CHECKPOINTS = sqlmodel.select(CheckpointRow)
_texts, _service = table_of(SearchTextRow).c, table_of(ServiceRow).c


class StoredCheckpoint(NamedTuple):
    events: int
    mark: Mark
    """The place in the feed of the last event that the checkpoint covers."""
    document: str


def effect_rows(tx: Transaction, after: int | None, through: int, most: int) -> Sequence[AnyRow]:
    """Each comes with its `search_text`, and with the service's `situations_filled_at`."""
    position = effects.column.position
    text = select(_texts.text).where(_texts.position == position)
    query = select(
        effects.effects,
        text.scalar_subquery().label("search_text"),
        select(_service.situations_filled_at).scalar_subquery().label("situations_filled_at"),
    ).where(_past(position, after), position <= through)
    return tx.execute(query.order_by(position).limit(most)).all()


def event_rows(tx: Transaction, streams: Collection[str]) -> defaultdict[str, list[AnyRow]]:
    query = select(events).where(column.stream.in_(streams)).order_by(column.stream, column.seq)
    found = defaultdict[str, list[AnyRow]](list)
    for row in tx.execute(query):
        found[row.stream].append(row)
    return found


def stream_rows(tx: Transaction, stream: str, after: int | None, most: int) -> Sequence[AnyRow]:
    query = select(events).where(column.stream == stream, _past(column.seq, after))
    return tx.execute(query.order_by(column.seq).limit(most)).all()


def times_by_stream(tx: Transaction, after: tuple[str, int], most: int) -> Sequence[AnyRow]:
    order = column.stream, column.seq
    query = select(*order, column.at, column.hash, column.position)
    return tx.execute(query.where(tuple_(*order) > after).order_by(*order).limit(most)).all()


def latest_checkpoint(tx: Transaction) -> StoredCheckpoint | None:
    row = tx.fetch_first(_CHECKPOINTS.order_by(desc(CheckpointRow.events)))
    return _stored(row) if row else None


def checkpoints_between(tx: Transaction, after: int, through: int) -> list[StoredCheckpoint]:
    query = _CHECKPOINTS.where(CheckpointRow.events > after, CheckpointRow.events <= through)
    return [_stored(row) for row in tx.fetch(query.order_by(col(CheckpointRow.events)))]


def add_checkpoint(tx: Transaction, new: StoredCheckpoint) -> None:
    row = {"events": new.events, **new.mark._asdict(), "document": new.document}
    tx.insert(table_of(CheckpointRow), [row])


def _past(number: ColumnElement[int], last: int | None) -> ColumnElement[bool]:
    """The first batch has no lower bound, or a row could be hidden by numbering it below that."""
    return true() if last is None else number > last


def _stored(row: CheckpointRow) -> StoredCheckpoint:
    return StoredCheckpoint(row.events, Mark(row.transaction_id, row.position), row.document)
