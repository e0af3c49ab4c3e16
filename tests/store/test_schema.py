from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text
from sqlmodel import SQLModel

from onceward.process.service import Service
from onceward.process.settings import Settings
from onceward.store.engine.database import SetupError
from onceward.store.engine.diagnostics import known_versions
from onceward.store.engine.dialect import Access
from onceward.store.engine.migrations import LATEST_VERSION, VERSION_TABLE
from onceward.store.tables import metadata

pytestmark = pytest.mark.empty_database


def opened(url, **settings):
    return Service.open(Settings(database_url=url, **settings))


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_make_the_tables_that_the_models_describe(database_url):
    with opened(database_url) as service, service.database.dialect.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        differences = compare_metadata(context, metadata)
        assert all(name.startswith("onceward_") for name in inspect(connection).get_table_names())
    only_on_postgres = "onceward_events_feed"
    assert [each for each in differences if only_on_postgres not in str(each)] == []


def test_the_tables_stay_out_of_an_applications_own_metadata():
    assert not set(SQLModel.metadata.tables) & set(metadata.tables)


def test_nodes_that_start_together_agree_on_one_namespace(database_url):
    def start(_):
        with opened(database_url) as service:
            return service.namespace

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start, range(4)))) == 1


def test_the_namespace_cannot_change(database_url):
    with opened(database_url, namespace="eu"), pytest.raises(SetupError, match="is eu"):
        opened(database_url, namespace="us")


def test_a_database_from_a_newer_release_is_left_alone(database_url):
    newer = text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with opened(database_url) as service:
        service.database.transact(Access.WRITE, lambda tx: tx.execute(newer).close())
    with pytest.raises(SetupError, match="newer"):
        opened(database_url)


@pytest.mark.parametrize("url", ["mysql://db/x", "sqlite://", "sqlite:///:memory:", "ledger.db"])
def test_an_unusable_url_says_what_to_write(url):
    with pytest.raises(SetupError, match="sqlite:///PATH or postgresql://"):
        opened(url)


def test_sqlite_waits_for_the_disk_and_keeps_its_files_private(sqlite_url, tmp_path):
    with opened(sqlite_url) as service, service.database.dialect.engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        assert service.authenticator
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_start_knows_the_latest_migration():
    assert known_versions()[0] == LATEST_VERSION
