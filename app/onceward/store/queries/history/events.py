"""The history's rows."""

from collections.abc import Sequence

from sqlalchemy import select

from onceward.contract.requests import Paging
from onceward.contract.vocabulary import EventKind, State
from onceward.domain.effect.history import GENESIS, Entry
from onceward.store.engine.database import AnyRow, Transaction
from onceward.store.engine.service_row import Commit
from onceward.store.paging import page_by
from onceward.store.tables import EventRow, table_of
from onceward.store.times import from_micros, to_micros

events = table_of(EventRow)
column = events.c


def append(tx: Transaction, entries: Sequence[Entry]) -> None:
    rows = [
        {
            "stream": entry.stream,
            "seq": entry.seq,
            "kind": entry.kind.value,
            "state": entry.state and entry.state.value,
            "at": to_micros(entry.at),
            "actor": entry.actor,
            "changes": entry.changes,
            "payload": entry.payload,
            "payload_digest": entry.payload_digest,
            "hash": entry.hash,
            "tenant": entry.tenant,
        }
        for entry in entries
    ]
    tx.insert(events, rows)
    if entries:
        tx.last_event = Commit(entries[-1].stream, entries[-1].seq, entries[-1].hash, tx.now)


def head(tx: Transaction, stream: str) -> tuple[int, str]:
    query = select(column.seq, column.hash).where(column.stream == stream)
    seq, hash = tx.execute(query.order_by(column.seq.desc()).limit(1)).first() or (0, GENESIS)
    return seq, hash


def of_stream(tx: Transaction, stream: str) -> list[Entry]:
    query = select(events).where(column.stream == stream).order_by(column.seq)
    return [entry_of(row) for row in tx.execute(query)]


def page(tx: Transaction, stream: str, paging: Paging) -> tuple[list[Entry], str | None]:
    rows, cursor = page_by(tx, select(events).where(column.stream == stream), column.seq, paging)
    return [entry_of(row) for row in rows], cursor


def entry_of(row: AnyRow) -> Entry:
    return Entry(
        stream=row.stream,
        seq=row.seq,
        kind=EventKind(row.kind),
        state=State(row.state) if row.state else None,
        at=from_micros(row.at),
        actor=row.actor,
        changes=row.changes,
        payload=row.payload,
        payload_digest=row.payload_digest,
        hash=row.hash,
        tenant=row.tenant,
        position=row.position,
    )
