"""The service runs a group step once, whatever becomes of its nodes."""

from collections import Counter

import pytest

from onceward.contract.problems import Unavailable
from onceward.ledger.groups import reconciling, turns
from onceward.store.queries import group_steps
from tests.executors.worker import rig
from tests.groups.support import (
    items,
    now,
    one_attempt_each,
    previewed,
    run,
    running,
    start,
    started,
    stop,
    take_turns,
    undelivered,
)
from tests.outage.terminal import credited, drain, in_doubt, named, queued
from tests.recovery.support import declined, kinds
from tests.support.configs import LOOKUP
from tests.support.world import ok


def reasons(world, effect):
    events = world.events(effect)
    return [
        (each["actor"], each["data"]["reason"]) for each in events if each["data"].get("reason")
    ]


@pytest.mark.parametrize(
    ("step", "options", "status", "field", "value"),
    [
        ("redeliver", {}, 429, "state", "authorized"),
        ("resolve", {"verdict": "not_happened"}, 429, "state", "failed"),
        ("cancel", {}, 429, "state", "cancelled"),
        ("assign", {"owner": "finance"}, 422, "owner", "finance"),
        ("acknowledge", {}, 422, "state", "failed"),
    ],
)
def test_each_step_is_taken_once_with_its_reason(world, step, options, status, field, value):
    effects = in_doubt(world, named("c", 2), declined(status))
    options = {"filters": {"provider": "billing"}, **options}
    first, second = (previewed(world, step, **options) for _ in range(2))
    for group, result in [(first, "done"), (second, "already_done")]:
        ok(start(world, group))
        assert run(world, group)["results"] == {result: 2}
    for effect in effects:
        assert world.get(effect)[field] == value
        assert reasons(world, effect) == [("op", "Outage 7.")]


def test_starting_and_stopping_again_changes_nothing(world):
    undelivered(world, 5)
    group = started(world, "redeliver")
    take_turns(world, group, 2)
    assert ok(start(world, group))["results"] == {"done": 2, "not_tried": 3}

    stopped = ok(stop(world, group))
    world.clock.advance("1m")

    assert (stopped["status"], stopped["note"]) == ("stopped", "Stopped by op.")
    assert take_turns(world, group, 1) == [None]
    assert ok(stop(world, group)) == ok(start(world, group)) == run(world, group) == stopped
    drain(world)
    assert credited(world) == {"c0": 1, "c1": 1}


def test_nodes_that_race_take_each_step_once(world):
    effects = undelivered(world, 30)
    group = started(world, "redeliver")
    with world.another_node() as second, world.another_node() as third:
        world.together([running(each) for each in (world, second, third)])
    assert now(world, group)["results"] == {"done": 30}
    assert all(kinds(world, each).count("redelivered") == 1 for each in effects)


def test_a_step_whose_result_is_not_stored_is_not_taken(world, monkeypatch):
    [effect] = undelivered(world, 1)
    group = started(world, "redeliver")

    def fail(*_):
        raise Unavailable("The database is gone.")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(group_steps, "set_result", fail)
        run(world, group)
    assert "redelivered" not in kinds(world, effect)
    assert run(world, group)["results"] == {"done": 1}


def test_a_fault_on_one_effect_does_not_hold_up_the_others(world, monkeypatch):
    _, poisoned, _ = undelivered(world, 3)
    take = turns._take

    def faulty(uow, group, member):
        item = take(uow, group, member)
        assert member.seen.id != poisoned["id"]
        return item

    monkeypatch.setattr(turns, "_take", faulty)
    assert run(world, started(world, "redeliver"))["results"] == {"done": 2, "failed": 1}
    assert "redelivered" not in kinds(world, poisoned)


def test_a_budget_refuses_those_that_no_longer_fit(world):
    in_doubt(world, named("c", 3), declined(422))
    budget = {"name": "daily", "unit": "USD", "limit": 200, "window": "day"}
    world.configure(budgets=[budget])
    group = started(world, "redeliver", filters={"state": ["failed"]})
    assert run(world, group)["results"] == {"done": 2, "refused": 1}
    assert items(world, group)[2]["detail"] == "Its charge does not fit in a budget: daily."


def test_a_cancel_that_comes_too_late_still_stops_further_sends(world):
    [effect] = in_doubt(world, ["ada"])
    group = started(world, "cancel")
    run(world, group)
    assert items(world, group)[0]["code"] == group["refusals"][0]["code"] == "too_late"
    assert "stopped" in kinds(world, effect)


def test_a_vote_counts_only_for_the_digest_that_was_read(world):
    read = queued(world, ["ada", "bob"], amount=20_000)
    seen = [{name: each[name] for name in ("id", "version", "digest")} for each in read]
    group = started(world, "approve", "lead", effects=seen)
    ok(world.step("boss", read[1], "amend", params={"customer": "bob", "amount": 90_000}))
    assert run(world, group)["results"] == {"done": 1, "skipped": 1}
    drain(world)
    assert credited(world) == {"ada": 1}


def test_reconcile_asks_a_few_at_a_time_and_goes_on_after_a_crash(world):
    one_attempt_each(world, lookup=LOOKUP)
    effects = in_doubt(world, named("c", 11))
    group = started(world, "reconcile")
    lost = world.ledger.run(reconciling.claim, group["id"])
    assert len(lost) == reconciling.CALLS_AT_ONCE
    assert run(world, group)["results"] == {"not_tried": 11}

    world.clock.advance("1m")

    assert run(world, group)["results"] == {"done": 11}
    late = world.perform(lost[0].job)
    world.ledger.run(reconciling.record, lost[0], late)
    assert now(world, group)["results"] == {"done": 11}
    assert Counter(world.get(each)["state"] for each in effects) == {"verified": 11}
    assert all(reasons(world, each) == [("op", "Outage 7.")] for each in effects)


def test_a_workers_finding_carries_the_reason(world):
    world.configure(**rig.sections(recovery={"lookup": rig.LOOKUP}))
    effect, worker = world.admit(), rig.HandWorker(world)
    ok(worker.report(worker.take(), "unknown"))
    group = started(world, "reconcile")

    async def look_up():
        [ticket] = ok(await worker.claiming(wait=30))["items"]
        await worker.reporting(ticket, object=[{"id": "cr_1"}])

    world.together([running(world), look_up()])
    assert now(world, group)["results"] == {"done": 1}
    assert reasons(world, effect) == [("op", "Outage 7.")]
