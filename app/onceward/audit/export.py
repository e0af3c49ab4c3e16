"""Writes a period's events as signed JSON Lines, one stream after another."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain

from pydantic import BaseModel

from onceward.audit.export_file import Exported, Header, Trailer
from onceward.audit.keys import AuditKey
from onceward.catalog.catalog import Catalog
from onceward.contract.problems import Invalid
from onceward.domain.admin.config_history import Timeline, text_fault
from onceward.domain.effect import history
from onceward.domain.effect.history import Entry
from onceward.store.engine.database import AnyRow, Database
from onceward.store.engine.dialect import Access
from onceward.store.queries import configs
from onceward.store.queries.history import audit, feed
from onceward.store.times import EPOCH, from_micros

BATCH = 1000


class Unsignable(Exception):
    """The history has a fault that a signature would hide."""


def export_lines(
    database: Database,
    namespace: str,
    key: AuditKey,
    since: datetime | None,
    until: datetime | None,
) -> Iterator[str]:
    now = settled_time(database)
    until = min(until or now, now)
    if since and since > until:
        raise Invalid.at("since", "the period has not begun")
    in_force = _timeline(database).during(since, until)
    header = Header(
        format="onceward-export-1", namespace=namespace, since=since, until=until, configs=in_force
    )
    named: set[str | None] = {each.digest for each in in_force}

    def events() -> Iterator[Exported]:
        for event in _events(database, since or EPOCH, until):
            named.add(history.config_in(event.changes))
            yield event

    def texts() -> dict[str, str]:
        return {each: _text(database, each) for each in sorted(filter(None, named))}

    yield from signed_lines(header, events(), key, texts)


def settled_time(database: Database) -> datetime:
    """GOVERN waits for every write in flight, so no earlier event can commit afterwards."""
    return database.transact(Access.GOVERN, lambda tx: tx.now) + timedelta.resolution


def signed_lines(
    header: Header,
    contents: Iterable[BaseModel],
    key: AuditKey,
    texts: Callable[[], dict[str, str]] = dict,
) -> Iterator[str]:
    """`texts` is called last, once it is known which configurations the events name."""
    digest, count = hashlib.sha256(), 0
    for content in chain([header], contents):
        yield (line := _line(content))
        digest.update(line.encode())
        count += isinstance(content, Exported)
    trailer = Trailer(events=count, sha256=digest.hexdigest(), key=key.public, configs=texts())
    trailer.signature = key.sign(trailer.signed.message)
    yield _line(trailer)


def _timeline(database: Database) -> Timeline:
    try:
        return database.transact(Access.READ, configs.timeline)
    except (ValueError, LookupError) as fault:
        raise Unsignable(f"An event cannot be read: {fault}") from None


def _text(database: Database, digest: str) -> str:
    if digest == (empty := Catalog.empty()).digest:  # It is in force until one is applied.
        return empty.document
    text = database.transact(Access.READ, lambda tx: configs.document_if_kept(tx, digest))
    if fault := text_fault(digest, text):
        raise Unsignable(f"config: {fault}")
    return text or ""


def _line(content: BaseModel) -> str:
    """The line is ASCII, so that no character can end a line or act on a terminal."""
    return json.dumps(content.model_dump(mode="json"), separators=(",", ":")) + "\n"


def _events(database: Database, since: datetime, until: datetime) -> Iterator[Exported]:
    """An event counts as no earlier than the one before it, so a period has no gap in a chain."""
    stream, seq, previous, latest = "", 0, history.GENESIS, EPOCH
    while rows := _times(database, (stream, seq)):
        wanted: dict[int, str] = {}
        for row in rows:
            if row.stream != stream:
                stream, previous, latest = row.stream, history.GENESIS, EPOCH
            latest = max(latest, from_micros(row.at))
            if since <= latest < until:
                wanted[row.position] = previous
            seq, previous = row.seq, row.hash
        if wanted:
            yield from map(exported, _entries(database, list(wanted)), wanted.values())


def _times(database: Database, after: tuple[str, int]) -> Sequence[AnyRow]:
    return database.transact(Access.READ, lambda tx: audit.times_by_stream(tx, after, BATCH))


def _entries(database: Database, positions: Sequence[int]) -> list[Entry]:
    try:
        return database.transact(Access.READ, lambda tx: feed.entries_at(tx, positions))
    except ValueError as fault:
        raise Unsignable(f"An event cannot be read: {fault}") from None


def exported(entry: Entry, previous: str) -> Exported:
    if fault := history.entry_fault(entry, previous):
        raise Unsignable(f"{entry.stream}: {fault}")
    return Exported(
        stream=entry.stream,
        seq=entry.seq,
        kind=entry.kind,
        state=entry.state,
        at=entry.at,
        actor=entry.actor,
        changes=entry.changes,
        payload_digest=entry.payload_digest,
        previous=previous,
        hash=entry.hash,
        data=entry.view().model_dump(mode="json")["data"] if entry.payload else None,
    )
