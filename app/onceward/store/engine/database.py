"""Runs transactions, and tells a lost race from a held lock and from an outage."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import structlog
from sqlalchemy import Connection, Row, Select, exc, make_url

from onceward.contract.problems import Unavailable
from onceward.store.engine.dialect import Access, Dialect
from onceward.store.engine.locking.lanes import READERS, Lanes
from onceward.store.engine.locking.waits import Blocked, Busy, Wait
from onceward.store.engine.service_row import ServiceReader
from onceward.store.engine.sqlite import Sqlite
from onceward.store.engine.transaction import MOST_NAMES, TrialIsOver
from onceward.store.engine.transaction import Transaction as Transaction

T = TypeVar("T")
Clock = Callable[[], datetime]
Query = Select[*tuple[Any, ...]]
AnyRow = Row[*tuple[Any, ...]]
DatabaseError = exc.DBAPIError

TRIES = 5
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


class Database:
    """Runs transactions. `clock` replaces the database's own time, for tests and simulations."""

    def __init__(self, dialect: Dialect, clock: Clock | None = None) -> None:
        self.dialect = dialect
        self._service = ServiceReader(self.dialect, clock)
        self.lanes = Lanes(self.dialect.writers)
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
                        raise (Blocked if tx else Busy)() from error
                    if tx and tx.suspects and self._is_about_a_row(error):
                        raise BatchFailed(tx.suspects) from error
                    raise
        raise AssertionError("the last try returns or raises")

    def try_out(self, work: Callable[[Transaction], object]) -> None:
        """Runs `work` as far as its first write, with no lock, so that a refusal delays nobody."""

        def as_trial(tx: Transaction) -> None:
            tx.is_trial = True
            work(tx)
            raise TrialIsOver

        with suppress(TrialIsOver):
            self.transact(Access.READ, as_trial)

    def close(self) -> None:
        self.lanes.close()
        self.dialect.engine.dispose()

    def _begin(
        self, connection: Connection, access: Access, wait: Wait, most_names: int
    ) -> Transaction:
        self.dialect.begin(connection, access)
        state = self._service.read(connection, access)
        if access is Access.WRITE and wait is not Wait.LONG:
            self.dialect.limit_waits(connection, wait)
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
