"""A raise lifts one limit for a while, and only an admin who cannot spend it makes one."""

import pytest

from onceward.ledger.admin import erasure
from tests.audit.support import faults, tables_with
from tests.authority.support import budget, chained, change, figures, race
from tests.support.world import ok, refusal

EACH = budget(1000, "30d", per="${params.customer}")
OVER = (409, "over_budget")
TERMS = {"budget": "credits", "limit": 2000, "until": "2031-03-04T14:00:00Z", "reason": "A recall."}


def lift(world, who="admin", **terms):
    return world.call(who, "POST", "/v1/budget-raises", TERMS | terms)


def end(world, made):
    return world.call("admin", "DELETE", f"/v1/budget-raises/{made['id']}")


def history(world):
    return [(event.kind, event.actor) for event in chained(world, "budgets")]


def test_a_raise_of_one_share_holds_on_every_node_until_its_time(nodes):
    world, other = nodes
    world.configure(budgets=[EACH])
    assert refusal(other.propose("ada", 1500)) == OVER
    ok(lift(world, per="ada"), 201)
    other.admit("ada", 1500)
    assert refusal(other.propose("bob", 1500)) == OVER
    world.work()
    world.clock.advance("7199s")
    assert figures(other, per="ada") == (0, 1500, 500)
    world.clock.advance("1s")
    assert figures(other, per="ada") == (0, 1500, 0)
    assert (refusal(other.propose("ada", 1, key="more")), faults(world)) == (OVER, [])


def test_a_raise_of_all_shares_gives_each_the_limit_and_the_highest_wins(world):
    world.configure(budgets=[EACH])
    ok(lift(world), 201)
    ok(lift(world, per="ada", limit=3000), 201)
    ok(lift(world, per="bob", limit=1500), 201)
    assert [figures(world, per=each)[2] for each in ("ada", "bob", "cy")] == [3000, 2000, 2000]


def test_what_is_unsent_when_a_raise_ends_waits_and_a_new_raise_wakes_it(world, provider):
    world.configure(budgets=[EACH])
    made = ok(lift(world), 201)
    effect = world.admit("ada", 1500)
    assert end(world, made).status_code == 204
    world.work(over="1h")
    assert (world.status(effect)[2], provider.credits) == ("awaiting_budget", [])
    ok(lift(world, limit=1500), 201)
    world.work()
    assert provider.applied("ada") == 1


def test_a_repeat_changes_nothing_even_after_the_raise_was_ended(nodes):
    world = nodes[0]
    world.configure(budgets=[EACH])
    answers = race(nodes, [("admin", "/v1/budget-raises", TERMS)] * 4)
    assert len({ok(answer, 201)["id"] for answer in answers}) == 1
    assert [end(world, answers[0].json()).status_code for _ in range(2)] == [204, 204]
    assert ok(lift(world), 201)["ended_at"]
    assert figures(world, per="ada")[2] == 1000
    assert history(world) == [("budget_raised", "admin"), ("budget_raise_ended", "admin")]


def test_a_new_raise_replaces_the_earlier_one_of_that_share(world):
    world.configure(budgets=[EACH])
    ok(lift(world, per="ada", limit=9000), 201)
    ok(lift(world, per="ada"), 201)
    assert figures(world, per="ada")[2] == 2000


def test_a_raise_outlives_a_new_limit_and_no_other_change_of_its_budget(world):
    world.configure(budgets=[budget(1000)])
    ok(lift(world), 201)
    for changed, limit in ((budget(5), 2000), (budget(3000), 3000), (budget(5, "hour"), 5)):
        world.configure(budgets=[changed])
        assert figures(world)[2] == limit


def test_room_is_not_promised_under_a_raise_that_will_have_ended(world):
    world.configure(budgets=[budget(1000, "hour")])
    ok(lift(world), 201)
    world.admit("ada", 2000)
    world.work()
    assert ok(world.propose("bob", 1500), 409)["room"]["at"] == "2031-03-04T13:00:00Z"
    ok(lift(world, until="2031-03-04T13:00:00Z"), 201)
    assert ok(world.propose("bob", 1500), 409)["room"]["at"] is None


def test_an_agent_is_told_of_the_raise_but_not_who_made_it_or_why(world):
    world.configure(budgets=[EACH])
    made = ok(lift(world, per="ada"), 201)
    told = ok(world.propose("ada", 2001), 409)["budget"]
    assert (told["limit"], told["usual_limit"], told["raised_until"]) == (2000, 1000, made["until"])
    assert told["raises"] == []
    assert [each["per"] for each in world.items("/v1/budgets", "agent")] == [""]
    for who in ("op", "admin"):
        assert [each["raises"] for each in world.items("/v1/budgets", who)] == [[made]]


def test_nobody_raises_what_they_can_spend_or_what_is_beyond_their_scopes(world):
    world.configure(budgets=[EACH])
    world.enrol("narrow", "admin", scopes=["credit:customer/bob"])
    for name in ("both", "linked"):
        world.enrol(name, "admin", scopes=["*:*"])
    change(world, "both", roles=["admin", "agent"], scopes=["credit:*"])
    world.admit()
    change(world, "linked", links=["agent"])
    for who in ("agent", "lead", "op", "narrow", "both", "linked"):
        assert refusal(lift(world, who)) == (403, "forbidden"), who


@pytest.mark.parametrize(
    "terms",
    [
        {"per": "ada"},
        {"limit": 1000},
        {"until": "2031-03-04T12:00:00Z"},
        {"until": "2031-07-04T12:00:00Z"},
        {"reason": " "},
    ],
)
def test_a_raise_that_would_mislead_is_refused(world, terms):
    world.configure(budgets=[budget(1000)])
    assert refusal(lift(world, budget="credit")) == (404, "not_found")
    assert [each["field"] for each in ok(lift(world, **terms), 422)["errors"]] == list(terms)


def test_a_shares_name_is_kept_no_longer_than_its_raise(world):
    world.configure(budgets=[EACH])
    ok(lift(world, per="lovelace"), 201)
    assert list(tables_with(world, "lovelace")) == ["onceward_budget_raises"]
    world.clock.advance("2h")
    world.ledger.run(erasure.forget_idle_shares)
    assert not tables_with(world, "lovelace")
