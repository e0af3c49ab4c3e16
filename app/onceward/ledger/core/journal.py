"""The service's own history: the same chained events, in streams that belong to no effect."""

from typing import NamedTuple

from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.effect import history
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.engine.dialect import Lock
from onceward.store.queries.history import events

REFUSALS = "refusals:"
"""With a principal's name after it, the stream of their refused proposals."""


class Note(NamedTuple):
    stream: str
    kind: EventKind
    actor: str
    data: EventData


def write(uow: UnitOfWork, *notes: Note) -> None:
    streams = {note.stream for note in notes}
    uow.tx.lock(Lock.STREAM, streams)
    heads = {stream: events.head(uow.tx, stream) for stream in streams}
    entries = []
    for stream, kind, actor, data in notes:
        salt = uow.new_salt()
        entry = history.service_entry(
            stream, heads[stream], kind, uow.now, actor, data, salt, uow.catalog.digest
        )
        heads[stream] = entry.seq, entry.hash
        entries.append(entry)
    events.append(uow.tx, entries)
