"""A budget is never passed, and its figures are the sum of its effects."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from onceward.contract.vocabulary import Window
from onceward.demo.provider import Reply
from onceward.domain.limits.windows import window_of
from tests.authority.support import budget, figures, many, race_proposals
from tests.support.configs import LARGE, credit
from tests.support.world import ok, refusal

OVER = (409, "over_budget")
PER_CUSTOMER = budget(1000, per="${params.customer}")


def test_a_charge_is_held_on_admission_and_spent_by_the_first_attempt(world):
    world.configure(budgets=[budget(1000)])
    world.admit(amount=600)
    assert figures(world) == (600, 0, 400)
    world.work()
    assert figures(world) == (0, 600, 400)
    world.admit("bob", 400)
    assert refusal(world.propose("cy", 1)) == OVER


def test_a_refusal_shows_the_figures_and_does_not_use_up_its_key(world):
    world.configure(budgets=[budget(1000, timezone="Asia/Tokyo")])
    world.admit("bob", 300)
    world.work()
    held = world.admit("cy", 200)
    problem = ok(world.propose(amount=501), 409)
    assert problem["budget"] == world.items("/v1/budgets")[0]
    assert "5.00 USD left of 10.00 USD (2.00 USD held, 3.00 USD spent)" in problem["detail"]
    assert problem["budget"]["resets_at"] == "2031-03-04T15:00:00Z"
    ok(world.step("agent", held, "cancel"))
    world.admit(amount=501)


def test_only_closing_as_not_happened_gives_a_charge_back(world, provider):
    world.configure(budgets=[budget(100_000, "total")], policy=[LARGE])
    provider.script("refused", Reply(apply=False, status=400))
    provider.script("lost", Reply(drop=True))
    ok(world.step("lead", world.admit("rejected", 20_000), "reject"))
    world.admit("expired", 20_000, expires_in="1m")
    world.admit("refused", 10)
    lost = world.admit("lost", 7)
    world.work(over="5m")
    assert figures(world)[:2] == (0, 7)
    ok(world.step("op", lost, "resolve", outcome="unknown"))
    assert figures(world)[:2] == (0, 7)
    ok(world.step("op", lost, "resolve", outcome="not_happened"))
    assert figures(world)[:2] == (0, 0)


def test_retries_are_charged_once_and_an_accepted_duplicate_twice(world, provider):
    world.configure(budgets=[budget(250)])
    provider.script("ada", Reply(apply=False, status=429), Reply(drop=True), Reply(drop=True))
    effect = world.admit()
    world.work(over="1m")
    assert figures(world) == (0, 100, 150)
    ok(world.step("op", effect, "redeliver", accept_duplicate=True))
    world.work()
    assert figures(world) == (0, 200, 50)
    assert refusal(world.step("op", effect, "redeliver", accept_duplicate=True)) == OVER


def test_a_corrected_verdict_takes_back_both_charges_of_an_accepted_duplicate(world, provider):
    world.configure(budgets=[budget(250)])
    provider.script("ada", Reply(drop=True), Reply(drop=True))
    effect = world.admit()
    world.work()
    ok(world.step("op", effect, "redeliver", accept_duplicate=True))
    world.work(over="5m")
    ok(world.step("op", effect, "resolve", outcome="not_happened"))
    assert figures(world) == (0, 0, 250)
    ok(world.step("op", effect, "resolve", outcome="happened"))
    assert figures(world) == (0, 200, 50)


def test_a_hold_outlives_the_window_and_is_spent_in_the_next(world, provider):
    world.configure(budgets=[budget(1000)])
    provider.script("bob", Reply(drop=True))
    yesterdays = world.admit("bob", 300)
    world.admit(amount=700, not_before="2031-03-05T01:00:00Z")
    world.work(over="12h")
    assert figures(world) == (700, 0, 300)
    world.work(over="1h")
    ok(world.step("op", yesterdays, "resolve", outcome="not_happened"))
    assert figures(world) == (0, 700, 300)


def test_a_day_follows_the_local_calendar_across_daylight_saving(world):
    world.configure(budgets=[budget(100, timezone="America/New_York")])
    world.clock.now = datetime(2031, 3, 9, 5, tzinfo=UTC)  # A day of 23 hours begins.
    world.admit()
    world.work(over="1379m")
    assert ok(world.propose("bob"), 409)["budget"]["resets_at"] == "2031-03-10T04:00:00Z"
    world.clock.advance("1m")
    world.admit("bob")


@pytest.mark.parametrize("window", [Window.HOUR, Window.DAY, Window.MONTH])
@pytest.mark.parametrize(
    "zone",
    ["Europe/Paris", "Asia/Kathmandu", "America/Havana", "America/Santiago", "Australia/LHI"],
)
def test_every_moment_lies_in_its_window_and_the_next_begins_at_the_reset(zone, window):
    limited = SimpleNamespace(window=window, zone=ZoneInfo(zone))
    for step in range(255 * 48):
        moment = datetime(2031, 2, 25, 0, 10, tzinfo=UTC) + step * timedelta(minutes=30)
        start, end = window_of(limited, moment)
        assert start <= moment < end
        assert window_of(limited, end)[0] > start


def test_first_requests_of_a_new_day_through_two_nodes_never_pass_the_limit(nodes, provider):
    world = nodes[0]
    world.configure(budgets=[budget(1000), {**PER_CUSTOMER, "name": "each", "limit": 300}])
    world.clock.advance("12h")
    proposals = many(20, 100) + [{**each, "key": f"{each['key']}!"} for each in many(20, 100, "c1")]
    answers = race_proposals(nodes, proposals[::-1])
    assert Counter(answer.status_code for answer in answers) == {201: 10, 409: 30}
    world.work()
    assert len(provider.credits) == 10
    assert provider.applied("c1") <= 3
    assert figures(world, name="credits") == (0, 1000, 0)


def test_a_batch_counts_its_own_members(world):
    world.configure(budgets=[budget(250)])
    items = ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": many(3, 100)}))["items"]
    assert [item.get("code") for item in items] == [None, None, "over_budget"]


def test_per_gives_each_value_its_own_budget_and_an_amendment_moves_the_hold(world):
    world.configure(budgets=[PER_CUSTOMER])
    effect = world.admit("ada", 1000)
    world.admit("bob", 600)
    assert ok(world.propose("ada", 1, key="more"), 409)["budget"]["per"] == "ada"
    to_bob = {"customer": "bob", "amount": 401}
    assert refusal(world.step("lead", effect, "amend", params=to_bob)) == OVER
    ok(world.step("lead", effect, "amend", params={**to_bob, "amount": 400}))
    assert (figures(world, per="ada"), figures(world, per="bob")) == ((0, 0, 1000), (1000, 0, 0))


def test_shares_are_listed_only_to_those_who_may_see_all_of_their_effects(world):
    world.configure(budgets=[PER_CUSTOMER])
    world.admit("ada")
    world.enrol("wide", "approver", scopes=["credit:*"])
    world.enrol("narrow", "approver", scopes=["credit:customer/bob"])
    world.enrol("elsewhere", "approver", scopes=["mail:*"])
    shares = {
        who: [each["per"] for each in world.items("/v1/budgets", who)]
        for who in ("wide", "narrow", "agent", "elsewhere")
    }
    assert shares == {"wide": ["ada"], "narrow": [""], "agent": [""], "elsewhere": []}


def test_count_counts_effects_with_or_without_a_charge(world):
    types = {"credit": credit(), "free": credit(charge=None)}
    world.configure(types=types, budgets=[budget(2, "hour", unit="count")])
    world.admit("ada")
    world.admit("bob", type="free")
    assert ok(world.propose("cy"), 409)["budget"]["unit"] == "count"
    world.work(over="1h")
    world.admit("cy")


def test_no_choice_of_unit_or_sign_gets_round_a_budget(world):
    params = {"properties": {"customer": {"type": "string"}, "amount": {"type": "integer"}}}
    charge = {"amount": "${params.amount}", "unit": "${params.customer}"}
    request = {"path": "/customers/${params.customer}/credits", "json": {}}
    kind = credit(params=params, charge=charge, request=request)
    world.configure(types={"credit": kind}, budgets=[budget(100)])
    world.admit("USD")
    for unit in ("usd", "USD ", "EUR", "count"):
        assert refusal(world.propose(unit, 1)) == OVER
    assert refusal(world.propose("usd", -100)) == (422, "invalid")


def test_a_first_attempt_waits_for_room_under_a_lowered_limit(world, provider):
    world.configure(budgets=[budget(1000)])
    effects = [world.admit(customer, 400) for customer in ("ada", "bob")]
    world.configure(budgets=[budget(500)])
    world.work(over="719m")
    assert sorted(world.status(each)[2] for each in effects)[0] == "awaiting_budget"
    assert (len(provider.credits), figures(world)) == (1, (400, 400, 0))
    world.work(over="1m")
    assert (len(provider.credits), figures(world)) == (2, (0, 400, 100))


def test_a_raised_limit_releases_a_waiting_effect_at_once(world, provider):
    world.admit()
    world.configure(budgets=[budget(0, "total")])
    world.work(over="1h")
    assert not provider.requests
    world.configure(budgets=[budget(100, "total")])
    world.work()
    assert provider.applied("ada") == 1


@pytest.mark.parametrize(
    ("later", "held", "spent"),
    [
        (budget(9000), 4, 2),
        (budget(9000, name="renamed"), 4, 2),
        (budget(9000, "month"), 4, 3),
        (budget(9000, timezone="America/Chicago"), 4, 3),
        (budget(9000, per="${effect.principal}"), 4, 2),
        (budget(9000, "total", unit="count"), 1, 2),
    ],
)
def test_a_new_configuration_counts_what_effects_already_hold_and_spent(world, later, held, spent):
    world.configure(budgets=[budget(1000)])
    world.admit("yesterday", 1)
    world.work(over="13h")
    world.configure()
    world.admit("today", 2)
    world.work()
    waiting = world.admit("waiting", 4)
    ok(world.step("agent", world.admit("cancelled", 8), "cancel"))
    world.configure(budgets=[later])
    assert figures(world)[:2] == (held, spent)
    ok(world.step("agent", waiting, "cancel"))
    assert figures(world)[:2] == (0, spent)
