"""The first statement of every transaction.

It reads the service's row, the server's clock and identity, and whether the database still has
this process's latest commits. From those a failover or a restore is noticed.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import NamedTuple

import structlog
from pydantic import TypeAdapter
from sqlalchemy import Connection, select, text, update

from onceward.domain.admin import continuity
from onceward.domain.admin.continuity import Continuity, Server
from onceward.store.engine import formats
from onceward.store.engine.dialect import Access, Dialect
from onceward.store.engine.precompiled import Precompiled
from onceward.store.tables import ServiceRow, table_of
from onceward.store.times import from_micros

service = table_of(ServiceRow)
_CONTINUITY = TypeAdapter(Continuity)

log = structlog.get_logger()


class Commit(NamedTuple):
    """A transaction of this process, known by the last event that it wrote."""

    stream: str
    seq: int
    hash: str
    at: datetime


@dataclass(frozen=True, slots=True)
class ServiceState:
    """What a transaction found as it began."""

    now: datetime
    revision: str
    server: Server
    continuity: Continuity
    process: str
    sought: tuple[Commit, ...]
    """The commits of this process that the transaction looked for."""
    found_all: bool
    is_crowded: bool
    """Whether the queues of no tenant wait in the lines."""


class ServiceReader:
    """Reads the service's row for one process, and remembers that process's latest commits."""

    def __init__(self, dialect: Dialect, clock: Callable[[], datetime] | None) -> None:
        self._dialect, self._clock = dialect, clock
        self._process = secrets.token_hex(8)
        self._commits: set[Commit] = set()
        self._logged_hold: str | None = None

    def read(self, connection: Connection, access: Access) -> ServiceState:
        """In a write transaction, this also stores what it learns of a failover or a restore."""
        sought = () if access is Access.READ else tuple(self._commits)
        wanted = {
            f"{name}{number}": getattr(commit, name)
            for number, commit in enumerate(sought)
            for name in ("stream", "seq", "hash")
        }
        row = _query(self._dialect.server_columns, len(sought)).run(connection, wanted).one()
        formats.require_known(row.format)
        now = self._clock() if self._clock else (row.clock or datetime.now(UTC)).astimezone(UTC)
        backed_up_at = row.backed_up_at and from_micros(row.backed_up_at)
        server = Server(row.cluster, row.tables, row.timeline, backed_up_at)
        found_all = row.found == len(sought)
        lost_at = None if found_all else max(commit.at for commit in sought)

        def check(stored: Continuity | None) -> Continuity:
            return continuity.checked(stored, server, self._process, lost_at, now)

        record = check(stored := _decoded(row.continuity))
        if access is not Access.READ:
            record = record if record == stored else change_continuity(connection, check)
            self._log_change(record.hold(now))
        return ServiceState(
            now, row.revision, server, record, self._process, sought, found_all, bool(row.crowded)
        )

    def remember(self, state: ServiceState, commit: Commit | None) -> None:
        """Notes a commit, and forgets the earlier ones: a server that has it has those too."""
        if commit:
            self._commits.add(commit)
        # A lost commit can be forgotten too, because the database has now recorded the loss.
        if commit or not state.found_all:
            self._commits.difference_update(state.sought)

    def _log_change(self, hold: str | None) -> None:
        if hold and hold != self._logged_hold:
            log.error("sends are held", reason=hold)
        elif self._logged_hold and not hold:
            log.info("sends are no longer held")
        self._logged_hold = hold


def change_continuity(
    connection: Connection, change: Callable[[Continuity | None], Continuity]
) -> Continuity:
    stored = connection.execute(select(service.c.continuity).with_for_update()).scalar_one()
    record = change(_decoded(stored))
    connection.execute(update(service).values(continuity=formats.encode(_CONTINUITY, record)))
    return record


@lru_cache(maxsize=4)  # The document changes only with a heartbeat.
def _decoded(document: str | None) -> Continuity | None:
    return None if document is None else formats.decode(_CONTINUITY, document)


@cache
def _query(server_columns: str, commits: int) -> Precompiled:
    counts = (
        "(SELECT count(*) FROM onceward_events "
        f"WHERE stream = :stream{number} AND seq = :seq{number} AND hash = :hash{number})"
        for number in range(commits)
    )
    query = (
        f"SELECT format, authority_revision AS revision, continuity, crowded, {server_columns}, "
        f"{' + '.join(counts) or 0} AS found FROM onceward_service"
    )
    return Precompiled(text(query))
