"""A transaction that runs out of time commits what it has done, and the next does the rest."""

from itertools import count

import pytest

from onceward.ledger.delivery.claim import claim
from onceward.ledger.delivery.record import record
from onceward.ledger.delivery.sweep import sweep
from tests.support.configs import PRECONDITION, credit, proposal
from tests.support.world import World, ok, refusal

NAMES = ("ada", "bob", "cy", "dan")


@pytest.fixture
def slow(database_url, provider):
    """Every item takes a second, so each transaction has time for only one."""
    with World(database_url, provider, stopwatch=count().__next__) as world:
        yield world


def batch(world, *proposals):
    return ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": proposals}))["items"]


def test_a_split_batch_keeps_its_order_its_dependencies_and_its_replays(slow):
    first, bad, foreign, second, again = batch(
        slow,
        proposal("ada"),
        proposal("bad", amount=0),
        proposal("far", tenant="acme"),
        proposal("bob", after={"first": "task/ada"}),
        proposal("ada"),
    )
    assert (bad["code"], foreign["code"]) == ("invalid", "out_of_scope")
    assert (second["after"], again["id"]) == ({"first": first["id"]}, first["id"])
    slow.work()
    assert [each["state"] for each in slow.items("/v1/effects")] == ["verified"] * 2


def test_a_dependant_waits_with_a_dependency_that_found_no_room_earlier(slow, monkeypatch):
    slow.token("agent")
    ok(slow.call("admin", "PATCH", "/v1/principals/agent", {"rate": "1/s"}))
    slow.admit("first")
    monkeypatch.setattr(slow.ledger.wakeup_bus, "publish", lambda _: slow.clock.advance("1s"))
    items = batch(slow, proposal("ada"), proposal("bob", after={"first": "task/ada"}))
    assert [each["status"] for each in items] == [429, 429]


def test_a_commit_that_is_too_slow_is_refused_whole(slow):
    ok(slow.call("agent", "POST", "/v1/runs/job/acquire", {"instance": "one"}))
    body = {"epoch": 1, "version": 0, "data": 1, "effects": [proposal(name) for name in NAMES]}
    assert refusal(slow.call("agent", "POST", "/v1/runs/job/commit", body)) == (413, "too_large")
    assert slow.items("/v1/effects") == []
    ok(slow.call("agent", "POST", "/v1/runs/job/commit", body | {"effects": body["effects"][:2]}))


def test_a_claim_leaves_what_it_has_not_judged_and_uses_none_of_the_rate_for_it(slow):
    slow.configure(billing={"rate": "1000/s"})
    batch(slow, *map(proposal, NAMES))
    claimed = slow.ledger.run(claim, {})
    assert (len(claimed.jobs), claimed.again_in.total_seconds()) == (1, 0)
    states = sorted(each["state"] for each in slow.items("/v1/effects"))
    assert states == ["authorized"] * 3 + ["dispatched"]
    slow.clock.advance("1ms")
    assert len(slow.claim()) == 1


def test_a_tenant_that_a_claim_had_no_time_for_keeps_its_place(slow):
    for tenant in ("acme", "birch", "cedar"):
        slow.onboard(tenant)
        for name in NAMES:
            slow.admit(name, who=tenant)
    served = [job.context.effect.tenant for _ in range(3) for job in slow.claim()]
    assert sorted(served) == ["acme", "birch", "cedar"]


def test_answers_that_are_slow_to_judge_are_recorded_in_smaller_batches(slow):
    slow.configure(types={"credit": credit(precondition=PRECONDITION)})
    slow.provider.answer("GET", "/customers/*", lambda _: {"active": True, "currency": "USD"})
    batch(slow, *map(proposal, NAMES))
    reports = [slow.perform(job) for _ in NAMES for job in slow.claim()]
    sends = slow.run(slow.ledger.batched(record, reports))
    assert [len(job.context.effect.attempts) for job in sends] == [1] * len(NAMES)


def test_a_sweep_loses_no_wake_up_that_it_has_no_time_for(slow):
    first = slow.admit("first")
    waiting = [slow.admit(name, after={"first": first["id"]}) for name in NAMES]
    ok(slow.step("agent", first, "cancel"))
    for done in range(1, len(NAMES) + 1):
        slow.ledger.run(sweep)
        assert [slow.get(each)["state"] for each in waiting].count("cancelled") == done
