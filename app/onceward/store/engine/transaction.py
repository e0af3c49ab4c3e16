"""One transaction: its statements and its locks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import (
    Connection,
    CursorResult,
    Executable,
    Integer,
    Table,
)
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from onceward.domain.views.situations import Obstacle
from onceward.store.engine.dialect import Access, Dialect, Lock, Rows
from onceward.store.engine.locking.waits import Wait
from onceward.store.engine.precompiled import Precompiled
from onceward.store.engine.service_row import Commit, ServiceState

T = TypeVar("T")

MOST_NAMES = 2000
"""PostgreSQL has room for a few thousand locks by default. A transaction that has locked this many
names locks the whole kind instead."""


class TrialIsOver(Exception):
    """A trial has come to its first write, or to its end."""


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
    is_trial: bool = False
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
        if statement.is_dml:
            self._before_writing()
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

    def share(self, kind: Lock, names: Iterable[str]) -> None:
        """Keeps out those who `lock` these names, and not those who share them."""
        if self.access is Access.WRITE and (wanted := set(names)):
            if self._has_room(wanted):
                self.dialect.share(self.connection, kind, wanted)
            else:
                self.dialect.lock(self.connection, kind, None)

    def held_elsewhere(self, kind: Lock, names: Iterable[str]) -> set[str]:
        """The names whose work to leave out. It is empty unless a held lock has been met before."""
        if self.wait is Wait.LEAST and (wanted := set(names)) and self._has_room(wanted):
            return self.dialect.lock_free(self.connection, kind, wanted)
        return set()

    def insert(self, table: Table, rows: Rows) -> None:
        if rows:
            self._before_writing()
            self.dialect.insert(self.connection, table, rows)

    def update(self, table: Table, key: str, rows: Rows) -> None:
        if rows:
            self._before_writing()
            self.dialect.update(self.connection, table, key, rows)

    def upsert(self, table: Table, rows: Rows, *, adding: bool = False) -> None:
        """Inserts the rows, or replaces their values. With `adding`, numbers are added to."""
        if not rows:
            return
        self._before_writing()
        keys = table.primary_key.columns.keys()
        added = {each.name for each in table.c if adding and isinstance(each.type, Integer)}
        settings = ", ".join(
            f"{name} = excluded.{name}" + f" + {table.name}.{name}" * (name in added)
            for name in rows[0]
            if name not in keys
        )
        tail = f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {settings}"
        self.dialect.insert(self.connection, table, rows, tail)

    def _before_writing(self) -> None:
        if self.is_trial:
            raise TrialIsOver

    def _has_room(self, names: set[str]) -> bool:
        if fits := len(names) <= self.names_left:
            self.names_left -= len(names)
        return fits

    def _session(self) -> Session:
        """The session joins this transaction, and closing it leaves the transaction open."""
        return Session(self.connection, join_transaction_mode="rollback_only")
