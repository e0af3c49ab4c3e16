"""A real standby takes over from its primary, under a running service."""

from contextlib import ExitStack, suppress

import psycopg
import pytest

from onceward.contract.problems import Unavailable
from onceward.ledger.queries.health import report
from tests.outage.backlog import counts
from tests.outage.terminal import credited, named, queued
from tests.support import postgres
from tests.support.configs import LOOKUP, credit
from tests.support.pgbouncer import pooled
from tests.support.processes import eventually
from tests.support.programs import require
from tests.support.world import World, ok, refusal

ONCE_EACH = dict.fromkeys(named("c", 5), 1)


class Pair:
    """A primary and its standby, and a service that reaches whichever is the primary."""

    def __init__(self, stack, provider, folder, *, synchronous, pooler=False):
        require(postgres.find_programs(), postgres.MISSING)
        self._stack, self._pooler = stack, pooler
        self.primary = stack.enter_context(postgres.Postgres())
        self._direct = self.primary.create_database()
        self.standby = stack.enter_context(postgres.Postgres(standby_of=self.primary))
        if synchronous:
            self.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            self.execute("SELECT pg_reload_conf()")
        hosts = "&".join(f"host=127.0.0.1:{each.port}" for each in (self.primary, self.standby))
        name = self._direct.rpartition("/")[2]
        url = f"postgresql://{postgres.SUPERUSER}@/{name}?{hosts}&target_session_attrs=read-write"
        if pooler:
            url = stack.enter_context(pooled(self.primary, self._direct, folder))
        self.world = stack.enter_context(World(url, provider))
        self.world.configure(types={"credit": credit(recovery={"lookup": LOOKUP})})
        for name in ("agent", "op"):
            self.world.token(name)
        beat(self.world)

    def execute(self, sql):
        with psycopg.connect(self._direct, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.description and cursor.fetchone()

    def another_process(self):
        return self._stack.enter_context(self.world.another_node())

    def let_standby_lag(self):
        """It has all that was committed so far, and gets no more."""
        behind = "SELECT pg_current_wal_flush_lsn() - flush_lsn FROM pg_stat_replication"
        eventually(lambda: self.execute(behind) == (0,))
        self.standby.stop("fast")
        self.execute("ALTER SYSTEM RESET synchronous_standby_names")
        self.execute("SELECT pg_reload_conf()")

    def fail_over(self):
        self.primary.stop()
        if self._pooler:  # The new primary takes the old one's address, as behind a proxy.
            self.standby.stop("fast")
            self.standby.configure(port=self.primary.port)
        self.standby.start()
        self.standby.promote()
        eventually(lambda: self.world.call("op", "GET", "/v1/effects").is_success)


@pytest.fixture
def pair(provider, tmp_path):
    with ExitStack() as stack:
        yield lambda **options: Pair(stack, provider, tmp_path, **options)


def beat(world):
    world.ledger.run(report, {}, dispatching=True)


def work(world, **options):
    """The first transactions after a failover may meet dead connections."""

    def worked():
        with suppress(Unavailable):
            return world.work(**options) or True

    eventually(worked)


def stall(world):
    world.clock.advance("1s")  # The probe's answer is kept for this long.
    return ok(world.call(None, "GET", "/readyz")).get("reason")


@pytest.mark.slow
@pytest.mark.parametrize("pooler", [False, True], ids=["direct", "pgbouncer"])
def test_what_a_lagging_standby_missed_is_not_sent_again(pair, terminal_at, pooler):
    servers = pair(synchronous=False, pooler=pooler)
    world = servers.world
    first, *_ = queued(world, named("c", 5), expires_in="10m")
    servers.let_standby_lag()
    world.work()
    servers.fail_over()

    work(world, over="1h")
    assert (credited(world), world.get(first)["state"]) == (ONCE_EACH, "authorized")
    assert world.get(first)["waiting"]["reason"] == "failover"
    assert counts(world) == {"failover": 5}
    assert world.get(first)["advice"].startswith("It may or may not have happened")
    assert "onceward restored" in stall(world)
    assert "onceward_sends_held 1.0" in world.call(None, "GET", "/metrics").text
    assert refusal(world.call(None, "GET", "/readyz?strict=true")) == (503, "unavailable")
    assert refusal(world.step("agent", first, "cancel")) == (503, "unavailable")
    onceward = terminal_at(world)
    assert "lost a commit" in onceward("doctor", status=1).out
    assert "without --nothing-lost" in onceward("restored --nothing-lost", status=1).err

    assert "Put in doubt: 5" in onceward("restored").out
    [pause] = onceward("pauses list --json").json
    onceward(f"pauses remove {pause['id']}")
    world.admit("new")
    world.work(over="10m")
    assert {each["state"] for each in world.items("/v1/effects")} == {"verified"}
    assert credited(world) == ONCE_EACH | {"new": 1}


@pytest.mark.slow
@pytest.mark.parametrize("pooler", [False, True], ids=["direct", "pgbouncer"])
def test_after_a_synchronous_failover_work_goes_on_unaided(pair, pooler):
    servers = pair(synchronous=True, pooler=pooler)
    world = servers.world
    queued(world, named("c", 5))
    world.work()
    world.admit("queued")
    servers.fail_over()
    world.clock.advance("20s")
    work(world)
    assert (credited(world), stall(world)) == (ONCE_EACH | {"queued": 1}, None)


@pytest.mark.slow
def test_a_new_process_holds_sends_after_an_asynchronous_failover(pair):
    servers = pair(synchronous=False)
    queued(servers.world, named("c", 5))
    servers.let_standby_lag()
    servers.world.work()
    servers.fail_over()
    successor = servers.another_process()
    work(successor, over="1h")
    assert credited(successor) == ONCE_EACH
    assert "not synchronous" in stall(successor)


@pytest.mark.slow
def test_an_old_heartbeat_is_taken_for_a_restore_until_an_operator_knows_better(pair, terminal_at):
    servers = pair(synchronous=True)
    world = servers.world
    world.admit()
    servers.fail_over()
    world.clock.advance("3m")
    work(world, over="1m")
    assert (credited(world), "was not recent" in stall(world)) == ({}, True)
    terminal_at(world)("restored --nothing-lost")
    world.work()
    assert credited(world) == {"ada": 1}


@pytest.mark.slow
def test_sends_wait_for_the_process_that_remembers_a_missing_commit(pair):
    servers = pair(synchronous=True)
    world, other = servers.world, servers.another_process()
    queued(world, named("c", 5))
    beat(other)
    servers.let_standby_lag()  # Its last heartbeat still says that replication is synchronous.
    other.work()
    servers.fail_over()
    work(world, over="10s")
    assert "until each process has found" in stall(world)
    work(other)
    work(world, over="1h")
    assert (credited(world), "lost a commit" in stall(world)) == (ONCE_EACH, True)


@pytest.mark.slow
def test_a_process_that_died_with_the_primary_is_waited_for_only_so_long(pair):
    servers = pair(synchronous=True)
    world = servers.world
    beat(servers.another_process())
    world.admit()
    servers.fail_over()
    work(world, over="29s")
    assert credited(world) == {}
    world.clock.advance("1s")
    world.work()
    assert credited(world) == {"ada": 1}


@pytest.mark.slow
def test_an_answer_to_a_lost_attempt_leaves_its_effect_to_the_restore(pair, terminal_at):
    servers = pair(synchronous=False)
    world = servers.world
    effect = world.admit()
    servers.let_standby_lag()
    answer = world.perform(*world.claim())
    servers.fail_over()
    work(world)
    world.record(answer)
    terminal_at(world)("restored")
    world.work(over="10m")
    assert (world.get(effect)["state"], credited(world)) == ("verified", {"ada": 1})


@pytest.mark.empty_database
def test_a_host_that_withholds_the_functions_works_and_doctor_says_so(
    postgres_url, provider, terminal_at
):
    name = postgres_url.rpartition("/")[2]
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN; ALTER DATABASE {name} OWNER TO {name}")
        admin.execute("REVOKE ALL ON FUNCTION pg_control_system, pg_current_wal_lsn FROM PUBLIC")
    with World(postgres_url.replace(f"//{postgres.SUPERUSER}@", f"//{name}@"), provider) as world:
        world.admit()
        world.work()
        assert credited(world) == {"ada": 1}
        assert "may go unnoticed" in terminal_at(world)("doctor", status=1).out
