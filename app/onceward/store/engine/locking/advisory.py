"""PostgreSQL's advisory locks: one on authority, one on each kind, and one on each name.

Every write shares the lock on authority, and a governing one holds it alone. A transaction that
locks names shares the lock on their kind, so that another can lock all names at once.
"""

import time
from collections.abc import Collection
from hashlib import blake2b

import structlog
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, ProgrammingError

from onceward.store.engine.dialect import Access, Lock
from onceward.store.engine.locking.waits import Busy, Wait

# Advisory locks are shared with any application in the database, so ours start at "once" in ASCII.
_SPACE = 0x6F6E6365
_AUTHORITY, _MIGRATION = 0, 1000
"""Every version takes the same lock on authority, so a migration waits for older nodes' writes."""

TURNS = (250, 500, 750, 750, 3000, 3000, 3000)
"""How many milliseconds a governing transaction waits each time. New writes queue behind it
meanwhile, so it steps back in between. The long turns are for writes that are slow but alive."""
_STEP_BACK_SECONDS = 0.25
OVERDUE_SECONDS = 2.0
"""A governing transaction ends any transaction in its way that is older than this."""

_ALONE, _SHARED = "pg_advisory_xact_lock", "pg_advisory_xact_lock_shared"


def _begin(lock: str, *, wait_ms: int = Wait.LONG.value, idle_seconds: int = 10) -> str:
    """A node that freezes loses its locks after `idle_seconds`, before their waiters give up."""
    return (
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {wait_ms}; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s'; "
        # A call may leave only once its record is on disk. A stricter setting is kept.
        "SELECT set_config('synchronous_commit', 'on', true) "
        "WHERE current_setting('synchronous_commit') = 'off'; "
        f"SELECT {lock}({_SPACE}, {_AUTHORITY})"
    )


BEGIN = {
    Access.READ: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    Access.WRITE: _begin(_SHARED, idle_seconds=5),
    Access.MIGRATE: f"{_begin(_ALONE)}; SELECT {_ALONE}({_SPACE}, {_MIGRATION})",
}
_HOLDERS = f"""
    SELECT pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND classid = {_SPACE} AND objsubid = 2
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
# A commit that waits for a standby would become visible without being replicated.
_END_OVERDUE = f"""
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid IN ({_HOLDERS} AND objid = {_AUTHORITY} EXCEPT {_HOLDERS} AND objid = {_MIGRATION})
        AND xact_start < clock_timestamp() - make_interval(secs => %s)
        AND wait_event IS DISTINCT FROM 'SyncRep'
"""

log = structlog.get_logger()


def begin_governing(connection: Connection) -> None:
    """Returns once every earlier write has committed or has been rolled back."""
    for wait in TURNS:
        try:
            connection.exec_driver_sql(f"{_begin(_ALONE, wait_ms=wait)}; {limiting(Wait.LONG)}")
            return
        except DBAPIError as error:
            if not is_timeout(error):
                raise
        connection.rollback()
        _end_overdue_writes(connection)
        time.sleep(_STEP_BACK_SECONDS)
    raise Busy


def is_timeout(error: DBAPIError) -> bool:
    return getattr(error.orig, "sqlstate", None) == "55P03"


def limiting(wait: Wait) -> str:
    return f"SET LOCAL lock_timeout = {wait.value}"


def locking_names(kind: Lock, names: Collection[str], *, shared: bool = False) -> str:
    keys, lock = sorted({key_of(kind, name) for name in names}), _SHARED if shared else _ALONE
    return (
        f"SELECT {_SHARED}({_SPACE}, {kind:d}); "
        f"SELECT count({lock}(key)) FROM unnest(ARRAY{keys}::bigint[]) AS key"
    )


def locking_kind(kind: Lock) -> str:
    return f"SELECT {_ALONE}({_SPACE}, {kind:d})"


def lock_free_names(connection: Connection, kind: Lock, names: Collection[str]) -> set[str]:
    keys = {name: key_of(kind, name) for name in names}
    query = (
        f"SELECT key FROM unnest(ARRAY{sorted(keys.values())}::bigint[]) AS key WHERE NOT "
        f"(pg_try_advisory_xact_lock_shared({_SPACE}, {kind:d}) AND pg_try_advisory_xact_lock(key))"
    )
    held = set(connection.exec_driver_sql(query).scalars())
    return {name for name, key in keys.items() if key in held}


def key_of(kind: Lock, name: str) -> int:
    digest = blake2b(f"{kind:d} {name}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _end_overdue_writes(connection: Connection) -> None:
    """No timeout ends a server process that is sending a result to a frozen node."""
    try:
        for pid, _ in connection.exec_driver_sql(_END_OVERDUE, (OVERDUE_SECONDS,)).all():
            log.warning("stalled transaction was ended", backend=pid)
    except ProgrammingError as error:
        log.error("stalled transaction cannot be ended", reason=str(error.orig))
    connection.rollback()
