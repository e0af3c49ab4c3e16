"""Fixtures for the whole suite. A test that asks for a database runs on SQLite and PostgreSQL.

The database has Onceward's tables and no rows, unless the test is marked `empty_database`.
"""

import os
from contextlib import ExitStack

import pytest
import structlog

from onceward.demo.provider import FakeProvider
from tests.support import postgres
from tests.support.broker import served  # noqa: F401
from tests.support.configs import SECRET
from tests.support.live import Live
from tests.support.programs import require
from tests.support.reuse import reusing_work
from tests.support.templates import PostgresTemplate, SqliteTemplate
from tests.support.vault import vault  # noqa: F401
from tests.support.world import World


@pytest.fixture(autouse=True, scope="session")
def _reuse():
    with reusing_work():
        yield


# The default renderer draws each traceback with its locals, which can take minutes.
structlog.configure(
    processors=[
        *structlog.get_config()["processors"][:-1],
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback),
    ]
)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ONCEWARD_")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setenv("BILLING_TOKEN", SECRET)
    # A command run in this process would leave every later log on one test's captured stream.
    monkeypatch.setattr("onceward.process.logs.configure_logs", lambda level: None)


@pytest.fixture(scope="session")
def cluster():
    require(postgres.find_programs(), postgres.MISSING)
    with postgres.Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    return SqliteTemplate(tmp_path_factory.mktemp("template"))


@pytest.fixture(scope="session")
def postgres_template(cluster):
    return PostgresTemplate(cluster)


@pytest.fixture
def sqlite_url(request, sqlite_template, tmp_path):
    file = tmp_path / "onceward.db"
    if not request.node.get_closest_marker("empty_database"):
        sqlite_template.copy_to(file)
    return f"sqlite:///{file}"


@pytest.fixture
def postgres_url(request, cluster, postgres_template):
    empty = request.node.get_closest_marker("empty_database")
    url = cluster.create_database() if empty else postgres_template.copy()
    yield url
    cluster.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def provider():
    with FakeProvider() as running:
        yield running


@pytest.fixture
def world(database_url, provider):
    """A service on a clock that the test moves, whose dispatcher works only when told to."""
    with World(database_url, provider) as opened:
        yield opened


@pytest.fixture
def start_live(provider, sqlite_url):
    """Starts a real server on loopback, in real time. `start_live(database_url=...)` for both."""
    with ExitStack() as stack:

        def start(database_url=sqlite_url, *, dispatch=True, **config):
            return stack.enter_context(Live(database_url, provider, dispatch=dispatch, **config))

        yield start
