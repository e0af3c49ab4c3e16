"""The PostgreSQL dialect. No lock or setting outlives a transaction, so PgBouncer can be used."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from pydantic_core import to_json
from sqlalchemy import URL, Column, ColumnElement, Connection, Table, create_engine, event, func
from sqlalchemy.exc import DataError, DBAPIError

from onceward.store.engine.dialect import Access, Durability, Lock, Rows, Unsupported
from onceward.store.engine.locking import advisory
from onceward.store.engine.locking.waits import Wait
from onceward.store.engine.pipelining import PipelinedConnection, PipelinedCursor

_CONFLICTS = frozenset({"23505", "40001", "40P01"})  # Unique key, serialization, deadlock.

# These classes of SQLSTATE mean bad data, a broken constraint, an error in a trigger or its
# function, or a row that is too large or is damaged.
_REFUSALS = ("09", "22", "23", "27", "2F", "38", "39", "44", "54", "P0", "XX001")
_CONNECTION_DEFAULTS = {
    "application_name": "onceward",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "tcp_user_timeout": "15000",
}
# Hosting services put these in their URLs for other clients, and libpq would refuse them.
_NOT_FOR_LIBPQ = ("pgbouncer", "connection_limit", "pool_timeout", "statement_cache_size", "supa")
_HISTORY_TRIGGERS = {"onceward_events_stay", "onceward_payloads_only_go"}

_OLDEST_RUNNING = "pg_snapshot_xmin(pg_current_snapshot())::text::bigint"
_NEEDED_FEED_OFFSET = f"""
    SELECT max(transaction_id) + 1 - {_OLDEST_RUNNING} FROM onceward_events
    HAVING max(transaction_id)
        >= pg_snapshot_xmax(pg_current_snapshot())::text::bigint + onceward_feed_offset()
"""
_LOCK_FEED_OFFSET = "pg_advisory_xact_lock(hashtext('onceward_feed_offset'))"


class Postgres:
    name = "PostgreSQL"
    file: Path | None = None
    writers = 4
    can_fail_over = True
    can_notify = True
    has_lateral_joins = True
    feed_order: tuple[str, ...] = ("transaction_id", "position")
    server_columns = """
        clock_timestamp() AS clock, onceward_cluster() AS cluster, onceward_timeline() AS timeline,
        (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || tableoid
            AS tables,
        NULL AS backed_up_at
    """

    def __init__(self, url: URL, connections: int) -> None:
        query = {**_CONNECTION_DEFAULTS, **url.difference_update_query(_NOT_FOR_LIBPQ).query}
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=query),
            pool_size=connections,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "do_connect", _connect)
        event.listen(self.engine, "connect", _advance_feed_offset)

    def prepare(self) -> None:
        """The operator creates the database, so there is nothing to prepare."""

    def begin(self, connection: Connection, access: Access) -> None:
        if access is Access.GOVERN:
            advisory.begin_governing(connection)
        else:
            connection.begin()
            _defer(connection, advisory.BEGIN[access])

    def limit_waits(self, connection: Connection, wait: Wait) -> None:
        _defer(connection, advisory.limiting(wait))

    def lock(self, connection: Connection, kind: Lock, names: Collection[str] | None) -> None:
        locking = advisory.locking_names(kind, names) if names else advisory.locking_kind(kind)
        _defer(connection, locking)

    def share(self, connection: Connection, kind: Lock, names: Collection[str]) -> None:
        _defer(connection, advisory.locking_names(kind, names, shared=True))

    def lock_free(self, connection: Connection, kind: Lock, names: Collection[str]) -> set[str]:
        return advisory.lock_free_names(connection, kind, names)

    def is_lock_timeout(self, error: DBAPIError) -> bool:
        return advisory.is_timeout(error)

    def is_out_of_locks(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlstate", None) == "53200"

    def after_write(self, connection: Connection) -> None:
        """The server does its own upkeep."""

    def is_conflict(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlstate", None) in _CONFLICTS

    def is_refusal(self, error: DBAPIError) -> bool:
        # The driver refuses some values itself, with no SQLSTATE.
        state = getattr(error.orig, "sqlstate", None) or ""
        return isinstance(error, DataError) or state.startswith(_REFUSALS)

    def insert(self, connection: Connection, table: Table, rows: Rows, tail: str = "") -> None:
        columns = ", ".join(rows[0])
        _defer(
            connection,
            f"INSERT INTO {table.name} ({columns}) SELECT {columns} FROM {_unpacked(table)} {tail}",
            (to_json(rows).decode(),),
        )

    def update(self, connection: Connection, table: Table, key: str, rows: Rows) -> None:
        settings = ", ".join(f"{name} = given.{name}" for name in rows[0] if name != key)
        # The list of keys tells the planner how few rows there are, which the JSON cannot.
        _defer(
            connection,
            f"UPDATE {table.name} AS stored SET {settings} FROM {_unpacked(table)} AS given "
            f"WHERE stored.{key} = given.{key} AND stored.{key} = ANY(%s)",
            (to_json(rows).decode(), [row[key] for row in rows]),
        )

    def put_search_texts(self, connection: Connection, texts: Mapping[str, str]) -> None:
        _defer(
            connection,
            "INSERT INTO onceward_search_texts (position, text) "
            "SELECT position, %s::jsonb ->> id FROM onceward_effects WHERE id = ANY(%s) "
            "ON CONFLICT (position) DO UPDATE SET text = excluded.text",
            (to_json(texts).decode(), list(texts)),
        )

    def contains(self, text: ColumnElement[str], part: str) -> ColumnElement[bool]:
        return func.strpos(text, part) > 0

    def glob(self, column: Column[Any], pattern: str) -> ColumnElement[bool]:
        literal = pattern.replace("!", "!!").replace("%", "!%").replace("_", "!_")
        return column.like(literal.replace("*", "%"), escape="!")

    def oldest_running_transaction(self, connection: Connection) -> int | None:
        query = f"SELECT {_OLDEST_RUNNING} + onceward_feed_offset()"
        return int(connection.exec_driver_sql(query).scalar_one())

    def replicates_synchronously(self, connection: Connection) -> bool:
        query = (
            "SELECT current_setting('synchronous_standby_names') <> '' "
            "AND current_setting('synchronous_commit') IN ('on', 'remote_apply')"
        )
        return bool(connection.exec_driver_sql(query).scalar_one())

    def durability(self, connection: Connection) -> Durability:
        found = {
            name: connection.exec_driver_sql(f"SHOW {name}").scalar_one()
            for name in ("fsync", "full_page_writes", "synchronous_commit")
        }
        if off := [name for name in ("fsync", "full_page_writes") if found[name] == "off"]:
            risk = "so a power cut can lose the record of a call. Turn it on in postgresql.conf."
            return Durability(False, f"{' and '.join(off)} off, {risk}")
        if found["synchronous_commit"] == "off":
            found["synchronous_commit"] = "off (Onceward turns it on for its own commits)"
        return Durability(True, ", ".join(map("=".join, found.items())))

    def missing_triggers(self, connection: Connection) -> list[str]:
        query = (
            "SELECT tgname FROM pg_trigger "
            "WHERE tgrelid = 'onceward_events'::regclass AND tgenabled IN ('O', 'A')"
        )
        return sorted(_HISTORY_TRIGGERS.difference(connection.exec_driver_sql(query).scalars()))

    def library_version(self) -> str | None:
        return None

    def back_up(self, target: Path, begun_at: datetime) -> None:
        raise Unsupported(
            "This command is for SQLite. Back up PostgreSQL with `pg_dump --format=custom`, or "
            "with `pg_basebackup` and WAL archiving. Keep ONCEWARD_SIGNING_KEY apart, and run "
            "`onceward restored` after any restore."
        )

    def drop_old_pages(self) -> None:
        """PostgreSQL's vacuum removes them, on its own schedule."""


def _unpacked(table: Table) -> str:
    """Rows travel as one JSON parameter, so that any number of them takes one statement."""
    return f"json_populate_recordset(NULL::{table.name}, %s::json)"


def _connect(_dialect: object, _record: object, _args: object, options: Any) -> PipelinedConnection:
    """With autocommit the driver adds no BEGIN of its own. PgBouncer cannot keep prepared plans."""
    return PipelinedConnection.connect(
        autocommit=True, prepare_threshold=None, cursor_factory=PipelinedCursor, **options
    )


def _advance_feed_offset(connection: Any, _record: object) -> None:
    """Keeps new events after the old ones when a dump has been loaded into another cluster.

    The dump brings transaction ids that the new cluster has yet to reach. So an offset is added to
    the cluster's own ids, both where events are written and where the feed finds its horizon. This
    runs on each new connection, because a process may outlive a restore but a connection cannot.
    """
    migrated = connection.execute("SELECT to_regproc('onceward_feed_offset')").fetchone()[0]
    if not (migrated and connection.execute(_NEEDED_FEED_OFFSET).fetchone()):
        return
    connection.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {_LOCK_FEED_OFFSET}")
    if needed := connection.execute(_NEEDED_FEED_OFFSET).fetchone():
        connection.execute(
            "CREATE OR REPLACE FUNCTION onceward_feed_offset() RETURNS bigint "
            f"LANGUAGE sql STABLE AS 'SELECT {needed[0]:d}::bigint'"
        )
    connection.execute("COMMIT")


def _defer(connection: Connection, statement: str, parameters: Sequence[Any] | None = None) -> None:
    cast(PipelinedConnection, connection.connection.driver_connection).defer(statement, parameters)
