"""A preview freezes its effects, says what it would do, and changes nothing."""

from datetime import timedelta

import pytest

from onceward.contract.operating.group_steps import NewGroupStep
from onceward.domain.authority.principals import Credential
from onceward.domain.groups import requests
from onceward.ledger.groups import preview
from onceward.store.engine.dialect import Access
from tests.groups.support import (
    PATH,
    ask,
    items,
    now,
    one_attempt_each,
    previewed,
    run,
    running,
    start,
    started,
    undelivered,
)
from tests.outage.terminal import credited, drain, in_doubt, named
from tests.recovery.support import REQUEST_LOST
from tests.support.configs import KEY
from tests.support.world import ok, refusal


def stored(world):
    def everything(tx):
        tables = ("onceward_group_steps", "onceward_group_members")
        return [tx.connection.exec_driver_sql(f"SELECT * FROM {each}").all() for each in tables]

    return world.service.database.transact(Access.READ, everything)


@pytest.mark.parametrize("judged_singly", [500, 0])
def test_it_counts_the_money_and_the_refusals(world, monkeypatch, judged_singly):
    monkeypatch.setattr(preview, "JUDGED_SINGLY", judged_singly)
    monkeypatch.setattr(preview, "MEMBERS_AT_ONCE", 2)
    effects = undelivered(world, 3) + in_doubt(world, named("lost", 2), amount=250)
    before = world.items("/v1/effects")

    group = previewed(world, "redeliver")

    assert (group["status"], group["count"]) == ("previewed", 5)
    assert group["totals"] == [{"amount": 800, "unit": "USD"}]
    assert [(each["code"], each["count"]) for each in group["refusals"]] == [("duplicate_risk", 2)]
    assert [each["id"] for each in items(world, group)] == [each["id"] for each in effects]
    assert run(world, group)["results"] == {"not_tried": 5}
    assert world.items("/v1/effects") == before
    assert world.items(PATH) == []


def test_what_matches_later_is_left_and_what_has_changed_is_skipped(world):
    first, second, _ = undelivered(world, 3)
    group = previewed(world, "redeliver")
    undelivered(world, 2, "late")
    ok(world.step("op", first, "resolve", outcome="not_happened"))
    ok(world.step("op", second, "assign", owner="finance"))

    ok(start(world, group))

    assert run(world, group)["results"] == {"done": 2, "skipped": 1}
    [skipped] = items(world, group, result="skipped")
    assert skipped["detail"] == "It changed since it was seen: resolved by op."
    drain(world)
    assert credited(world) == {"c1": 1, "c2": 1}


@pytest.mark.parametrize(("accepted", "sent"), [(False, {}), (True, {"lost": 1})])
def test_a_duplicate_is_risked_only_for_those_that_the_preview_named(world, accepted, sent):
    in_doubt(world, ["lost"], REQUEST_LOST)
    one_attempt_each(world, idempotency=KEY)
    in_doubt(world, ["keyed"], REQUEST_LOST)
    world.work("30m")
    group = previewed(world, "redeliver")
    assert group["refusals"][0]["count"] == 1
    world.work("45m")  # The key lapses.

    assert ok(start(world, group, accept_duplicate=accepted))["duplicates_accepted"] == accepted
    run(world, group)
    drain(world)
    assert items(world, group)[1]["code"] == "duplicate_risk"
    assert credited(world) == sent


def test_a_preview_expires_and_old_groups_are_forgotten(world):
    undelivered(world, 2)
    unstarted, finished = previewed(world, "cancel"), started(world, "cancel")
    run(world, finished)
    world.clock.advance("1h")
    assert refusal(start(world, unstarted)) == (409, "wrong_state")
    assert run(world, unstarted)["status"] == "expired"

    world.clock.advance("1d")
    run(world, finished)
    assert list(map(len, stored(world))) == [1, 2]
    world.clock.advance("30d")
    world.run(running(world))
    assert stored(world) == [[], []]


def test_a_preview_that_broke_off_cannot_be_started(world):
    undelivered(world, 3)
    request = NewGroupStep(step="cancel", reason="R", filters={"unresolved": True})
    credential = Credential("op", None, world.clock.now + timedelta(days=1))
    world.token("op")
    group, members = world.ledger.run(preview.survey, credential, request)
    world.ledger.run(preview.store, group, members[:2])
    assert refusal(start(world, {"id": group.id})) == (409, "wrong_state")


def test_nothing_erasable_is_copied(world):
    effect = world.admit("private-customer", subject="private-subject")
    ok(world.step("op", effect, "cancel", reason="private-words"))
    by_subject = started(world, "redeliver", filters={"subject": "private-subject"})
    assert run(world, by_subject)["filters"] == {"subject": None}
    own = {"id": effect["id"], "version": 2, "reason": "private-reason"}
    by_entry = started(world, "redeliver", effects=[own])
    run(world, by_entry)
    assert items(world, by_entry)[0]["detail"] == "Cannot redeliver: it is cancelled."
    assert "private" not in repr(stored(world))


def test_a_group_past_the_limit_is_refused(world, monkeypatch):
    undelivered(world, 3)
    for module in (requests, preview):
        monkeypatch.setattr(module, "MAX_GROUP", 2)
    assert refusal(ask(world, "cancel")) == (413, "too_large")
    assert stored(world) == [[], []]


def test_a_mistake_is_named(world):
    world.enrol("both", "operator", "approver")
    entry = {"id": "eff_0", "version": 1}
    for step, body, field in [
        ("redeliver", {"reason": None}, "reason"),
        ("resolve", {}, "verdict"),
        ("assign", {}, "owner"),
        ("cancel", {"accept_duplicate": True}, "accept_duplicate"),
        ("cancel", {"filters": {}}, "filters"),
        ("cancel", {"filters": {"provider": "biling"}}, "provider"),
        ("cancel", {"filters": {"unresolved": True}, "effects": []}, "filters"),
        ("cancel", {"effects": [entry, entry]}, "effects.1.id"),
        ("approve", {}, "effects"),
        ("approve", {"effects": [entry]}, "effects.0.digest"),
        ("amend", {}, "step"),
    ]:
        assert ok(ask(world, step, "both", **body), 422)["errors"][0]["field"] == field


def test_an_empty_group_is_finished_at_once(world):
    assert now(world, started(world, "cancel"))["status"] == "finished"
