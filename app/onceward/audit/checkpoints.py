"""Checkpoints: a signature on one hash that runs over all events, in the order of the feed."""

import hashlib
import logging
from datetime import datetime, timedelta
from typing import Annotated, Literal, NamedTuple

import structlog
from pydantic import BaseModel, ConfigDict, StringConstraints

from onceward.audit.keys import AuditKey, Signature
from onceward.contract.primitives import format_time
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.store.engine.dialect import Lock
from onceward.store.queries.history import audit, feed
from onceward.store.queries.history.audit import StoredCheckpoint
from onceward.store.queries.history.feed import Link, Mark

BATCH = 2000

log = structlog.wrap_logger(logging.getLogger(__name__))


class Checkpoint(BaseModel):
    """Unknown members are ignored, so that the line which logs a checkpoint parses as one."""

    model_config = ConfigDict(frozen=True)

    format: Literal["onceward-checkpoint-1"] = "onceward-checkpoint-1"
    namespace: str
    at: Annotated[str, StringConstraints(pattern=r"^[0-9-]{10}T[0-9:]{8}Z$")]
    events: int
    root: str
    key: str
    signature: str = ""

    @property
    def signed(self) -> Signature:
        parts = (self.format, self.namespace, self.at, str(self.events), self.root)
        return Signature("\0".join(parts), self.key, self.signature)


class Tip(NamedTuple):
    """The running hash, with the number of events that it covers and the last one's place."""

    events: int = 0
    root: str = ""
    mark: Mark = Mark()

    def after(self, link: Link) -> "Tip":
        root = hashlib.sha256(f"{self.root}{link.hash}".encode()).hexdigest()
        return Tip(self.events + 1, root, link.mark)


class _Start(NamedTuple):
    namespace: str
    now: datetime
    horizon: Mark
    tip: Tip
    age: timedelta


def make_checkpoint(ledger: Ledger, key: AuditKey) -> Checkpoint:
    """Signs the whole feed, and stores the checkpoint if it covers any new event. This blocks."""
    start = ledger.run(_start)
    return _sign(ledger, key, start, _advance(ledger, start, None))


def checkpoint_if_due(ledger: Ledger, key: AuditKey, every: timedelta, most: int) -> bool:
    """Signs about `most` new events, unless the latest checkpoint is younger than `every`.

    This blocks, and returns whether more events may be waiting.
    """
    start = ledger.run(_start)
    if every and start.age < every:
        return False
    tip = _advance(ledger, start, most)
    if tip != start.tip:
        log.info("signed a checkpoint", **_sign(ledger, key, start, tip).model_dump())
    return tip.events - start.tip.events >= most


@reads
def _start(uow: UnitOfWork) -> _Start:
    tip, age = Tip(), timedelta.max
    if stored := audit.latest_checkpoint(uow.tx):
        latest = Checkpoint.model_validate_json(stored.document)
        tip = Tip(stored.events, latest.root, stored.mark)
        age = uow.now - datetime.fromisoformat(latest.at)
    return _Start(uow.namespace, uow.now, feed.horizon(uow.tx), tip, age)


@reads
def _links(uow: UnitOfWork, after: Mark, through: Mark) -> list[Link]:
    return feed.between(uow.tx, after, through, BATCH)


def _advance(ledger: Ledger, start: _Start, most: int | None) -> Tip:
    tip = start.tip
    while most is None or tip.events - start.tip.events < most:
        if not (links := ledger.run(_links, tip.mark, start.horizon)):
            break
        for link in links:
            tip = tip.after(link)
    return tip


def _sign(ledger: Ledger, key: AuditKey, start: _Start, tip: Tip) -> Checkpoint:
    checkpoint = Checkpoint(
        namespace=start.namespace,
        at=format_time(start.now),
        events=tip.events,
        root=tip.root,
        key=key.public,
    )
    checkpoint = checkpoint.model_copy(update={"signature": key.sign(checkpoint.signed.message)})
    if tip != start.tip:
        stored = StoredCheckpoint(tip.events, tip.mark, checkpoint.model_dump_json())
        ledger.run(_store, start.tip.events, stored)
    return checkpoint


@writes
def _store(uow: UnitOfWork, built_on: int, new: StoredCheckpoint) -> None:
    """Of the nodes that build on the same checkpoint, only the first stores its own."""
    uow.tx.lock(Lock.STREAM, ["checkpoints"])
    latest = audit.latest_checkpoint(uow.tx)
    if (latest.events if latest else 0) == built_on:
        audit.add_checkpoint(uow.tx, new)
