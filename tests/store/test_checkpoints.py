"""SQLite's log is checkpointed only while no other connection can commit."""

import sqlite3
from contextlib import closing

import pytest

from onceward.store.engine import sqlite
from tests.support.world import World


def test_no_commit_can_race_a_checkpoint_and_the_log_stays_bounded(
    sqlite_url, provider, tmp_path, monkeypatch
):
    monkeypatch.setattr(sqlite, "LOG_BYTES", 50 * sqlite.PAGE_BYTES)
    connect, writable = sqlite.Sqlite._connect, []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(tmp_path / "onceward.db", timeout=0)) as rival:
                try:
                    writable.append(bool(rival.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    writable.append(False)

    def traced(self):
        connection = connect(self)
        assert connection.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
        connection.set_trace_callback(try_to_write)
        return connection

    monkeypatch.setattr(sqlite.Sqlite, "_connect", traced)
    with World(sqlite_url, provider) as world:
        for number in range(30):
            world.admit(f"c{number}")
            assert (tmp_path / "onceward.db-wal").stat().st_size < 100 * sqlite.PAGE_BYTES
        world.service.database.dialect.drop_old_pages()
    assert len(writable) > 3
    assert not any(writable)


@pytest.mark.parametrize(
    ("version", "safe"),
    {
        (3, 40, 1): False,
        (3, 44, 6): True,
        (3, 50, 6): False,
        (3, 51, 2): False,
        (3, 53, 0): True,
    }.items(),
)
def test_doctor_knows_which_versions_have_the_race(version, safe):
    assert sqlite.has_safe_checkpoints(version) is safe
