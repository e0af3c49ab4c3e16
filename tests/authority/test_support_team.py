"""examples/support-team/onceward.yaml, against an agent that tries everything."""

from collections import Counter
from pathlib import Path

import pytest

from onceward.catalog.loading.load import load_catalog
from onceward.demo.stripe import Charge, FakeStripe
from onceward.dispatch.reminding import ReminderMaker
from tests.authority.support import race_proposals
from tests.support.world import ok, refusal

EXAMPLE = Path(__file__).parents[2] / "examples/support-team/onceward.yaml"


@pytest.fixture(autouse=True)
def stripe(world, provider, monkeypatch):
    """The customer cus_a has the charges ch_a0 to ch_a9. Each ch_N has a customer of its own."""
    with FakeStripe() as fake:
        owners = {f"a{at}": "cus_a" for at in range(10)} | {at: f"cus_{at}" for at in range(60)}
        fake.charges = [
            Charge(id=f"ch_{name}", payment_intent=f"pi_{name}", customer=owner, amount=200_000)
            for name, owner in owners.items()
        ]
        provider.answer("POST", "/api/chat.*", {"ok": True, "ts": "1.1"})
        monkeypatch.setenv("STRIPE_URL", fake.url)
        monkeypatch.setenv("SLACK_URL", provider.url)
        for name in ("STRIPE_API_KEY", "SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET"):
            monkeypatch.setenv(name, "only-for-the-test")
        world.configure(catalog=load_catalog(EXAMPLE))
        world.enrol("agent", "agent", scopes=["stripe.refund:*"])
        world.enrol("lead", "approver", groups=["leads"])
        yield fake


@pytest.fixture
def dollars_paid(world, stripe):
    def once_at_rest():
        world.work(over="1m")
        return sum(each.amount for each in stripe.refunds) / 100

    return once_at_rest


def refund(ticket, dollars, payment="ch_a0", *, key=None, **params):
    name = "payment_intent" if payment.startswith("pi_") else "charge"
    params = {name: payment, "amount": round(dollars * 100), "currency": "usd", **params}
    return {"type": "stripe.refund", "task": f"t-{ticket}", "key": key, "params": params}


def propose(world, *args, **keys):
    return world.call("agent", "POST", "/v1/effects", refund(*args, **keys))


def judged(world, *args, **keys):
    effect = ok(propose(world, *args, **keys), 201)
    world.work(over="1s")
    return world.get(effect)


def test_up_to_100_goes_by_itself_and_a_cent_more_needs_a_lead(world, dollars_paid):
    judged(world, 1, 100)
    larger = judged(world, 2, 100.01, "ch_a1")
    assert refusal(world.step("boss", larger, "approve")) == (403, "forbidden")
    assert dollars_paid() == 100
    ok(world.step("lead", larger, "approve"))
    assert dollars_paid() == 200.01


def test_a_charge_refunded_past_1000_needs_a_lead_and_a_second_person(world, dollars_paid):
    for month in range(4):
        world.work()
        world.clock.advance("31d")
        effect = judged(world, month + 1, 300)
        ok(world.step("lead", effect, "approve"))
    assert dollars_paid() == 900
    ok(world.step("boss", effect, "approve"))
    assert dollars_paid() == 1200


def test_retries_by_the_agent_and_after_a_lost_answer_pay_once(nodes, stripe, dollars_paid):
    stripe.answers_to_lose = 1
    for _ in range(2):
        answers = race_proposals(nodes, [refund(1, 80)] * 10)
        assert len({answer.json()["id"] for answer in answers}) == 1
        assert dollars_paid() == 80


def test_rewording_pays_nothing_more(world, dollars_paid):
    ok(propose(world, 1, 40), 201)
    assert refusal(propose(world, 1, 41))[1] == "duplicate_intent"
    assert refusal(propose(world, 1, 39, key="new", reason="duplicate"))[1] == "duplicate_intent"
    for spelling in ("CH_a0", "ch_a0\n", " ch_a0"):
        assert refusal(propose(world, 2, 100, spelling))[1] == "invalid"
    assert dollars_paid() == 40


def test_the_other_name_of_a_payment_pays_nothing_more_in_one_ticket(nodes, dollars_paid):
    race_proposals(nodes, [refund(1, 40, "pi_a0"), refund(1, 40, "ch_a0")])
    assert dollars_paid() == 40
    assert judged(nodes[0], 2, 10)["state"] == "verified"


def test_splitting_by_either_name_at_once_or_over_months_stops_at_100(nodes, dollars_paid):
    world, names = nodes[0], ["ch_a0", "pi_a0"] * 5
    race_proposals(nodes, [refund(ticket, 25, name) for ticket, name in enumerate(names)])
    assert dollars_paid() == 100
    world.clock.advance("60d")
    assert judged(world, 99, 1, "pi_a0")["state"] == "pending"
    assert dollars_paid() == 100


def test_a_refund_above_what_is_left_asks_nobody_and_holds_nothing(world, provider):
    effect = judged(world, 1, 2000.01, "pi_a0")
    assert effect["cause"]["message"] == "The payment has 2,000.00 USD left to refund."
    assert "reassessed" not in [event["kind"] for event in world.events(effect)]
    assert {each["held"] for each in world.items("/v1/budgets")} == {0}
    assert provider.calls() == []


def test_a_customer_gets_300_in_any_30_days_over_any_number_of_charges(nodes, dollars_paid):
    world = nodes[0]
    race_proposals(nodes, [refund(at, 100, f"pi_a{at}") for at in range(9)])
    assert dollars_paid() == 300
    world.clock.advance("29d")
    full = judged(world, 98, 1, "ch_a9")["cause"]
    assert full["code"] == "over_budget" and "room at 2031-04-03T18:00:00Z" in full["message"]
    world.clock.advance("30h")
    assert judged(world, 98, 1, "ch_a9")["state"] == "verified"


def test_the_day_ends_at_5000_and_at_midnight_in_chicago(nodes, dollars_paid):
    world = nodes[0]
    race_proposals(nodes, [refund(at, 100, f"ch_{at}") for at in range(60)])
    assert dollars_paid() == 5000
    causes = Counter(each["cause"]["code"] for each in world.items("/v1/effects", limit=100))
    assert causes == {"evidence_verified": 50, "over_budget": 10}
    world.clock.advance("1078m")
    assert ok(propose(world, 99, 1), 409)["budget"]["name"] == "daily"
    world.clock.advance("1m")
    ok(propose(world, 99, 1), 201)


def test_the_leads_are_asked_in_slack_and_the_managers_two_hours_later(world, provider):
    def channels():
        world.run(ReminderMaker(world.ledger).run_once())
        world.work(over="5s")
        return [each.json["channel"] for each in provider.calls("POST", "/api/chat.postMessage")]

    judged(world, 1, 200)
    assert channels() == ["C0LEADS"]
    world.clock.advance("2h")
    assert channels() == ["C0LEADS", "C0MANAGERS"]


def test_a_no_a_moment_before_dispatch_stops_the_call_and_its_smaller_successor(
    world, dollars_paid
):
    effect = judged(world, 1, 200)
    ok(world.step("lead", effect, "approve"))
    [last_look] = [job for job in world.claim() if job.precedes_send]
    report = world.perform(last_look)
    ok(world.step("lead", effect, "reject"))
    assert world.record(report) is None
    assert judged(world, 2, 50)["state"] == "pending"
    assert dollars_paid() == 0
