"""Transactions, and the threads that run them."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import structlog
from sqlalchemy import (
    Connection,
    CursorResult,
    Executable,
    Integer,
    Row,
    Select,
    Table,
    exc,
    make_url,
)
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from onceward.contract.problems import Unavailable
from onceward.domain.views.situations import Obstacle
from onceward.store.engine.dialect import Access, Dialect, Lock, Rows
from onceward.store.engine.locking.waits import Busy, Wait
from onceward.store.engine.overload import Threads
from onceward.store.engine.precompiled import Precompiled
from onceward.store.engine.service_row import Commit, ServiceReader, ServiceState
from onceward.store.engine.sqlite import Sqlite

T = TypeVar("T")
Clock = Callable[[], datetime]
Query = Select[*tuple[Any, ...]]
AnyRow = Row[*tuple[Any, ...]]
DatabaseError = exc.DBAPIError

READERS = 4
TRIES = 5
MOST_NAMES = 2000
"""PostgreSQL has room for a few thousand locks by default. A transaction that has locked this many
names locks the whole kind instead."""
_OUTAGES = (exc.DBAPIError, exc.DisconnectionError, exc.TimeoutError, sqlite3.Error, OSError)

log = structlog.get_logger()


class SetupError(Exception):
    """The service cannot start as it is set up. The message says what to change."""


class BatchFailed(Exception):
    """A transaction that served several effects failed, and any of them may be to blame."""

    def __init__(self, ids: Sequence[str]) -> None:
        super().__init__(f"a batch of {len(ids)} failed")
        self.ids = ids


class LostRace(Exception):
    """What the work read without a lock has changed, so it must be run again."""


@dataclass(slots=True)
class Transaction:
    connection: Connection
    dialect: Dialect
    access: Access
    state: ServiceState
    skipped: dict[str, datetime]
    """The ids of effects that this process leaves out of due work, each until the given time. All
    of the process's transactions share this one dictionary."""
    wait: Wait = Wait.LONG
    names_left: int = MOST_NAMES
    suspects: list[str] = field(default_factory=list)
    """The ids of the effects that `BatchFailed` names if the work or its commit fails."""
    last_event: Commit | None = None
    obstacles: Sequence[Obstacle] | None = None
    """What holds sends back now. It is loaded only for queries that tell effects' situations."""
    searches: dict[tuple[str, str | None], Sequence[int]] = field(default_factory=dict)
    """The positions that each search has found, by its term and order."""

    @property
    def now(self) -> datetime:
        return self.state.now

    @property
    def revision(self) -> str:
        return self.state.revision

    @property
    def hold(self) -> str | None:
        """Why nothing may be sent, after a failover or a restore."""
        return self.state.continuity.hold(self.now)

    def execute(
        self, statement: Executable | Precompiled, parameters: Mapping[str, Any] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        if isinstance(statement, Precompiled):
            return statement.run(self.connection, parameters)
        return self.connection.execute(statement, parameters)

    def fetch(self, query: SelectOfScalar[T]) -> Sequence[T]:
        """Runs a SQLModel query. Hot paths use `execute`, which builds no model for each row."""
        with self._session() as session:
            return session.exec(query).all()

    def fetch_one(self, query: SelectOfScalar[T]) -> T:
        """Raises `NoResultFound` if the query finds nothing."""
        with self._session() as session:
            return session.exec(query).one()

    def fetch_first(self, query: SelectOfScalar[T]) -> T | None:
        return next(iter(self.fetch(query.limit(1))), None)

    def lock(self, kind: Lock, names: Iterable[str]) -> None:
        if self.access is Access.WRITE and (wanted := set(names)):
            self.dialect.lock(self.connection, kind, wanted if self._has_room(wanted) else None)

    def held_elsewhere(self, kind: Lock, names: Iterable[str]) -> set[str]:
        """The names whose work to leave out. It is empty unless a held lock has been met before."""
        if self.wait is Wait.LEAST and (wanted := set(names)) and self._has_room(wanted):
            return self.dialect.lock_free(self.connection, kind, wanted)
        return set()

    def insert(self, table: Table, rows: Rows) -> None:
        if rows:
            self.dialect.insert(self.connection, table, rows)

    def update(self, table: Table, key: str, rows: Rows) -> None:
        if rows:
            self.dialect.update(self.connection, table, key, rows)

    def upsert(self, table: Table, rows: Rows, *, adding: bool = False) -> None:
        """Inserts the rows, or replaces their values. With `adding`, numbers are added to."""
        if not rows:
            return
        keys = table.primary_key.columns.keys()
        added = {each.name for each in table.c if adding and isinstance(each.type, Integer)}
        settings = ", ".join(
            f"{name} = excluded.{name}" + f" + {table.name}.{name}" * (name in added)
            for name in rows[0]
            if name not in keys
        )
        tail = f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {settings}"
        self.dialect.insert(self.connection, table, rows, tail)

    def _has_room(self, names: set[str]) -> bool:
        if fits := len(names) <= self.names_left:
            self.names_left -= len(names)
        return fits

    def _session(self) -> Session:
        """The session joins this transaction, and closing it leaves the transaction open."""
        return Session(self.connection, join_transaction_mode="rollback_only")


class Database:
    """Runs transactions. `clock` replaces the database's own time, for tests and simulations."""

    def __init__(self, dialect: Dialect, clock: Clock | None = None) -> None:
        self.dialect = dialect
        self._service = ServiceReader(self.dialect, clock)
        self._readers = Threads(READERS, "onceward-read")
        self._writers = Threads(self.dialect.writers, "onceward-write")
        self._failing: set[Access] = set()
        self._skipped: dict[str, datetime] = {}

    def transact(
        self, access: Access, work: Callable[[Transaction], T], wait: Wait = Wait.LONG
    ) -> T:
        """Runs `work` and commits. It is run again if it lost a race or met a dead connection."""
        most_names = MOST_NAMES
        with self._as_unavailable(access):
            for tries_left in reversed(range(TRIES)):
                tx, committing = None, False
                try:
                    with self.dialect.engine.connect() as connection:
                        tx = self._begin(connection, access, wait, most_names)
                        result = work(tx)
                        committing = True
                        self._commit(tx)
                        return result
                except Exception as error:
                    if tries_left and self._may_run_again(error, committing):
                        continue
                    if tries_left and most_names and self._is_out_of_locks(error):
                        most_names = 0
                        continue
                    if self._has_met_others(error):
                        raise Busy from error
                    if tx and tx.suspects and self._is_about_a_row(error):
                        raise BatchFailed(tx.suspects) from error
                    raise
        raise AssertionError("the last try returns or raises")

    def threads_for(self, access: Access) -> Threads:
        return self._readers if access is Access.READ else self._writers

    def close(self) -> None:
        self._readers.close()
        self._writers.close()
        self.dialect.engine.dispose()

    def _begin(
        self, connection: Connection, access: Access, wait: Wait, most_names: int
    ) -> Transaction:
        self.dialect.begin(connection, access)
        if access is Access.WRITE and wait is not Wait.LONG:
            self.dialect.limit_waits(connection, wait)
        state = self._service.read(connection, access)
        return Transaction(connection, self.dialect, access, state, self._skipped, wait, most_names)

    def _commit(self, tx: Transaction) -> None:
        try:
            tx.connection.commit()
        except exc.DBAPIError as error:
            # SQLAlchemy takes a failed commit to have ended the transaction, and would hand the
            # connection to the next caller with the failed transaction still open.
            if not error.connection_invalidated:
                tx.connection.connection.rollback()
            raise
        if tx.access is not Access.READ:
            self._service.remember(tx.state, tx.last_event)
            self.dialect.after_write(tx.connection)

    def _may_run_again(self, error: Exception, committing: bool) -> bool:
        if not isinstance(error, exc.DBAPIError):
            return isinstance(error, LostRace)
        # A commit that broke off may have gone through, so it is never repeated here.
        return (error.connection_invalidated and not committing) or self.dialect.is_conflict(error)

    def _is_out_of_locks(self, error: Exception) -> bool:
        return isinstance(error, exc.DBAPIError) and self.dialect.is_out_of_locks(error)

    def _has_met_others(self, error: Exception) -> bool:
        is_timeout = isinstance(error, exc.DBAPIError) and self.dialect.is_lock_timeout(error)
        return is_timeout or isinstance(error, LostRace)

    def _is_about_a_row(self, error: Exception) -> bool:
        """Whether one effect could have caused the error, as opposed to an outage."""
        if isinstance(error, exc.DBAPIError):
            return self.dialect.is_refusal(error)
        return not isinstance(error, (*_OUTAGES, Unavailable))

    @contextmanager
    def _as_unavailable(self, access: Access) -> Iterator[None]:
        try:
            yield
        except _OUTAGES as error:
            if isinstance(error, exc.ProgrammingError) or self._is_about_a_row(error):
                raise
            if not self._failing:
                log.error("database unavailable", reason=reason_for(error))
            self._failing.add(access)
            # The pool is emptied, because a connection that was opened read-only stays so.
            self.dialect.engine.dispose()
            raise Unavailable("The database is unavailable. Repeat the same request.") from error
        # A successful read does not end an outage in which writes failed.
        if self._failing and (access is not Access.READ or self._failing == {Access.READ}):
            log.info("database answered again")
            self._failing.clear()


def reason_for(error: BaseException) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def dialect_for(written: str) -> Dialect:
    """Chooses the dialect for a database's URL, without connecting to it."""
    fix = "Set ONCEWARD_DATABASE_URL to sqlite:///PATH or postgresql://USER@HOST/NAME."
    try:
        url = make_url(written.strip())
    except (exc.ArgumentError, ValueError):
        raise SetupError(fix) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        from onceward.store.engine.postgres import Postgres  # Its driver takes 10 MB.

        return Postgres(url, READERS + Postgres.writers)
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return Sqlite(Path(url.database).expanduser(), READERS + Sqlite.writers)
    raise SetupError(fix)
