"""A worker has only the tickets of its own tenants."""

from datetime import timedelta

import pytest

from onceward.domain.authority.principals import Credential
from onceward.ledger.work.waiting import Waiter, next_work
from tests.executors.worker.rig import LOOKUP, PRECONDITION, HandWorker, sections
from tests.support.world import ok, refusal

ACCOUNT = {"account": "${tenant.vars.role}"}
CLAIM = "a-claim-that-is-repeated"


@pytest.fixture
def worker(world):
    world.onboard("acme", role="role-1")
    world.onboard("birch", role="role-2")
    world.configure(**sections(ACCOUNT, precondition=PRECONDITION, recovery={"lookup": LOOKUP}))
    return HandWorker(world, tenants=["acme"])


def test_every_call_goes_to_its_tenants_worker_with_the_account(world, worker):
    others = [HandWorker(world, "theirs", tenants=["birch"]), HandWorker(world, "unbound")]
    world.admit(who="acme")
    customer = {"active": True, "currency": "usd"}
    for function, kind in (("customer", "accepted"), ("credit", "unknown"), ("find", "accepted")):
        assert [other.claim() for other in others] == [[], []]
        ticket = worker.take()
        assert (ticket["function"], ticket["tenant"], ticket["account"]) == (
            function,
            "acme",
            "role-1",
        )
        ok(worker.report(ticket, kind, object=customer))
        world.work("1h" if kind == "unknown" else "0s")


def test_no_call_is_made_once_the_account_has_changed(world, worker):
    effect = world.admit(who="acme")
    world.onboard("acme", role="role-3")
    assert worker.claim() == []
    assert world.status(effect)[2] == "target_changed"


def test_a_worker_that_loses_a_tenant_loses_its_tickets(world, worker):
    world.admit(who="acme")
    [ticket] = worker.claim(CLAIM)
    assert [each["account"] for each in worker.claim(CLAIM)] == ["role-1"]
    HandWorker(world, tenants=["birch"])
    assert worker.claim(CLAIM) == []
    assert refusal(worker.extend(ticket)) == refusal(worker.report(ticket)) == (404, "not_found")


def test_a_tenants_work_wakes_only_its_own_workers(world, worker):
    for name, tenants in (("theirs", ["birch"]), ("shared", ["*"]), ("unbound", [])):
        HandWorker(world, name, tenants=tenants)
    world.admit(who="acme")
    waiters = [
        Waiter(Credential(name, None, world.clock.now + timedelta(days=1)), "ops", name)
        for name in ("worker", "shared", "theirs", "unbound")
    ]
    assert world.ledger.run(next_work, waiters) == [timedelta(0)] * 2 + [timedelta.max] * 2
