"""The SQLite dialect. SQLite has one writer at a time, so its write lock replaces all others."""

import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import closing, nullcontext
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import structlog
from sqlalchemy import Column, ColumnElement, Connection, QueuePool, Table, create_engine
from sqlalchemy.exc import DataError, DBAPIError, DisconnectionError, IntegrityError

from onceward.domain.authority import globs
from onceward.store.engine.dialect import Access, Durability, Lock, Rows
from onceward.store.engine.locking.waits import Wait
from onceward.store.times import to_micros

BUSY_TIMEOUT_SECONDS = 10
PAGE_BYTES = 16384
"""The size of a new file's pages. Rows of 1 or 2 kB would leave much of a smaller page unused."""
LOG_BYTES = 32 * 2**20
"""The write-ahead log is checkpointed once it is past this size. Fewer, larger checkpoints copy a
page that keeps changing once and not many times."""
_EMPTYING_SECONDS = 2
BACKED_UP_AT = "backed_up_at"
"""The meter that marks a backup. Every format has that table, so a backup needs no migration."""
_HISTORY_TRIGGERS = {
    "onceward_events_stay",
    "onceward_events_stay_as_written",
    "onceward_events_are_not_replaced",
    "onceward_payloads_only_go",
}

log = structlog.get_logger()


def has_safe_checkpoints(version: tuple[int, int, int]) -> bool:
    """Whether this SQLite has the fix for the "WAL-reset bug", which two older series also got."""
    first_fixed = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(version[:2], (3, 51, 3))
    return version >= first_fixed


class Sqlite:
    name = "SQLite"
    writers = 1
    can_fail_over = False
    can_notify = False
    has_lateral_joins = False
    feed_order: tuple[str, ...] = ("position",)
    server_columns = f"""
        NULL AS clock, NULL AS cluster, NULL AS timeline, NULL AS tables,
        (SELECT value FROM onceward_meters WHERE name = '{BACKED_UP_AT}') AS backed_up_at
    """

    def __init__(self, path: Path, connections: int) -> None:
        self._path = path.absolute()
        self.file: Path | None = self._path
        self._next_writer = threading.Lock()
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_size=connections,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    def prepare(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        # The switch to WAL ignores the busy timeout, so it is tried again here.
        deadline = time.monotonic() + BUSY_TIMEOUT_SECONDS
        while True:
            try:
                with closing(self._connect()) as connection:
                    connection.execute(f"PRAGMA page_size={PAGE_BYTES}")
                    connection.execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def begin(self, connection: Connection, access: Access) -> None:
        # SQLite would go on writing to a deleted file, and those records would be lost.
        inode = self._path.stat().st_ino
        if connection.info.setdefault("inode", inode) != inode:
            connection.invalidate()
            raise DisconnectionError(f"{self._path} has been replaced")
        # SQLite's waiters only poll, so without turns a busy thread would keep a pause out.
        with nullcontext() if access is Access.READ else self._next_writer:
            connection.exec_driver_sql("BEGIN" if access is Access.READ else "BEGIN IMMEDIATE")

    def limit_waits(self, connection: Connection, wait: Wait) -> None:
        """A transaction that has begun waits for nothing."""

    def lock(self, connection: Connection, kind: Lock, names: Collection[str] | None) -> None:
        """The transaction already holds the database's only write lock."""

    def share(self, connection: Connection, kind: Lock, names: Collection[str]) -> None:
        """No other transaction writes."""

    def lock_free(self, connection: Connection, kind: Lock, names: Collection[str]) -> set[str]:
        return set()

    def is_lock_timeout(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY

    def is_out_of_locks(self, error: DBAPIError) -> bool:
        return False

    def after_write(self, connection: Connection) -> None:
        try:
            if self._log_bytes() > LOG_BYTES:
                self._checkpoint(cast(sqlite3.Connection, connection.connection.driver_connection))
        except (sqlite3.Error, OSError) as error:
            # The commit stands, and the next one tries again.
            log.warning("checkpoint failed", reason=str(error))

    def is_conflict(self, error: DBAPIError) -> bool:
        return False

    def is_refusal(self, error: DBAPIError) -> bool:
        return isinstance(error, DataError | IntegrityError)

    def insert(self, connection: Connection, table: Table, rows: Rows, tail: str = "") -> None:
        columns, slots = ", ".join(rows[0]), ", ".join("?" * len(rows[0]))
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({columns}) VALUES ({slots}) {tail}",
            [tuple(row.values()) for row in rows],
        )

    def update(self, connection: Connection, table: Table, key: str, rows: Rows) -> None:
        slots = {name: f"?{number}" for number, name in enumerate(rows[0], start=1)}
        settings = ", ".join(f"{name} = {slot}" for name, slot in slots.items() if name != key)
        connection.exec_driver_sql(
            f"UPDATE {table.name} SET {settings} WHERE {key} = {slots[key]}",
            [tuple(row.values()) for row in rows],
        )

    def put_search_texts(self, connection: Connection, texts: Mapping[str, str]) -> None:
        connection.exec_driver_sql(
            "INSERT OR REPLACE INTO onceward_search_texts (position, text) "
            "SELECT position, ?2 FROM onceward_effects WHERE id = ?1",
            list(texts.items()),
        )

    def contains(self, text: ColumnElement[str], part: str) -> ColumnElement[bool]:
        # GLOB skips ahead to each place where the part could start, which `instr` does not.
        return text.bool_op("GLOB")(f"*{globs.as_fnmatch(part).replace('*', '[*]')}*")

    def glob(self, column: Column[Any], pattern: str) -> ColumnElement[bool]:
        return column.bool_op("GLOB")(globs.as_fnmatch(pattern))

    def oldest_running_transaction(self, connection: Connection) -> int | None:
        return None

    def replicates_synchronously(self, connection: Connection) -> bool:
        return False

    def durability(self, connection: Connection) -> Durability:
        mode = connection.exec_driver_sql("PRAGMA journal_mode").scalar_one()
        if mode != "wal":
            fix = "Keep the file on a local disk, and restart `onceward serve`."
            return Durability(False, f"not in WAL mode. {fix}")
        synchronous = connection.exec_driver_sql("PRAGMA synchronous").scalar_one()
        return Durability(True, f"journal_mode={mode}, synchronous={synchronous}")

    def missing_triggers(self, connection: Connection) -> list[str]:
        query = "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        return sorted(_HISTORY_TRIGGERS.difference(connection.exec_driver_sql(query).scalars()))

    def library_version(self) -> str | None:
        version = f"version {sqlite3.sqlite_version}"
        if has_safe_checkpoints(sqlite3.sqlite_version_info):
            return version
        return (
            f"{version}, which can lose commits to a checkpoint. Onceward avoids that, but let no "
            "other program write to the file"
        )

    def back_up(self, target: Path, begun_at: datetime) -> None:
        """The copy is one snapshot. It appears only when complete, and only its owner reads it."""
        if target.exists():
            raise FileExistsError(target)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".onceward-") as folder:
            draft = Path(folder, "backup")
            draft.touch(mode=0o600)
            address = f"{self._path.as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, uri=True, timeout=BUSY_TIMEOUT_SECONDS)) as live:
                # Unlike a copy of the pages, this leaves out what has been erased.
                live.execute("VACUUM INTO ?", [str(draft.absolute())])
            with closing(sqlite3.connect(draft)) as copy, copy:
                mark = BACKED_UP_AT, to_micros(begun_at)
                copy.execute("INSERT OR REPLACE INTO onceward_meters VALUES (?, ?)", mark)
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            # This fails if another process has created the target meanwhile.
            target.touch(mode=0o600, exist_ok=False)
            draft.replace(target)

    def drop_old_pages(self) -> None:
        """The log keeps old pages until it starts over, which a long read can put off."""
        deadline = time.monotonic() + _EMPTYING_SECONDS
        with closing(self._connect()) as connection:
            connection.execute("PRAGMA journal_size_limit=0")
            [page_bytes] = connection.execute("PRAGMA page_size").fetchone()
            [version] = connection.execute("PRAGMA user_version").fetchone()
            while True:
                self._checkpoint(connection)
                # The first write after a whole checkpoint starts the log over, and cuts it short.
                connection.execute(f"PRAGMA user_version={version}")
                if self._log_bytes() < 2 * page_bytes or time.monotonic() > deadline:
                    return
                time.sleep(0.02)

    @cached_property
    def _log(self) -> Path:
        return Path(f"{self._path.resolve()}-wal")

    def _log_bytes(self) -> int:
        return self._log.stat().st_size

    def _checkpoint(self, idle: sqlite3.Connection) -> None:
        """Copies the log into the database, while `idle` holds the write lock.

        Before 3.51.3, SQLite can lose commits if one connection commits as another begins a
        checkpoint. Its automatic checkpoints run after the write lock is released, so they are off.
        """
        idle.execute("BEGIN IMMEDIATE")
        try:
            with closing(self._connect()) as other:
                other.execute("PRAGMA wal_checkpoint(PASSIVE)")
        finally:
            idle.rollback()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",  # A lost file must not come back as an empty one.
            uri=True,
            timeout=BUSY_TIMEOUT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA synchronous=FULL")
        # On macOS, a plain fsync stops short of the disk.
        connection.execute("PRAGMA fullfsync=ON")
        # Without this on every write, old versions of a row would outlast its erasure.
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute("PRAGMA wal_autocheckpoint=0")
        # The log is cut back when it starts over, so that its size says when to checkpoint again.
        connection.execute(f"PRAGMA journal_size_limit={LOG_BYTES}")
        return connection
