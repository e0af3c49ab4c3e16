"""What the store relies on from every dialect. A new dialect must pass all of this."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from onceward.store.engine.channel import open_channel
from onceward.store.engine.database import Database, dialect_for
from onceward.store.engine.dialect import Access, Lock, Unsupported
from onceward.store.engine.migrations import migrate
from onceward.store.queries import configs
from onceward.store.queries.history import feed
from onceward.store.queries.history.events import events
from onceward.store.queries.meters import meters


@pytest.fixture
def database(database_url):
    with closing(Database(dialect_for(database_url))) as opened:
        migrate(opened, None)
        write(opened, values_in)  # The first write locks the service's row, to record the server.
        yield opened


def write(database, work):
    return database.transact(Access.WRITE, work)


def read(database, work):
    return database.transact(Access.READ, work)


def rows(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def values_in(tx):
    return dict(tx.execute(select(meters.c.name, meters.c.value)).all())


def append_event(tx, stream):
    blanks = dict.fromkeys(("kind", "actor", "changes", "payload_digest", "hash"), "")
    tx.insert(events, [{"stream": stream, "seq": 1, "at": 0, **blanks}])


def test_rows_are_inserted_updated_replaced_and_added_to(database):
    def change(tx):
        tx.insert(meters, rows(kept=1, updated=2, replaced=3, added=4))
        tx.update(meters, "name", rows(updated=20, absent=9))
        tx.upsert(meters, rows(replaced=30, new=5))
        tx.upsert(meters, rows(added=2**62), adding=True)
        return values_in(tx)

    expected = {"kept": 1, "updated": 20, "replaced": 30, "new": 5, "added": 2**62 + 4}
    assert write(database, change) == read(database, values_in) == expected


def test_text_is_stored_as_it_was_given(database):
    awkward = dict.fromkeys(("it's", '"%s" %(x)s ?1', "a\\b;\t--", "zoë 😀"), 1)
    write(database, lambda tx: tx.insert(meters, rows(**awkward)))
    assert read(database, values_in) == awkward


def test_work_that_raises_leaves_nothing(database):
    def fail(tx):
        tx.insert(meters, rows(sent=1))
        configs.every_digest(tx)  # A SQLModel session must not commit what came before it.
        tx.insert(meters, rows(unsent=1))
        raise LookupError

    with pytest.raises(LookupError):
        write(database, fail)
    assert read(database, values_in) == {}


def test_a_read_keeps_its_snapshot_while_another_transaction_commits(database):
    def read_after_a_commit(tx):
        write(database, lambda other: other.insert(meters, rows(later=1)))
        return values_in(tx)

    assert read(database, read_after_a_commit) == {}
    assert read(database, values_in) == {"later": 1}


def test_a_lock_makes_writers_take_turns_before_its_row_exists(database):
    def increment(tx):
        tx.lock(Lock.BUDGET, ["total"])
        tx.upsert(meters, rows(total=values_in(tx).get("total", 0) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: write(database, increment), range(20)))
    assert read(database, values_in) == {"total": 20}


def test_a_glob_is_case_sensitive_and_has_one_wildcard(database):
    names = ["a.b", "A.b", "a_b", "a%b", "a?b", "a[.]b", "a!b", "a\\b"]
    write(database, lambda tx: tx.insert(meters, rows(**dict.fromkeys(names, 0))))

    def matches(pattern):
        query = select(meters.c.name).where(database.dialect.glob(meters.c.name, pattern))
        return read(database, lambda tx: set(tx.execute(query).scalars()))

    assert [matches(name) for name in names] == [{name} for name in names]
    assert matches("a*") == set(names) - {"A.b"}


def test_a_bad_row_is_a_refusal_and_a_bad_statement_is_not(database):
    def error_of(statement):
        with database.dialect.engine.connect() as connection, pytest.raises(DBAPIError) as raised:
            connection.exec_driver_sql(statement)
        return raised.value

    bad_row = error_of("INSERT INTO onceward_meters VALUES ('name', NULL)")
    assert database.dialect.is_refusal(bad_row)
    assert not database.dialect.is_conflict(bad_row)
    assert not database.dialect.is_refusal(error_of("SELECT * FROM nowhere"))


def test_the_horizon_of_the_feed_stays_before_an_uncommitted_event(database):
    written, may_commit = threading.Event(), threading.Event()

    def append_slowly(tx):
        append_event(tx, "slow")
        values_in(tx)  # A query sends any statement that the dialect has deferred.
        written.set()
        assert may_commit.wait(60)

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(write, database, append_slowly)
        try:
            assert written.wait(60)
            if database.dialect.writers > 1:
                write(database, lambda tx: append_event(tx, "quick"))
            horizon = read(database, feed.horizon)
        finally:
            may_commit.set()
        slow.result()
    later = read(database, lambda tx: feed.between(tx, horizon, feed.end(tx)))
    assert later[0].stream == "slow"


def test_a_dropped_trigger_on_the_history_is_named(database):
    def missing(tx):
        return tx.dialect.missing_triggers(tx.connection)

    assert read(database, missing) == []
    on_table = {"SQLite": "", "PostgreSQL": "ON onceward_events"}[database.dialect.name]
    write(database, lambda tx: tx.execute(text(f"DROP TRIGGER onceward_events_stay {on_table}")))
    assert read(database, missing) == ["onceward_events_stay"]


def test_a_database_without_a_standby_does_not_replicate_synchronously(database):
    assert not read(database, lambda tx: tx.dialect.replicates_synchronously(tx.connection))


def test_a_database_in_a_file_backs_itself_up_and_any_other_names_its_tool(database, tmp_path):
    write(database, lambda tx: tx.insert(meters, rows(saved=1)))
    target, begun_at = tmp_path / "copy.db", datetime(2030, 1, 1, tzinfo=UTC)
    if not database.dialect.file:
        with pytest.raises(Unsupported, match="Back up PostgreSQL with"):
            database.dialect.back_up(target, begun_at)
        return
    database.dialect.back_up(target, begun_at)
    with closing(Database(dialect_for(f"sqlite:///{target}"))) as copy:
        assert read(copy, values_in)["saved"] == 1
        assert read(copy, lambda tx: tx.state.server.backed_up_at) == begun_at


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_a_database_that_can_notify_delivers_only_the_messages_of_others(database):
    assert database.dialect.can_notify
    engine = database.dialect.engine
    async with open_channel(engine) as ours, open_channel(engine) as theirs:
        await ours.send("ours")
        await theirs.send("theirs")
        async with asyncio.timeout(60), aclosing(ours.messages()) as messages:
            assert await anext(messages) == "theirs"
