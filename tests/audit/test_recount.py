"""No change of a budget gives back what an erased effect has spent."""

import pytest

from onceward.domain.limits import budgets
from onceward.ledger.admin import recount
from tests.audit.support import faults, tables_with
from tests.support.configs import credit
from tests.support.world import ok, refusal

TYPES = {"credit": credit(), "refund": credit()}
EACH = {
    "name": "each",
    "types": ["credit"],
    "unit": "USD",
    "limit": 1000,
    "window": "total",
    "per": "${params.customer}",
}
EDITS = {
    "another type": {"types": ["credit", "refund"]},
    "another name": {"name": "per-customer"},
    "another window": {"window": "month"},
}


@pytest.fixture(autouse=True, params=["at once", "in steps"])
def _size_of_steps(request, monkeypatch):
    if request.param == "in steps":
        monkeypatch.setattr(recount, "STEP", 1)


def spend_and_erase(world, budget=EACH):
    world.configure(types=TYPES, budgets=[budget])
    world.admit("lovelace", 900, subject="her", key="first")
    world.admit("bob", 300)
    world.work()
    erasure = {"subject": "her", "reason": "Request 1"}
    assert ok(world.call("admin", "POST", "/v1/erasures", erasure))["effects"] == 1


def spent(world):
    return {each["per"]: each["spent"] for each in world.items("/v1/budgets")}


def assert_only_her_rest_is_left(world):
    assert refusal(world.propose("lovelace", 101, key="over")) == (409, "over_budget")
    world.admit("lovelace", 100, key="rest")
    world.work()
    assert (spent(world), faults(world)) == ({"lovelace": 1000, "bob": 300}, [])


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_budget_still_counts_an_erased_effect(world, edit):
    spend_and_erase(world)
    world.configure(types=TYPES, budgets=[EACH | edit])
    assert spent(world) == {"lovelace": 900, "bob": 300}
    assert_only_her_rest_is_left(world)


def test_a_budget_that_comes_to_cover_an_erased_effect_counts_it(world):
    spend_and_erase(world, EACH | {"types": ["refund"]})
    world.configure(types=TYPES, budgets=[EACH])
    assert_only_her_rest_is_left(world)


def test_a_budget_that_is_put_back_counts_her_share_without_knowing_her_name(world):
    spend_and_erase(world)
    world.configure(types=TYPES)
    world.configure(types=TYPES, budgets=[EACH])
    assert tables_with(world, "lovelace") == set()
    assert sorted(spent(world).values()) == [300, 900]
    assert_only_her_rest_is_left(world)


def test_so_does_one_that_was_not_in_force_at_the_erasure(world):
    world.configure(types=TYPES, budgets=[EACH])
    spend_and_erase(world, {"name": "other", "unit": "count", "limit": 9, "window": "day"})
    world.configure(types=TYPES, budgets=[EACH])
    assert_only_her_rest_is_left(world)


@pytest.mark.parametrize("edit", [{"types": ["credit"]}, {"window": "month"}])
def test_without_pseudonyms_no_share_of_several_is_given_back(world, monkeypatch, edit):
    both = EACH | EDITS["another type"]
    world.configure(types=TYPES, budgets=[both])
    world.admit("ada", 1000, type="refund", subject="them")
    world.admit("bob", 1000, subject="them")
    world.work()
    monkeypatch.setattr(budgets, "shares_to_keep", lambda *_: {})
    ok(world.call("admin", "POST", "/v1/erasures", {"subject": "them", "reason": "Request 1"}))
    world.configure(types=TYPES, budgets=[both | edit])
    assert refusal(world.propose("bob", 1, key="more")) == (409, "over_budget")
    assert faults(world) == []


def test_an_effect_erased_without_a_pseudonym_keeps_its_place_in_the_totals(world, monkeypatch):
    with monkeypatch.context() as first_format:
        first_format.setattr(budgets, "shares_to_keep", lambda *_: {})
        spend_and_erase(world)
    for edit in (EDITS["another type"], EDITS["another name"]):
        world.configure(types=TYPES, budgets=[EACH | edit])
    assert_only_her_rest_is_left(world)
