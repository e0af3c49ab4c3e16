"""A lock on a name holds up only those who ask for that name, and a timeout is no outage."""

import sqlite3
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest
from structlog.testing import capture_logs

from onceward.store.engine import sqlite
from onceward.store.engine.database import Database, dialect_for
from onceward.store.engine.dialect import Access, Lock
from onceward.store.engine.locking import advisory
from onceward.store.engine.locking.waits import Busy, Wait
from onceward.store.engine.migrations import migrate
from onceward.store.engine.transaction import MOST_NAMES
from tests.concurrency.locks import writing

on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
_OWN_LOCKS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"


@pytest.fixture
def database(database_url, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_TIMEOUT_SECONDS", 0.05)
    with closing(Database(dialect_for(database_url))) as opened:
        migrate(opened, None)
        yield opened


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def locks_used(database, wanted, kind=Lock.RESOURCE):
    def work(tx):
        tx.lock(kind, wanted)
        return tx.connection.exec_driver_sql(_OWN_LOCKS).scalar()

    return database.transact(Access.WRITE, work, Wait.LEAST)


@on_postgres
def test_two_full_batches_of_other_names_do_not_meet(database, database_url):
    with writing(database_url, advisory.locking_names(Lock.RESOURCE, names("a", 1000))):
        assert locks_used(database, names("b", 1000)) == 1002
        assert locks_used(database, ["a7"], Lock.TWIN) == 3
        with pytest.raises(Busy):
            locks_used(database, ["a7"])


@on_postgres
def test_too_many_names_take_one_lock_that_covers_them_all(database, database_url):
    many = names("a", MOST_NAMES + 1)
    assert locks_used(database, many) == 2
    with writing(database_url, advisory.locking_names(Lock.RESOURCE, ["a7"])), pytest.raises(Busy):
        locks_used(database, many)
    with writing(database_url, advisory.locking_kind(Lock.RESOURCE)), pytest.raises(Busy):
        locks_used(database, ["a7"])


@on_postgres
def test_a_batch_commits_on_a_server_whose_table_of_locks_is_nearly_full(database, database_url):
    with psycopg.connect(database_url, autocommit=True) as other:
        with suppress(psycopg.errors.OutOfMemory):
            other.execute("SELECT count(pg_advisory_lock(n)) FROM generate_series(1, 999999) n")
        other.execute("SELECT count(pg_advisory_unlock(n)) FROM generate_series(1, 200) n")
        assert locks_used(database, names("a", 1000)) == 2
        other.execute("SELECT pg_advisory_unlock_all()")


@contextmanager
def _locked_out(url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as other:
            other.execute("BEGIN IMMEDIATE")
            yield
    else:
        with writing(url, advisory.locking_kind(Lock.RESOURCE)):
            yield


def test_a_lock_timeout_keeps_the_connections_and_is_no_outage(database, database_url):
    pool = database.dialect.engine.pool
    with capture_logs() as logs, _locked_out(database_url), pytest.raises(Busy):
        database.transact(Access.WRITE, lambda tx: tx.lock(Lock.RESOURCE, ["a"]), Wait.LEAST)
    database.transact(Access.WRITE, lambda tx: tx.lock(Lock.RESOURCE, ["a"]))
    assert (database.dialect.engine.pool, pool.checkedin(), logs) == (pool, 1, [])


def test_opening_a_database_that_is_up_to_date_waits_for_no_write(database, database_url):
    namespace = migrate(database, None)
    with _locked_out(database_url):
        assert migrate(database, None) == namespace
