"""Reads one stream of events in parts, since the service's own streams have no bound."""

from collections.abc import Iterator, Sequence

from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.engine.database import AnyRow
from onceward.store.queries.history import audit


def whole_stream(ledger: Ledger, stream: str, at_once: int) -> Iterator[AnyRow]:
    last: int | None = None
    while batch := ledger.run(_rows, stream, last, at_once):
        yield from batch
        last = batch[-1].seq


@reads
def _rows(uow: UnitOfWork, stream: str, after: int | None, most: int) -> Sequence[AnyRow]:
    return audit.stream_rows(uow.tx, stream, after, most)
