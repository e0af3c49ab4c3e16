"""A step leaves alone what has closed, or what a colleague has dealt with, since it was seen."""

import pytest

from onceward.ledger.groups import preview
from tests.console.support import Visitor
from tests.groups.support import items, previewed, run, start, started, undelivered
from tests.outage.terminal import credited, drain, in_doubt, queued
from tests.recovery.support import declined
from tests.support.world import ok

BY_HAND = {"reason": "Refunded by hand."}


def paused(world, customers):
    ok(world.call("op", "POST", "/v1/pauses", {"provider": "billing", "reason": "Outage."}), 201)
    return queued(world, customers, expires_in="10m")


def as_seen(world, effect):
    return [{"id": effect["id"], "version": world.get(effect)["version"]}]


@pytest.mark.parametrize("step", ["redeliver", "acknowledge"])
def test_a_plan_skips_what_has_closed_since_it_was_made(world, step):
    [effect] = paused(world, ["ada"])
    plan = as_seen(world, effect)
    world.work("11m")
    assert run(world, started(world, step, effects=plan))["results"] == {"skipped": 1}


@pytest.mark.parametrize(
    ("step", "options", "status", "remark", "body"),
    [
        ("redeliver", {}, 422, "acknowledge", BY_HAND),
        ("redeliver", {}, 422, "note", BY_HAND),
        ("redeliver", {}, 422, "assign", {"owner": "finance"}),
        ("resolve", {"verdict": "not_happened"}, 429, "note", BY_HAND),
        ("resolve", {"verdict": "not_happened"}, 429, "assign", {"owner": "finance"}),
    ],
)
def test_a_colleagues_remark_stops_a_group_and_a_plan(world, step, options, status, remark, body):
    [effect] = in_doubt(world, ["ada"], declined(status))
    plan = as_seen(world, effect)
    group = previewed(world, step, filters={"provider": "billing"}, **options)
    world.enrol("colleague", "operator")
    remarked = ok(world.step("colleague", effect, remark, **body))

    for each in (ok(start(world, group)), started(world, step, effects=plan, **options)):
        assert run(world, each)["results"] == {"skipped": 1}
        assert items(world, each)[0]["detail"].endswith("by colleague.")
    drain(world)
    assert (world.get(effect)["version"], credited(world)) == (remarked["version"], {})


@pytest.mark.parametrize(
    ("step", "typed"), [("redeliver", {}), ("resolve", {"outcome": "not_happened"})]
)
def test_a_colleagues_note_stops_a_form_until_it_has_been_read(world, step, typed):
    [effect] = undelivered(world, 1)
    op, typed = Visitor(world).sign_in("op"), typed | {"reason": "Checked."}
    page = op.look_at(effect)
    world.enrol("colleague", "operator")
    ok(world.step("colleague", effect, "note", **BY_HAND))

    refused = op.submit(page, step, typed)

    assert (refused.status, world.get(effect)["state"]) == (409, "dead_letter")
    assert BY_HAND["reason"] in refused.text
    assert op.submit(op.look_at(effect), step, typed).status == 200


@pytest.mark.parametrize("judged_singly", [500, 0])
@pytest.mark.parametrize("step", ["redeliver", "acknowledge"])
@pytest.mark.parametrize("time_passes", ["work", "advance"])
def test_what_the_preview_showed_as_refused_is_left_alone(
    world, monkeypatch, judged_singly, step, time_passes
):
    monkeypatch.setattr(preview, "JUDGED_SINGLY", judged_singly)
    paused(world, ["expired"])
    world.work("11m")
    waiting = queued(world, ["ada", "bob"], expires_in="10m")
    group = previewed(world, step, filters={"provider": "billing"})
    assert [each["count"] for each in group["refusals"]] == [2]
    {"work": world.work, "advance": world.clock.advance}[time_passes]("11m")

    ok(start(world, group))

    assert run(world, group)["results"] == {"done": 1, "refused": 2}
    assert items(world, group)[1]["detail"] == f"Cannot {step}: it is authorized."
    assert all(each["actor"] != "op" for effect in waiting for each in world.events(effect))


def test_one_refusal_in_a_large_group_does_not_keep_the_others_from_a_vote(world, monkeypatch):
    monkeypatch.setattr(preview, "JUDGED_SINGLY", 0)
    world.enrol("both", "agent", "approver")
    read = [world.admit("ada", 20_000, who="both"), world.admit("bob", 20_000)]
    seen = [{name: each[name] for name in ("id", "version", "digest")} for each in read]
    group = started(world, "approve", "both", effects=seen)
    assert run(world, group)["results"] == {"done": 1, "refused": 1}
