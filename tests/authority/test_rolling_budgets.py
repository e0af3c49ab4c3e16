"""A rolling window lets no more than its limit through, and a refusal says when there is room."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from onceward import Problem
from onceward.catalog.spec.config import BudgetSpec
from onceward.contract.open_enum import parse_answer
from onceward.demo.provider import Reply
from onceward.domain.limits import windows
from onceward.domain.limits.budgets import Line
from onceward.ledger.admin import erasure
from onceward.ledger.core.use_case import reads, writes
from onceward.store.queries.limits import budgets as lines
from tests.audit.support import faults, tables_with
from tests.authority.support import budget, figures, many, race_proposals
from tests.support.world import ok

MONTHLY = budget(1000, "30d")
EACH = budget(1000, "30d", per="${params.customer}")
NEVER = {"at": None, "depends_on_holds": False}


def spend(world, amount, customer="ada", **more):
    effect = world.admit(customer, amount, key=f"{customer}{amount}", **more)
    world.work()
    return effect


def refused(world, amount, customer="ada"):
    return ok(world.propose(customer, amount, key="refused"), 409)


def go_to(world, moment):
    world.clock.now = datetime.fromisoformat(moment)


def stored_lines(world):
    return world.ledger.run(reads(lambda uow: lines.every_total(uow.tx)))


@pytest.mark.parametrize("minutes", [15, 17, 60, 24 * 60, 7 * 24 * 60, 365 * 24 * 60])
def test_a_charge_counts_for_the_whole_window_and_at_most_a_120th_longer(minutes):
    length = timedelta(minutes=minutes)
    rolling = type("Rolling", (SimpleNamespace,), {"__hash__": object.__hash__})(window=length)
    for step in range(200):
        spent = datetime(2031, 3, 4, tzinfo=UTC) + length * step / 997
        period = windows.period_of(rolling, spent)
        until = windows.counts_until(rolling, period)
        assert length < until - spent <= length * 121 / 120
        just_before = until - timedelta(microseconds=1)
        assert windows.counts(rolling, period, just_before)
        assert period in windows.present_periods(rolling, just_before)
        assert not windows.counts(rolling, period, until)


def test_spending_leaves_the_window_bit_by_bit_at_the_times_that_refusals_name(world):
    world.configure(budgets=[EACH])
    spend(world, 600)
    world.clock.advance("10d")
    spend(world, 400)
    spend(world, 1000, "bob")
    small, large = refused(world, 600), refused(world, 601)
    assert small["room"] == {"at": "2031-04-03T18:00:00Z", "depends_on_holds": False}
    assert large["room"]["at"] == "2031-04-13T18:00:00Z"
    assert small["detail"] == (
        "It needs 6.00 USD, and the budget credits for ada has 0.00 USD left of 10.00 USD in any "
        "30d (0.00 USD held, 10.00 USD spent). There will be room at 2031-04-03T18:00:00Z."
    )
    go_to(world, "2031-04-03T17:59:59Z")
    assert refused(world, 1)["room"] == small["room"]
    go_to(world, small["room"]["at"])
    assert figures(world, per="ada") == (0, 400, 600)
    world.admit("ada", 600, key="fits")
    assert faults(world) == []


def test_the_sdk_reads_a_rolling_window(world):
    world.configure(budgets=[MONTHLY])
    shown = parse_answer(Problem, world.propose(amount=1001).text).budget
    assert (shown.window, shown.is_rolling, shown.resets_at) == ("30d", True, None)


def test_a_changed_verdict_gives_back_only_what_still_counts(world, provider):
    world.configure(budgets=[MONTHLY])
    provider.script("ada", Reply(drop=True))
    provider.script("bob", Reply(drop=True))
    old = spend(world, 600)
    world.clock.advance("20d")
    recent = spend(world, 300, "bob")
    world.clock.advance("11d")
    world.ledger.run(erasure.forget_idle_shares)
    ok(world.step("op", old, "resolve", outcome="not_happened"))
    assert figures(world) == (0, 300, 700)
    ok(world.step("op", recent, "resolve", outcome="not_happened"))
    assert figures(world) == (0, 0, 1000)
    ok(world.step("op", old, "redeliver"))
    world.work()
    assert (figures(world), faults(world)) == ((0, 600, 400), [])


def test_a_batch_counts_its_own_members_when_they_are_sent(world, provider):
    world.configure(budgets=[MONTHLY])
    ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": many(5, 200)}))
    world.configure(budgets=[budget(500, "30d")])
    world.work()
    assert (len(provider.credits), figures(world)) == (2, (600, 400, 0))
    waits = [each["waiting"] for each in world.items("/v1/effects", state="authorized")]
    assert [(w["reason"], w["until"]) for w in waits] == [("budget", "2031-04-03T18:00:00Z")] * 3


def test_a_waiting_effect_goes_when_it_said_it_would_and_then_the_next_says_when(world, provider):
    world.configure(budgets=[budget(1000, "2h")])
    for customer in ("ada", "bob", "cy"):
        world.admit(customer, 300)
    world.configure(budgets=[budget(300, "2h")])
    world.work(over="7259s")
    assert len(provider.credits) == 1
    world.work(over="1s")
    [last] = world.items("/v1/effects", state="authorized")
    assert (len(provider.credits), last["waiting"]["until"]) == (2, "2031-03-04T16:02:00Z")
    assert "2031-03-04T16:02:00Z" in last["waiting"]["message"]


def test_two_nodes_never_pass_the_limit(nodes, provider):
    world = nodes[0]
    world.configure(budgets=[MONTHLY])
    spend(world, 300)
    world.clock.advance("29d")
    answers = race_proposals(nodes, many(30, 100))
    assert Counter(answer.status_code for answer in answers) == {201: 7, 409: 23}
    world.work()
    assert figures(world) == (0, 1000, 0)


@pytest.mark.parametrize(("window", "spent"), [("7d", 2), ("30d", 3), ("day", 0), ("720h", 3)])
def test_another_window_counts_what_was_spent_before(world, window, spent):
    world.configure(budgets=[budget(1000, "1h")])
    for amount, wait in ((4, "20d"), (1, "10d"), (2, "2d")):
        spend(world, amount)
        world.clock.advance(wait)
    world.configure(budgets=[budget(1000, window)])
    assert (figures(world)[1], faults(world)) == (spent, [])


def test_an_erased_effect_counts_until_it_leaves_the_window_and_then_its_name_goes(world):
    world.configure(budgets=[EACH])
    spend(world, 900, "lovelace", subject="her", reason="Asked.")
    world.clock.advance("3d")
    request = {"subject": "her", "reason": "Request 1"}
    assert ok(world.call("admin", "POST", "/v1/erasures", request))["budgets"] == ["credits"]
    world.configure(budgets=[EACH | {"name": "renamed"}])
    world.ledger.run(erasure.forget_idle_shares)
    assert refused(world, 101, "lovelace")["room"]["at"] == "2031-04-03T18:00:00Z"
    assert faults(world) == []
    world.clock.advance("28d")
    world.ledger.run(erasure.forget_idle_shares)
    assert not stored_lines(world)
    assert "onceward_budget_lines" not in tables_with(world, "lovelace")


def test_an_audit_notices_a_wrong_total_in_an_earlier_slice(world):
    world.configure(budgets=[MONTHLY])
    spend(world, 600)
    world.clock.advance("29d")
    [line] = +stored_lines(world)
    world.ledger.run(writes(lambda uow: lines.add(uow.tx, Counter({line: -1}))))
    [fault] = faults(world)
    assert "spent is 1 less" in str(fault)


def test_totals_past_64_bits_refuse_and_do_not_fail(world):
    world.configure(budgets=[MONTHLY])
    spend(world, 1)
    [line] = +stored_lines(world)
    huge = Counter({Line(*line[:2], f"2031-03-0{day}T00:00:00Z"): 2**63 - 1 for day in (1, 2)})
    world.ledger.run(writes(lambda uow: lines.add(uow.tx, huge)))
    assert refused(world, 1)["budget"]["spent"] == 2**64 - 1


def test_room_is_when_every_budget_has_it(world):
    world.configure(budgets=[budget(1000, name="daily"), budget(1500, "7d")])
    spend(world, 1000)
    assert refused(world, 500)["room"]["at"] == "2031-03-05T00:00:00Z"
    problem = refused(world, 501)
    assert (problem["budget"]["name"], problem["room"]["at"][:10]) == ("daily", "2031-03-11")


@pytest.mark.parametrize(("window", "amount"), [("30d", 1001), ("day", 1001), ("total", 401)])
def test_a_refusal_says_that_there_will_never_be_room(world, window, amount):
    world.configure(budgets=[budget(1000, window)])
    spend(world, 600)
    world.admit("bob", 1)
    problem = refused(world, amount)
    assert problem["room"] == NEVER
    assert "never make room" in problem["detail"]


def test_a_refusal_says_what_depends_on_holds(world):
    world.configure(budgets=[MONTHLY])
    spend(world, 300)
    world.admit("bob", 600)
    leaves = "2031-04-03T18:00:00Z"
    assert refused(world, 400)["room"] == {"at": leaves, "depends_on_holds": True}
    assert refused(world, 401)["room"] == {"at": None, "depends_on_holds": True}
    assert refused(world, 401)["detail"].endswith("depends on the effects that hold charges.")
    assert refused(world, 701)["detail"].endswith(f"It will not be before {leaves}.")


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"window": "1m"}, "m is minutes"),
        ({"window": "week"}, "or a duration such as 30d"),
        ({"window": 30}, "or a duration such as 30d"),
        ({"timezone": "Asia/Tokyo"}, "remove timezone"),
    ],
)
def test_a_mistaken_window_is_refused(keys, fix):
    with pytest.raises(ValueError, match=fix):
        BudgetSpec.model_validate(MONTHLY | keys)
