"""`onceward doctor` names each fault and its fix, and changes nothing."""

import pytest
from typer.testing import CliRunner

from onceward.cli.main import app
from onceward.ledger.queries.health import report
from onceward.store.engine.dialect import Durability
from onceward.store.engine.postgres import Postgres
from tests.recovery import outages
from tests.recovery.support import declined
from tests.support.configs import SECRET
from tests.support.node import SIGNING_KEY, Node
from tests.support.postgres import free_port

BAD = ("warn", "fault")


@pytest.fixture
def doctor(monkeypatch):
    monkeypatch.setenv("ONCEWARD_SIGNING_KEY", SIGNING_KEY)

    def run(url):
        monkeypatch.setenv("ONCEWARD_DATABASE_URL", url)
        result = CliRunner().invoke(app, ["doctor"], catch_exceptions=False)
        graded = [
            (line[:6].strip(), line[6:].split("  ", 1)) for line in result.stdout.splitlines()
        ]
        assert SECRET not in result.output
        assert result.exit_code == any(grade == "fault" for grade, _ in graded)
        found = {each[0]: (grade, each[1].strip()) for grade, each in graded if grade in BAD}
        found.pop("disk", None)  # That is about the machine.
        return found

    return run


@pytest.fixture
def node(database_url, provider, monkeypatch):
    """A healthy one, though the tests' PostgreSQL does not wait for the disk."""
    monkeypatch.setattr(Postgres, "durability", lambda *_: Durability(True, "fsync=on"))
    node = Node(database_url, provider)
    with node.service:
        node.configure()
        node.ledger.run(report, {}, dispatching=True)
        yield node


def test_a_healthy_service_has_no_finding(doctor, node):
    assert doctor(node.database_url) == {}


def test_a_missing_secret_is_named(doctor, node, monkeypatch):
    monkeypatch.delenv("BILLING_TOKEN")
    [(subject, (grade, finding))] = doctor(node.database_url).items()
    assert (subject, grade, "BILLING_TOKEN" in finding) == ("provider billing", "fault", True)


def test_a_new_service_lacks_a_configuration_and_a_dispatcher(doctor, sqlite_url, provider):
    with Node(sqlite_url, provider).service:
        assert set(doctor(sqlite_url)) == {"configuration", "dispatcher"}


def test_a_dropped_guard_on_history_is_a_fault(doctor, node):
    table = " ON onceward_events" * node.database_url.startswith("postgres")
    outages.execute(node, f"DROP TRIGGER onceward_events_stay{table}")
    assert "onceward_events_stay" in doctor(node.database_url)["history"][1]


def test_postgres_that_does_not_wait_for_the_disk_or_take_writes(doctor, postgres_url, provider):
    node = Node(postgres_url, provider)
    with node.service, outages.read_only(node):
        found = doctor(postgres_url)
    assert "fsync off" in found["durability"][1] and "read-only" in found["writes"][1]


def test_waiting_work_and_pauses_are_warnings(doctor, world):
    world.clock.now = world.clock.now.replace(year=2020)
    world.admit()
    world.call("op", "POST", "/v1/pauses", {"reason": "Outage.", "principal": "op"})
    found = doctor(world.database_url)
    assert (found["overdue work"][0], found["pauses"][0]) == ("warn", "warn")


def test_a_provider_that_refuses_is_a_warning(doctor, world, provider):
    provider.script("ada", declined(401))
    world.admit()
    world.work()
    grade, finding = doctor(world.database_url)["provider errors"]
    assert grade == "warn" and finding.startswith("billing since")


@pytest.mark.empty_database
def test_it_creates_and_migrates_nothing(doctor, tmp_path, postgres_url):
    assert "does not exist" in doctor(f"sqlite:///{tmp_path}/typo.db")["database"][1]
    assert list(tmp_path.iterdir()) == []
    for _ in range(2):
        assert "not migrated" in doctor(postgres_url)["schema"][1]


def test_an_unusable_database_is_one_line_without_its_password(doctor, tmp_path):
    (tmp_path / "notes.db").write_text("These are not the records." * 100)
    unreachable = f"postgresql://onceward:{SECRET}@127.0.0.1:{free_port()}/onceward"
    for url in (f"sqlite:///{tmp_path}/notes.db", unreachable, "nonsense"):
        [(subject, (grade, finding))] = doctor(url).items()
        assert (subject, grade, "ONCEWARD_DATABASE_URL" in finding) == ("database", "fault", True)
