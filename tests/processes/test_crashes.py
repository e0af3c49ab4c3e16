"""Real processes are killed, frozen and cut off from their database, under load."""

import resource
import sqlite3
import threading
from contextlib import closing

import pytest

from onceward.demo.provider import Reply
from tests.processes.rig import CONCURRENCY, TYPES, Rig
from tests.support import postgres
from tests.support.processes import eventually
from tests.support.programs import require

pytestmark = pytest.mark.slow


def load_until_in_flight(rig, agent=None):
    """Returns amid the work, once a credit is made whose answer waits for the returned event."""
    answer = threading.Event()
    rig.provider.default = Reply(delay=0.03)
    midway = [f"{type}-{len(rig.proposed) // len(TYPES) + 5}" for type in TYPES]
    for customer in midway:
        rig.provider.script(customer, Reply(hold=answer))
    rig.load(each=20, agent=agent)
    eventually(lambda: all(map(rig.provider.received, midway)))
    return answer


def test_repeated_kills_repeat_nothing_and_lose_nothing(rig):
    for start in (rig.fleet.dispatch, rig.fleet.serve, rig.fleet.dispatch):
        process = start().started()
        answer = load_until_in_flight(rig)
        process.kill()
        answer.set()
    rig.fleet.dispatch()
    rig.judge()
    assert rig.event_kinds()["lease_expired"] >= 3


def test_kills_of_the_node_that_admits_and_calls_repeat_nothing_and_lose_nothing(rig):
    """The first kill comes while the calls are in flight, and the second as soon as it can."""
    answer = threading.Event()
    rig.provider.default = Reply(hold=answer)
    first = rig.fleet.serve().started()
    rig.load(each=CONCURRENCY // len(TYPES), agent=rig.agent_at(first))
    eventually(lambda: len(rig.provider.requests) == CONCURRENCY)
    first.kill()
    answer.set()
    # A busy machine may run out of time for the others in a batch, and leave them to a claim.
    by_the_first = rig.attempted_at_admission()
    assert by_the_first

    second = rig.fleet.serve().started()
    rig.await_rest()
    rig.provider.default = Reply(delay=0.03)
    rig.load(each=CONCURRENCY, agent=rig.agent_at(second))
    second.kill()
    assert rig.attempted_at_admission() > by_the_first
    rig.fleet.dispatch()
    rig.judge()
    assert rig.event_kinds()["lease_expired"] >= CONCURRENCY


def freeze_between_transactions(process, database_url):
    """On SQLite, a process frozen inside a write stops all others, so that is not this test."""
    process.freeze()
    while database_url.startswith("sqlite"):
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"), timeout=0)) as probe:
            try:
                probe.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError:
                process.thaw()
        process.freeze()


def test_a_dispatcher_frozen_past_its_lease_repeats_nothing_when_it_wakes(rig, database_url):
    frozen = rig.fleet.dispatch().started()
    answer = load_until_in_flight(rig)
    freeze_between_transactions(frozen, database_url)
    answer.set()
    rig.fleet.dispatch()
    rig.await_rest()
    assert rig.event_kinds()["lease_expired"]
    frozen.thaw()
    eventually(lambda: rig.event_kinds()["answered_late"])
    rig.load(each=5)
    rig.judge()


def test_work_resumes_unaided_after_postgresql_crashes(provider, tmp_path):
    require(postgres.find_programs(), postgres.MISSING)
    with (
        postgres.Postgres(durable=True) as cluster,
        Rig(cluster.create_database(), provider, tmp_path) as rig,
    ):
        nodes = [rig.fleet.dispatch(), rig.fleet.serve()]
        for node in nodes:
            node.started()
        for mode, agent in (("immediate", rig.agent_at(nodes[1])), ("fast", None)):
            answer = load_until_in_flight(rig, agent)
            cluster.stop(mode)
            answer.set()
            eventually(lambda: all("database unavailable" in node.log for node in nodes))
            cluster.start()
        rig.judge()
        assert rig.attempted_at_admission()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_process_that_can_write_no_byte_calls_nobody_and_then_catches_up(
    sqlite_url, provider, tmp_path
):
    with Rig(sqlite_url, provider, tmp_path) as rig:
        rig.configure(timeout="5m")
        server = rig.fleet.serve().started()
        limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        rig.load(each=CONCURRENCY)
        eventually(lambda: not server.is_ready)
        assert provider.requests == []
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
        assert rig.judge() == []
