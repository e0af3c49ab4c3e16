"""Rules and budgets whose `per` reads what the precondition found."""

import pytest

from onceward.catalog.faults import ConfigError
from onceward.demo.provider import Reply
from onceward.ledger.delivery.record import record
from tests.audit.support import erase, faults
from tests.authority.support import budget, figures, kinds, on_one_database, rules_of
from tests.support.configs import KEY, credit, proposal
from tests.support.world import ok, refusal

READS_OWNER = {
    "request": {"path": "/accounts/${params.customer}"},
    "require": "object.active",
    "facts": {"owner": "${object.owner}", "reads": "${object.reads}"},
}
OVER_100 = {
    "name": "over-100",
    "when": "recent.amount > 100",
    "per": "${facts.owner}",
    "window": "total",
    "approvals": 1,
}
PER_OWNER = budget(300, per="${facts.owner}")


@pytest.fixture
def owners(provider):
    """Who the provider says owns each account. An account that is not here cannot be read."""
    known = {"a1": "ada", "a2": "ada", "a3": "ada", "b1": "bob", "g1": None, "g2": None}

    def show(request):
        account, reads = request.path.rpartition("/")[2], len(provider.calls("GET"))
        if account not in known:
            return Reply(status=503)
        return {"owner": known[account], "active": known[account] != "closed", "reads": reads}

    provider.answer("GET", "/accounts/*", show)
    return known


@pytest.fixture
def limit(world, owners):
    def configure(*limits, type=(), **keys):
        world.configure(
            types={"credit": credit(**{"precondition": READS_OWNER, **dict(type)})},
            policy=[each for each in limits if "unit" not in each],
            budgets=[each for each in limits if "unit" in each],
            **keys,
        )

    return configure


def settle(world, *args, **keys):
    effect = world.admit(*args, **keys)
    world.work()
    return world.get(effect)


def read_once(world):
    [job] = world.claim()
    assert job.operation == "inspect"
    return world.record(world.perform(job))


def test_nothing_is_decided_or_held_until_the_facts_are_in(world, limit):
    limit(OVER_100, PER_OWNER, budget(1000, name="daily"))
    effect = world.admit("a1", 200)

    assert world.status(effect) == ("authorized", "not_happened", "awaiting_precondition")
    assert "the limits over-100 and credits" in effect["cause"]["message"]
    assert "may still need an approval" in effect["advice"]
    assert effect["waiting"]["reason"] == "precondition"
    assert refusal(world.step("lead", effect, "approve")) == (409, "wrong_state")
    assert figures(world, name="daily") == (0, 0, 1000)

    world.work()
    assert (world.status(effect)[0], rules_of(world.get(effect))) == ("pending", ["over-100"])
    assert figures(world, name="daily") == (200, 0, 800)
    assert figures(world, name="credits", per="ada") == (200, 0, 100)
    ok(world.step("lead", effect, "approve"))
    world.work()
    assert world.status(effect)[0] == "verified"
    assert figures(world, name="credits", per="ada") == (0, 200, 100)
    assert faults(world) == []


def test_recent_counts_by_the_fact_however_the_target_was_named(world, limit):
    limit(OVER_100)
    states = [settle(world, account, 60)["state"] for account in ("a1", "b1", "a2")]
    assert states == ["verified", "verified", "pending"]


def test_effects_are_ordered_by_when_their_group_became_known(world, limit, owners):
    limit(OVER_100)
    first = settle(world, "late", 60)
    assert settle(world, "a1", 60)["state"] == "verified"
    owners["late"] = "ada"
    world.work(over="5m")
    assert world.status(first)[0] == "pending"


def test_facts_that_are_recorded_together_count_one_another(world, limit):
    limit(OVER_100, PER_OWNER)
    effects = [world.admit("a1", 100, key=f"k{at}") for at in range(4)]
    world.ledger.run(record, [world.perform(job) for job in world.claim()])
    world.work()
    states = sorted(world.status(each)[0] for each in effects)
    assert states == ["pending", "pending", "rejected", "verified"]
    assert figures(world, per="ada") == (200, 100, 0)


def test_a_rules_window_counts_from_when_the_facts_were_read(world, limit):
    limit(OVER_100 | {"window": "1h"})
    settle(world, "a1", 60)
    world.clock.advance("61m")
    assert settle(world, "a2", 60)["state"] == "verified"
    assert settle(world, "a3", 60)["state"] == "pending"


def test_a_per_on_parameters_is_judged_at_admission(world):
    world.configure(policy=[OVER_100 | {"per": "${effect.subject}"}])
    proposals = [proposal(each, 60, subject="ada") for each in ("a1", "a2")]
    batch = ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": proposals}))
    assert [each["state"] for each in batch["items"]] == ["authorized", "pending"]
    assert world.admit("a3", 60, subject="ada")["state"] == "pending"
    assert world.admit("b1", 60, subject="bob")["state"] == "authorized"


def test_a_rule_on_facts_can_deny(world, limit):
    limit(OVER_100 | {"approvals": None, "deny": "Too much for one owner."})
    settle(world, "a1", 60)
    assert world.status(settle(world, "a2", 60)) == ("rejected", "not_happened", "policy_denied")


def test_over_a_budget_it_is_rejected_and_told_when_there_will_be_room(world, limit):
    limit(PER_OWNER)
    settle(world, "a1", 250)
    effect = settle(world, "a2", 51, key=None, task="ticket")

    assert world.status(effect) == ("rejected", "not_happened", "over_budget")
    assert "credits for ada" in effect["cause"]["message"]
    assert "2031-03-05T00:00:00Z" in effect["cause"]["message"]
    assert "once there is room" in effect["advice"]
    assert world.provider.applied("a2") == 0
    world.clock.advance("12h")
    assert settle(world, "a2", 51, key="again", task="ticket")["state"] == "verified"


def test_a_budget_that_needs_no_facts_still_refuses_at_admission(world, limit):
    limit(PER_OWNER, budget(100, name="daily"))
    assert refusal(world.propose("a1", 101)) == (409, "over_budget")
    both = [world.admit(account, 60) for account in ("a1", "b1")]
    world.work()
    assert sorted(world.status(each)[0] for each in both) == ["rejected", "verified"]


def test_a_precondition_that_fails_has_never_held_a_charge(world, limit, owners):
    limit(PER_OWNER)
    owners["a1"] = "closed"
    effect = settle(world, "a1", 900)
    assert world.status(effect) == ("rejected", "not_happened", "precondition_failed")
    assert figures(world) == (0, 0, 300)


def test_effects_whose_fact_is_null_count_together(world, limit):
    limit(OVER_100, PER_OWNER)
    assert settle(world, "g1", 100)["state"] == "verified"
    assert settle(world, "g2", 200)["state"] == "pending"
    full = settle(world, "g2", 1, key="third")
    assert "all such effects count together" in full["cause"]["message"]
    assert settle(world, "a1", 100)["state"] == "verified"
    assert faults(world) == []


def test_facts_that_cannot_be_read_make_it_wait_and_say_so(world, limit, owners):
    limit(PER_OWNER)
    effect = world.admit("down", 50)
    world.work(over="5m")

    waiting = world.get(effect)["waiting"]
    assert waiting["reason"] == "precondition"
    assert "503" in waiting["message"] and "limits cannot be judged" in waiting["message"]
    assert waiting["message"] in world.get(effect)["advice"]
    assert [each["id"] for each in world.items("/v1/effects", situation="unchecked")] == [
        effect["id"]
    ]
    owners["down"] = "ada"
    world.work(over="10m")
    assert world.status(effect)[0] == "verified"


def test_nobody_is_notified_until_it_is_judged(world, limit):
    told = {"type": "credit", "params": {"customer": "${effect.state}", "amount": 1}}
    limit(OVER_100, notify=[{"when": 'effect.state in ["pending", "authorized"]', **told}])
    world.admit("a1", 200)
    assert world.items("/v1/effects", principal="onceward") == []
    read_once(world)
    [notice] = world.items("/v1/effects", principal="onceward")
    assert notice["params"]["customer"] == "pending"


def test_facts_that_change_before_the_attempt_are_judged_again(world, limit, owners):
    limit(OVER_100, PER_OWNER)
    settle(world, "b1", 60)
    effect = world.admit("a1", 60)
    read_once(world)
    assert world.status(effect) == ("authorized", "not_happened", "permitted")

    owners["a1"] = "bob"
    assert read_once(world) is None
    assert world.status(effect)[0] == "pending"
    assert (figures(world, per="ada"), figures(world, per="bob")) == ((0, 0, 300), (60, 60, 180))
    assert settle(world, "a2", 100)["state"] == "verified"
    assert faults(world) == []


def test_a_retry_takes_its_spending_to_the_share_that_its_facts_now_name(world, limit, owners):
    limit(PER_OWNER)
    settle(world, "b1", 250)
    world.provider.script("a1", Reply(status=429, apply=False))
    effect = settle(world, "a1", 60)
    assert figures(world, per="ada") == (0, 60, 240)

    owners["a1"] = "bob"
    world.work(over="5m")
    assert world.status(effect) == ("rejected", "not_happened", "over_budget")
    assert (figures(world, per="ada"), figures(world, per="bob")) == ((0, 0, 300), (0, 250, 50))


def test_a_change_in_another_fact_judges_nothing_again(world, limit):
    limit(OVER_100)
    events = kinds(world, settle(world, "a1", 60))
    assert (events.count("inspected"), events.count("reassessed")) == (2, 1)


@on_one_database
def test_a_fact_that_differs_at_every_read_is_read_ever_less_often(world, limit):
    limit(budget(300, per="${facts.reads}"))
    effect = world.admit("a1", 60)
    world.work(over="10m")
    assert world.get(effect)["attempts"] == 0
    assert len(world.provider.calls("GET")) < 25


def test_an_amendment_is_judged_on_its_own_facts(world, limit):
    limit(OVER_100, PER_OWNER)
    effect = settle(world, "a1", 200)
    amended = ok(world.step("lead", effect, "amend", params={"customer": "b1", "amount": 150}))
    assert (amended["cause"]["code"], amended["facts"]) == ("awaiting_precondition", None)
    assert figures(world, per="ada") == (0, 0, 300)

    assert settle(world, "a2", 100)["state"] == "verified"
    assert rules_of(world.get(effect)) == ["over-100", "amended"]
    assert figures(world, per="bob") == (150, 0, 150)
    assert faults(world) == []


def test_an_amendment_that_the_last_facts_rule_out_is_refused_and_closes_nothing(world, limit):
    limit(OVER_100, PER_OWNER)
    effect = settle(world, "a1", 200)
    too_much = world.step("lead", effect, "amend", params={"customer": "a1", "amount": 301})
    assert refusal(too_much) == (409, "over_budget")
    assert (world.status(effect)[0], figures(world, per="ada")) == ("pending", (200, 0, 100))


def test_a_redelivery_reads_and_is_judged_afresh(world, limit):
    limit(OVER_100)
    world.provider.script("a1", Reply(status=400, apply=False))
    effect = settle(world, "a1", 60)
    assert (effect["state"], settle(world, "a2", 60)["state"]) == ("failed", "verified")
    assert ok(world.step("op", effect, "redeliver"))["cause"]["code"] == "awaiting_precondition"
    world.work()
    assert world.status(effect)[0] == "pending"


def test_a_resend_keeps_the_judgement_of_its_first_attempt(world, limit, owners):
    limit(OVER_100, PER_OWNER, type={"recovery": {"idempotency": KEY}})
    world.provider.script("a1", Reply(drop=True))
    effect = settle(world, "a1", 100)
    owners["a1"] = "closed"
    world.work(over="5m")
    assert (world.status(effect)[0], world.get(effect)["attempts"]) == ("verified", 2)
    assert figures(world, per="ada") == (0, 100, 200)


def test_the_facts_are_read_once_its_dependencies_are_verified(world, limit):
    limit(OVER_100)
    first = settle(world, "b1", 200)
    second = settle(world, "a1", 200, after={"first": first["id"]})
    assert (second["facts"], second["waiting"]["reason"]) == (None, "dependency")
    ok(world.step("lead", first, "approve"))
    world.work()
    assert world.status(second)[0] == "pending"


def test_groups_and_shares_outlive_erasure(world, limit):
    limit(OVER_100, PER_OWNER)
    settle(world, "a1", 100, subject="ada")
    assert erase(world, "ada")["effects"] == 1
    limit()
    limit(OVER_100 | {"name": "renamed"}, PER_OWNER | {"name": "renamed"})
    assert settle(world, "a2", 1)["state"] == "pending"
    assert figures(world, per="ada") == (1, 100, 199)
    assert faults(world) == []


def test_effects_from_before_the_limits_count_by_the_facts_that_they_have(world, limit):
    limit(type={"precondition": None})
    settle(world, "b1", 100)
    limit()
    settle(world, "a1", 100)
    limit(OVER_100, PER_OWNER)
    assert settle(world, "a2", 1)["state"] == "pending"
    assert settle(world, "b1", 100, key="again")["state"] == "pending"
    assert figures(world, per="ada") == (1, 100, 199)
    assert faults(world) == []


def test_an_unread_effect_from_before_the_limits_takes_no_vote_without_its_facts(world, limit):
    every = {"name": "every", "approvals": 1}
    limit(every)
    effect = world.admit("a1", 200)
    limit(every, OVER_100 | {"approvals": 2}, PER_OWNER)
    assert refusal(world.step("lead", effect, "approve")) == (409, "wrong_state")
    world.work()
    assert world.get(effect)["approval"]["required"] == 2
    assert faults(world) == []


def test_an_open_effect_whose_version_lacks_the_fact_goes_to_its_owner(world, limit):
    limit(type={"precondition": READS_OWNER | {"facts": {}}})
    effect = world.admit("a1", 200)
    limit(OVER_100)
    world.work()
    assert world.status(effect) == ("dead_letter", "not_happened", "facts_missing")
    assert world.get(effect)["next_step"] == "redeliver"
    ok(world.step("op", effect, "redeliver"))
    world.work()
    assert (world.status(effect)[0], world.provider.credits) == ("pending", [])


def test_removing_the_limits_leaves_no_waiting_effect_uncharged(world, limit):
    limit(PER_OWNER)
    effect = world.admit("a1", 200)
    limit(budget(100))
    world.work()
    assert world.status(effect) == ("rejected", "not_happened", "over_budget")


def test_a_dry_run_says_what_it_could_not_judge(world, limit):
    limit(OVER_100, PER_OWNER, budget(1000, name="daily"))
    decision = ok(world.call("agent", "POST", "/v1/effects/check", proposal("a1", 500)))
    assert decision["unjudged"] == ["over-100", "credits"]
    assert "may yet need approval or be rejected" in decision["explanation"]
    assert [each["name"] for each in decision["budgets"]] == ["daily"]
    assert world.provider.calls() == []


@on_one_database
@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        (OVER_100 | {"per": "${facts.ownr}"}, "has no fact ownr; did you mean facts.owner?"),
        (PER_OWNER | {"types": ["*"]}, "the type plain has no fact owner"),
        (PER_OWNER | {"per": "${size(facts)}"}, "name one fact"),
        (OVER_100 | {"when": "params.amount > 1"}, "use recent in when"),
        (OVER_100 | {"when": 'recent.count > 1 && facts.owner == "x"'}, "facts does not exist"),
        (OVER_100 | {"per": "owner"}, "write a template"),
    ],
)
def test_a_per_that_could_not_work_is_refused(world, entry, fault):
    types = {"credit": credit(precondition=READS_OWNER), "plain": credit()}
    section = "budgets" if "unit" in entry else "policy"
    with pytest.raises(ConfigError) as refused:
        world.configure(types=types, **{section: [{"types": ["credit"], **entry}]})
    assert fault in str(refused.value)
