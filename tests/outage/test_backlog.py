"""The picture of an incident: every stuck effect is in one row, and nothing healthy is in any."""

import re
from datetime import datetime, timedelta

import pytest

from onceward.contract.operating.situations import Situation
from onceward.demo.provider import Reply
from onceward.domain.views.guidance import GUIDANCE
from tests.executors.worker.rig import sections
from tests.outage.backlog import assert_adds_up, counts, picture, rows
from tests.outage.terminal import STEADY, drain, in_doubt, named, queued
from tests.recovery.support import (
    ANSWER_LOST,
    BUDGET,
    REQUEST_LOST,
    SLOWLY,
    declined,
    pause,
    recovering,
    resume,
    sent,
)
from tests.recovery.test_operators import after_lookups_gave_up
from tests.support.configs import KEY, LARGE, LOOKUP, PRECONDITION, READ_BACK, credit
from tests.support.world import ok, refusal


def outage(world):
    """Billing has 7 unknown, 3 refused and 20 paused. Mail has 2 in euros that are late."""
    euros = {"amount": "${params.amount}", "unit": "EUR"}
    types = {"credit": credit(), "letter": credit(provider="mail", charge=euros, owner="post")}
    mail = {"mail": {"base_url": world.provider.url}}
    world.configure(types=types, billing=STEADY, providers=mail)
    in_doubt(world, named("unknown", 7), amount=1000)
    in_doubt(world, named("refused", 3), declined(400), amount=10)
    pause(world, provider="billing")
    queued(world, named("queued", 20))
    queued(world, named("letter", 2), type="letter")
    world.clock.advance("5m")


def test_an_outage_adds_up_by_provider_with_the_worst_first(world):
    began = world.clock.now
    outage(world)
    whole = picture(world)
    assert [(row["provider"], row["situation"], row["count"]) for row in rows(world)] == [
        ("billing", "needs_verdict", 7),
        ("billing", "paused", 20),
        ("billing", "refused", 3),
        ("mail", "late", 2),
    ]
    assert whole["totals"] == [{"amount": 200, "unit": "EUR"}, {"amount": 9030, "unit": "USD"}]
    assert datetime.fromisoformat(whole["since"]) == began
    assert [each["status"]["paused"] for each in whole["providers"]] == [True, False]
    assert len(world.items("/v1/effects/unresolved")) == 7
    assert counts(world, owner="post") == counts(world, provider="mail") == {"late": 2}


def test_a_cancelled_dead_letter_that_is_shown_absent_awaits_a_verdict(world):
    effect = after_lookups_gave_up(world, REQUEST_LOST)
    assert refusal(world.step("op", effect, "cancel")) == (409, "too_late")
    ok(world.step("op", effect, "reconcile"))
    assert counts(world) == {"stopped": 1}
    ok(world.step("op", effect, "resolve", outcome="not_happened"))
    assert counts(world) == {}


def test_the_command_line_shows_the_same_sums(world, onceward):
    outage(world)
    groups = onceward("effects backlog --json").json
    assert_adds_up(picture(world), groups)
    assert {each["group"]: each["count"] for each in groups} == {
        "resolve": 7,
        "paused": 20,
        "refused": 3,
        "late": 2,
    }
    shown = onceward("effects backlog").out
    assert "billing: 30 effects, 90.30 USD, since 2031" in shown
    assert "Paused by op: " in shown
    assert "In all: 32 effects, 2.00 EUR, 90.30 USD" in shown
    [late] = re.findall("^  onceward (.* late)$", shown, re.M)
    assert len(onceward(f"{late} --json").json) == 2


def test_a_healthy_service_shows_nothing(world):
    world.configure(types={"credit": credit(evidence=READ_BACK)}, policy=[LARGE])
    waiting = world.admit("pending", 20_000)
    world.admit("staged", after={"first": waiting["id"]})
    world.admit("later", not_before=(world.clock.now + timedelta(hours=2)).isoformat())
    world.clock.advance("10m")
    world.admit("accepted")
    world.record(world.perform(*world.claim()))
    assert counts(world) == {}
    world.admit("in-flight")
    world.claim()
    world.admit("just-queued")
    assert counts(world) == {}


def test_an_effect_is_late_from_when_it_could_go_and_a_note_does_not_hide_that(world):
    world.configure(policy=[LARGE])
    effect = world.admit(amount=20_000)
    world.clock.advance("1h")
    ok(world.step("lead", effect, "approve"))
    approved_at = world.clock.now
    assert counts(world) == {}
    world.clock.advance("61s")
    ok(world.step("op", effect, "note", reason="Looking."))
    ok(world.step("op", effect, "assign", owner="me"))
    [row] = rows(world)
    assert (row["situation"], datetime.fromisoformat(row["since"])) == ("late", approved_at)
    world.work()
    assert counts(world) == {}


def test_an_attempt_that_a_dead_dispatcher_left_is_in_doubt(world):
    world.admit()
    world.claim()
    world.clock.advance("5m")
    assert counts(world) == {"in_doubt": 1}


def test_a_pause_holds_only_what_it_covers_and_what_expires_under_it_stays(world):
    world.configure(types={"credit": credit(), "gift": credit()})
    paused = pause(world, type="cred*")
    world.admit("soon", expires_in="30m"), world.admit("tomorrow")
    world.admit("later", not_before=(world.clock.now + timedelta(hours=2)).isoformat())
    world.admit("free", type="gift")
    [row] = rows(world)
    assert (row["situation"], row["count"], row["expiring"]) == ("paused", 2, 1)
    assert datetime.fromisoformat(row["expires_at"]) == world.clock.now + timedelta(minutes=30)
    world.work("1h")
    assert counts(world) == {"paused": 1, "expired": 1}
    resume(world, paused)
    world.work()
    assert counts(world) == {"expired": 1}


def test_what_waits_for_a_pace_is_not_late(world):
    paused = pause(world, provider="billing")
    queued(world, named("c", 5))
    world.clock.advance("10m")
    ok(world.call("op", "POST", f"/v1/pauses/{paused['id']}/pace", {"first": 1, "per_second": 1}))
    assert counts(world) == {"paced": 5}
    world.work("1m")
    assert counts(world) == {}


ONCE = {"max_attempts": 1}
BREAKER = {"breaker": {"failures": 1, "cooldown": "1h"}}
CASES = {
    "safe_to_resend": (recovering(idempotency=KEY, **ONCE), ANSWER_LOST, STEADY),
    "needs_verdict": (credit(), ANSWER_LOST, STEADY),
    "undelivered": (recovering(**ONCE), declined(429), STEADY),
    "in_doubt": (recovering(idempotency=KEY, backoff=SLOWLY), ANSWER_LOST, STEADY),
    "retrying": (recovering(backoff=SLOWLY), declined(429), STEADY),
    "told_to_wait": (credit(), declined(429, retry_after="600"), STEADY),
    "breaker_open": (credit(), declined(429), BREAKER),
    "refused": (credit(), declined(400), STEADY),
    "needs_confirmation": (credit(evidence={"kind": "human"}), Reply(), STEADY),
    "awaiting_evidence": (credit(evidence=READ_BACK), Reply(), STEADY),
}


@pytest.mark.parametrize("situation", CASES)
def test_each_way_that_a_call_can_end_has_its_row(world, situation):
    kind, reply, billing = CASES[situation]
    world.provider.status["ada"] = "processing"
    sent(world, kind, reply, billing=billing)
    assert counts(world) == {situation: 1}


def test_a_lookup_or_a_precondition_that_cannot_answer_has_its_row(world):
    types = {
        "credit": recovering(lookup=LOOKUP | {"within": "1s"}),
        "checked": credit(precondition=PRECONDITION | {"require": "object.no_such_member"}),
    }
    world.configure(types=types, billing=STEADY)
    world.provider.lookup_status = 503
    in_doubt(world, ["ada"])
    world.admit("bo", type="checked")
    world.work("10m")
    assert counts(world) == {"needs_lookup": 1, "unchecked": 1}


def test_a_budget_with_no_room_has_its_row(world):
    world.configure(budgets=[BUDGET | {"limit": 200}])
    world.admit("ada"), world.admit("bo")
    world.configure(budgets=[BUDGET])
    world.work("1m")
    assert counts(world) == {"over_budget": 1}


def test_a_missing_worker_has_its_row(world):
    world.configure(**sections())
    world.admit()
    assert counts(world) == {"unavailable": 1}


def test_evidence_against_a_verdict_has_its_row(world):
    effect = world.admit()
    late = world.perform(*world.claim())
    world.work("2m")
    ok(world.step("op", effect, "resolve", outcome="not_happened"))
    world.record(late)
    assert counts(world) == {"disputed": 1}


def test_a_redelivery_in_doubt_shows_while_it_waits_for_approval(world):
    world.configure(policy=[LARGE])
    world.provider.script("ada", ANSWER_LOST)
    ok(world.step("lead", effect := world.admit(amount=20_000), "approve"))
    world.work()
    ok(world.step("op", effect, "redeliver", accept_duplicate=True))
    assert counts(world) == {"needs_approval": 1}


def test_what_a_person_closed_has_been_seen(world):
    world.configure(types={"credit": credit(evidence={"kind": "human"})}, policy=[LARGE])
    [doubted] = in_doubt(world, ["doubted"])
    [denied] = in_doubt(world, ["denied"], Reply())
    world.clock.advance("10m")
    ok(world.step("op", doubted, "resolve", outcome="not_happened"))
    ok(world.step("lead", denied, "confirm", outcome="not_happened"))
    ok(world.step("lead", rejected := world.admit("rejected", 20_000), "reject"))
    ok(world.step("op", world.admit("cancelled"), "cancel"))
    assert counts(world) == {}
    for effect in (doubted, denied, rejected):
        assert refusal(world.step("op", effect, "acknowledge", reason="Seen."))[1] == "wrong_state"


def closed_undone(world):
    world.configure(billing=STEADY)
    [failed] = in_doubt(world, ["failed"], declined(400))
    expired, rejected = world.admit("expired", expires_in="1m"), world.admit("rejected", 777)
    world.configure(policy=[{"name": "no", "when": "params.amount == 777", "deny": "No."}])
    world.clock.advance("2m")
    drain(world)
    assert counts(world) == {"refused": 1, "expired": 1, "rejected": 1}
    return failed, expired, rejected


def test_what_closed_undone_is_assigned_noted_and_acknowledged(world, onceward):
    effects = closed_undone(world)
    for effect in effects:
        onceward(f"effects assign {effect['id']} --owner finance --reason 'Their account.'")
        onceward(f"effects note {effect['id']} --reason 'Asked the bank.'")
    assert picture(world, owner="finance")["count"] == 3
    for effect in effects:
        for _ in range(2):
            onceward(f"effects acknowledge {effect['id']} --reason 'Paid by hand.'")
        assert [
            (each["kind"], each["actor"], each["data"].get("remark"), each["data"]["reason"])
            for each in world.events(effect)[-3:]
        ] == [
            ("assigned", "op", None, "Their account."),
            ("assigned", "op", "note", "Asked the bank."),
            ("assigned", "op", "acknowledge", "Paid by hand."),
        ]
        now = world.get(effect)
        assert (now["acknowledged"]["by"], now["more_actions"]) == ("op", ["note"])
        assert not {"note", "acknowledge"} & set(now["next_actions"])
    assert counts(world) == {}
    assert "acknowledged by op" in onceward(f"effects show {effects[0]['id']}").out
    onceward("audit verify")


def test_a_redelivery_that_fails_again_is_unseen_again(world):
    [effect] = in_doubt(world, ["ada"], declined(400))
    ok(world.step("op", effect, "acknowledge", reason="Seen."))
    world.provider.script("ada", declined(400))
    assert ok(world.step("op", effect, "redeliver"))["acknowledged"] is None
    world.work()
    assert counts(world) == {"refused": 1}


def test_an_open_effect_cannot_be_acknowledged(world):
    [effect] = in_doubt(world, ["ada"])
    assert refusal(world.step("op", effect, "acknowledge", reason="Seen.")) == (409, "wrong_state")
    assert counts(world) == {"needs_verdict": 1}


def test_a_caller_counts_only_what_it_may_see(world):
    world.enrol("other", "agent")
    world.enrol("narrow", "operator", scopes=["credit:customer/b*"])
    pause(world)
    world.admit("ada"), world.admit("bo"), world.admit("bea", who="other")
    assert counts(world) == {"paused": 3}
    assert counts(world, "agent") == counts(world, "narrow") == {"paused": 2}
    assert counts(world, "other") == {"paused": 1}


def test_a_misspelt_name_is_refused_when_strict(world):
    for name, typed in {"provider": "biling", "owner": "biling-oncall"}.items():
        answer = world.call("op", "GET", "/v1/backlog", params={name: typed, "strict": True})
        assert answer.status_code == 422 and "did you mean billing" in answer.text


def test_every_situation_has_words():
    assert list(GUIDANCE) == list(Situation)


def test_the_printed_commands_clear_what_closed_undone(world, onceward):
    closed_undone(world)
    for command in re.findall("^  onceward (.*)", onceward("effects backlog").out, re.M):
        onceward(f"{command} --yes")
    assert counts(world) == {}
