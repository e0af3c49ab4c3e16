"""A claim costs the same however many principals have work, and each still gets its turn."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from onceward.dispatch.dispatcher import standard_duties
from onceward.dispatch.lining_up import LineKeeper
from onceward.ledger.core.use_case import reads
from onceward.ledger.delivery import crowding
from onceward.ledger.delivery.claim import claim
from onceward.ledger.work.waiting import Waiter, next_work
from tests.recovery.support import pause, resume
from tests.scale.test_large_store import work_of
from tests.simulation.dispatchers import set_crowded
from tests.support.configs import proposal
from tests.support.world import ok

LATER = {"not_before": "2031-03-04T12:01:00Z"}


@pytest.fixture(autouse=True)
def _a_small_crowd(monkeypatch):
    monkeypatch.setattr(crowding, "MANY", 4)
    monkeypatch.setattr(crowding, "FEW", 1)


def gather(world, numbers, each=1, **keys):
    for name in (f"agent-{number}" for number in numbers):
        world.enrol(name, "agent")
        effects = [proposal(f"{name}-{n}", **keys) for n in range(each)]
        ok(world.call(name, "POST", "/v1/effects/batch", {"effects": effects}))
    keep_lines(world)


def keep_lines(world):
    [keeper] = [each for each in standard_duties(world.service) if isinstance(each, LineKeeper)]
    world.run(keeper.run_once())


def entries(world):
    query = "SELECT count(*) FROM onceward_lines"
    return world.ledger.run(reads(lambda uow: uow.tx.connection.exec_driver_sql(query).scalar()))


def principals_of(jobs):
    return Counter(job.context.effect.principal for job in jobs)


@pytest.mark.parametrize("hold", ["later", "paused", "unready"])
def test_idle_work_does_not_grow_with_the_principals_that_cannot_go(world, hold):
    paused = pause(world, provider="billing") if hold == "paused" else None
    claiming = ({}, None, lambda _: hold != "unready")
    worker = world.service.authenticator.signer.verify(world.enrol("worker", "worker"))

    def idle_work(numbers):
        gather(world, numbers, **(LATER if hold == "later" else {}))
        while not world.ledger.run(claim, *claiming).again_in:
            pass
        waiting = next_work, [Waiter(worker, "billing", "key")]
        idle = (claim, *claiming), (crowding.is_out_of_date,), waiting
        return [work_of(world, *each) for each in idle]

    with_few = idle_work(range(5))
    with_many = idle_work(range(5, 40))
    assert all(many <= few + 5 for few, many in zip(with_few, with_many, strict=True)), with_many
    if paused:
        resume(world, paused)
    world.work(over="5m")
    assert len(world.provider.credits) == 40


def test_a_busy_claim_reads_only_the_front_and_every_principal_gets_a_turn(world):
    world.configure(billing={"concurrency": 8})
    gather(world, range(16), each=3)
    with_few = work_of(world, claim, {})
    gather(world, range(16, 48), each=3)
    assert work_of(world, claim, {}) <= with_few * 1.2
    served = principals_of(job for _ in range(6) for job in world.claim())
    assert (len(served), set(served.values())) == (48, {1})


def test_tenants_and_principals_share_a_line(world):
    world.configure(billing={"concurrency": 8})
    gather(world, range(8), each=5)
    world.onboard("acme")
    world.admit("ada", who="acme", tenant="acme")
    assert "acme" in principals_of(job for _ in range(2) for job in world.claim())


def test_a_few_queues_write_no_entries_before_a_crowd_or_after_it(world):
    gather(world, range(4), **LATER)
    assert entries(world) == 0
    gather(world, [4], **LATER)
    assert entries(world) == 5
    world.work(over="1m")
    world.admit("during")
    keep_lines(world)
    world.admit("after")
    assert entries(world) == 0
    world.work()
    assert len(world.provider.credits) == 7


def test_a_waiting_worker_hears_of_work_in_a_line_only_if_it_may_take_it(world):
    world.onboard("acme")
    gather(world, range(5))
    verify = world.service.authenticator.signer.verify
    waiters = [
        Waiter(verify(world.enrol(f"worker-{n}", "worker", tenants=tenants)), "billing", "key")
        for n, tenants in enumerate([[], ["acme"], ["*"]])
    ]
    now, never = timedelta(0), timedelta.max
    assert world.ledger.run(next_work, waiters) == [now, never, never]
    world.work()
    world.admit("ada", who="acme", tenant="acme")
    assert world.ledger.run(next_work, waiters) == [never, now, now]


def test_no_proposal_is_lost_while_another_node_switches(world):
    with world.another_node() as other, ThreadPoolExecutor(1) as pool:
        for number in range(10):
            world.ledger.run(set_crowded, False)
            switching = pool.submit(other.ledger.run, set_crowded, True)
            world.admit(f"customer-{number}")
            switching.result()
            assert len(world.claim()) == 1
