"""The interface behind which SQLite and PostgreSQL differ. All other SQL runs on both.

Code outside `sqlite.py` and `postgres.py` asks what a database can do, and never which one it is.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from enum import Enum, IntEnum, auto, unique
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from sqlalchemy import Column, ColumnElement, Connection, Engine, Table
from sqlalchemy.exc import DBAPIError

from onceward.store.engine.locking.waits import Wait

Rows = Sequence[Mapping[str, Any]]


class Access(Enum):
    READ = auto()
    """The transaction reads one consistent snapshot."""
    WRITE = auto()
    GOVERN = auto()
    """The transaction changes who may do what. It runs while no other write does, so that none can
    commit on the strength of a right that has just been taken away."""
    MIGRATE = auto()
    """It runs alone too, but may take as long as it needs."""


@unique
class Lock(IntEnum):
    """To avoid deadlock, take locks in the order written, and all those of a kind in one call.

    The numbers are in the keys of advisory locks, so all nodes of a format must use the same ones.
    """

    RECOUNT = 24
    WORK = 8
    RUN = 1
    EFFECT = 23
    """Effects' rows, which the queries that read them lock."""
    TWIN = 7
    RESOURCE = 2
    PACER = 20
    LIMITER = 3
    RECENT = 21
    BUDGET = 4
    SPENDING = 25
    QUOTA = 22
    SUBTOTALS = 31
    THROTTLE = 5
    STREAM = 6


class Durability(NamedTuple):
    survives_power_cut: bool
    finding: str
    """The settings that decide it, or what is wrong with them and how to fix it."""


class Unsupported(Exception):
    """This database cannot do what was asked. The message says what to do instead."""


class Dialect(Protocol):
    name: str
    engine: Engine
    file: Path | None
    """The file that holds the database, or None if a server holds it."""
    writers: int
    """How many write transactions can usefully be open at once."""
    can_fail_over: bool
    """Whether a standby can take the database's place."""
    can_notify: bool
    """Whether processes can send each other messages with LISTEN and NOTIFY."""
    has_lateral_joins: bool
    """Whether one statement can run a subquery for each value of an array."""
    feed_order: tuple[str, ...]
    """The columns of the events table by which the feed is sorted."""
    server_columns: str
    """SQL to select beside the service's row: the server's `clock` and each field of `Server`."""

    # Transactions.

    def prepare(self) -> None:
        """Creates whatever must exist before the first connection."""

    def begin(self, connection: Connection, access: Access) -> None: ...

    def limit_waits(self, connection: Connection, wait: Wait) -> None:
        """Sets how long the rest of the transaction waits for each lock."""

    def lock(self, connection: Connection, kind: Lock, names: Collection[str] | None) -> None:
        """Locks the names, which need not be rows yet, until the transaction ends. None is all."""

    def share(self, connection: Connection, kind: Lock, names: Collection[str]) -> None:
        """Like `lock`, but any number of transactions can share a name."""

    def lock_free(self, connection: Connection, kind: Lock, names: Collection[str]) -> set[str]:
        """Locks the names that no other transaction holds, and returns the rest."""

    def is_lock_timeout(self, error: DBAPIError) -> bool: ...

    def is_out_of_locks(self, error: DBAPIError) -> bool:
        """Whether the server may have had no room for one more lock."""

    def after_write(self, connection: Connection) -> None:
        """Does the upkeep that follows a commit. It never raises."""

    def is_conflict(self, error: DBAPIError) -> bool:
        """Whether the transaction lost a race, and can simply be run again."""

    def is_refusal(self, error: DBAPIError) -> bool:
        """Whether the database refused one row or value, and would accept others."""

    # Statements.

    def insert(self, connection: Connection, table: Table, rows: Rows, tail: str = "") -> None:
        """Inserts rows that all have the same columns. `tail` is SQL, such as ON CONFLICT."""

    def update(self, connection: Connection, table: Table, key: str, rows: Rows) -> None:
        """Finds each row by its `key` column, and sets the other columns that are given."""

    def put_search_texts(self, connection: Connection, texts: Mapping[str, str]) -> None:
        """Stores each text under the position of the effect with that id, in place of any other."""

    def contains(self, text: ColumnElement[str], part: str) -> ColumnElement[bool]:
        """A case-sensitive match anywhere in the text, with no wildcards."""

    def glob(self, column: Column[Any], pattern: str) -> ColumnElement[bool]:
        """A case-sensitive match, in which `*` is the only wildcard."""

    def oldest_running_transaction(self, connection: Connection) -> int | None:
        """The lowest `transaction_id` that an uncommitted event can have.

        It is None where writers take turns, because events then commit in the feed's order.
        """

    # Administration.

    def replicates_synchronously(self, connection: Connection) -> bool:
        """Whether a commit waits until a standby has it on disk."""

    def durability(self, connection: Connection) -> Durability: ...

    def missing_triggers(self, connection: Connection) -> list[str]:
        """Names the triggers that should keep the history append-only, and are gone or disabled."""

    def library_version(self) -> str | None:
        """Describes the database's code if it runs inside this process, with any known defect."""

    def back_up(self, target: Path, begun_at: datetime) -> None:
        """Copies the database to a new file while others write to it, or raises `Unsupported`."""

    def drop_old_pages(self) -> None:
        """Removes the copies of erased data that the database keeps beside its tables."""
