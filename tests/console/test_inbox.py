"""An approver's own queue, and its filters."""

import re

import pytest

from onceward.store.queries.lists import inbox as queue
from tests.console.support import Visitor, billing
from tests.support.configs import LARGE, credit
from tests.support.world import ok

FINANCE = {"name": "huge", "when": "params.amount > 50000", "approvals": 1, "from": "finance"}
SUPPORT = LARGE | {"from": "support"}


def rules(world, *policy):
    world.configure(**billing() | {"policy": list(policy)})


def member(world, name, *groups):
    world.enrol(name, "approver", groups=groups)
    return Visitor(world).sign_in(name)


def tabs(visitor):
    return visitor.open().ids, visitor.open("?tab=others").ids


def in_navigation(visitor):
    return re.search(r"Inbox ?([\d,+]*) Backlog", visitor.open("/types").text)[1]


def test_a_vote_that_is_no_longer_needed_is_not_asked_for(world):
    rules(world, SUPPORT, FINANCE)
    sue, sam = member(world, "sue", "support"), member(world, "sam", "support")
    fay = member(world, "fay", "finance")
    large, huge = world.admit("a", 15000)["id"], world.admit("b", 60000)
    assert tabs(sam) == ([large, huge["id"]], [])
    assert tabs(fay) == ([huge["id"]], [large])
    ok(world.step("sue", huge, "approve"))
    assert tabs(sue) == tabs(sam) == ([large], [huge["id"]])
    assert "1 approval from finance. You have approved it." in sue.open("?tab=others").text
    assert [in_navigation(each) for each in (sue, sam, fay)] == ["1", "1", "1"]


def test_the_proposer_the_amender_and_the_subject_wait_for_others(world):
    rules(world, LARGE | {"not_subject": True})
    world.enrol("jürgen", "approver", "agent")
    own = world.admit("a", 15000, who="jürgen")
    amended, about = world.admit("b", 15000), world.admit("c", 15000, subject="JÜRGEN")
    free = world.admit("d", 15000, subject="someone")
    ok(world.step("jürgen", amended, "amend", params={"customer": "b", "amount": 16000}))
    mine, others = tabs(Visitor(world).sign_in("jürgen"))
    assert (mine, set(others)) == ([free["id"]], {own["id"], amended["id"], about["id"]})


def test_a_vote_by_the_subject_leaves_only_that_effect_in_need(world):
    rules(world, SUPPORT | {"not_subject": True}, LARGE | {"name": "anyone"}, FINANCE)
    member(world, "sue", "support")
    sam = member(world, "sam", "support")
    about_sue, other = world.admit("a", 60000, subject="sue"), world.admit("b", 60000, subject="x")
    for effect in (about_sue, other):
        ok(world.step("sue", effect, "approve"))
    assert tabs(sam) == ([about_sue["id"]], [other["id"]])


def test_one_person_is_one_voter(world, lead):
    rules(world, LARGE | {"approvals": 2})
    effect = world.admit("a", 15000)
    member(world, "lead-at-home")
    ok(world.step("lead-at-home", effect, "approve"))
    assert tabs(lead) == ([effect["id"]], [])
    ok(world.call("admin", "PATCH", "/v1/principals/lead", {"links": ["lead-at-home"]}))
    assert tabs(lead) == ([], [effect["id"]])


def test_a_change_of_group_or_of_a_rule_moves_effects_between_queues(world):
    rules(world, SUPPORT)
    effect = world.admit("a", 15000)
    fay = member(world, "fay", "finance")
    assert "Nothing needs your vote" in fay.open().text
    assert "Nothing to approve" not in fay.open().text
    world.enrol("fay", "approver", groups=["finance", "support"])
    assert tabs(fay) == ([effect["id"]], [])
    rules(world, LARGE | {"from": "board"})
    assert tabs(fay) == ([], [effect["id"]])
    bo = member(world, "bo", "board")
    assert tabs(bo) == ([effect["id"]], [])
    bo.take(effect, "approve")
    assert world.get(effect)["state"] == "authorized"


def test_an_effect_whose_rule_is_gone_is_anyones_to_settle(world, lead):
    rules(world, SUPPORT)
    effect = world.admit("a", 15000)
    rules(world, FINANCE)
    assert tabs(lead) == ([effect["id"]], [])


def test_an_effect_leaves_the_queue_when_it_expires(world, lead):
    rules(world, LARGE)
    world.admit("a", 15000, expires_in="10m")
    world.clock.advance("11m")
    assert tabs(lead) == ([], [])


def test_a_count_that_is_capped_says_so_and_has_no_total(world, lead, monkeypatch):
    rules(world, LARGE)
    monkeypatch.setattr(queue, "MOST_COUNTED", 2)
    world.admit("a", 15000), world.admit("b", 20000)
    assert "2 to approve 350.00 USD" in lead.open().text
    world.admit("c", 20000)
    assert "2+ to approve Nearest" in lead.open().text
    assert in_navigation(lead) == "2+"


def test_only_what_she_can_confirm_is_offered_and_counted(world, lead, op):
    world.configure(**billing(evidence={"kind": "human"}))
    world.enrol("both", "approver", "agent")
    effect = world.admit("a", who="both")
    world.work()
    assert (lead.open().ids, in_navigation(lead)) == ([effect["id"]], "1")
    for visitor in (op, Visitor(world).sign_in("both")):
        assert (visitor.open().ids, in_navigation(visitor)) == ([], "")


@pytest.fixture
def varied(world):
    yen = credit(charge={"amount": "${params.amount}", "unit": "JPY"})
    always = {"name": "abroad", "types": ["yen"], "when": "true", "approvals": 1}
    world.configure(types={"credit": credit(), "yen": yen}, policy=[LARGE, always])
    world.enrol("robot", "agent")
    return [
        world.admit("a", 12000)["id"],
        world.admit("b", 30000, who="robot")["id"],
        world.admit("c", 200, type="yen")["id"],
    ]


def test_filters_are_chosen_from_what_is_pending(lead, varied):
    offered = {tag["value"] for tag in lead.open().tags if tag["tag"] == "option"}
    assert offered == {"", "credit", "yen", "agent", "robot", "large", "abroad", "USD", "JPY"}
    for query, matches in {
        "type=credit": [0, 1],
        "principal=robot": [1],
        "rule=abroad": [2],
        "q=Customer/B": [1],
        "currency=USD&least=120": [0, 1],
        "currency=USD&least=120.01&most=$300": [1],
        "currency=JPY&most=200&type=&rule=": [2],
        "currency=USD&least=999999999999999999": [],
        "type=yen&principal=robot": [],
    }.items():
        assert lead.open(f"?{query}").ids == [varied[each] for each in matches], query
    assert "200 JPY + 420.00 USD" in lead.open().text


def test_a_filter_that_cannot_be_read_is_kept_and_asked_about(lead, varied):
    for query, fix in {
        "least=100": "Choose the currency",
        "q=x&least=": "at least 3 characters",
        "currency=USD&least=1,200": "could be read two ways",
        "currency=USD&least=200&most=100": "not below the first",
    }.items():
        page = lead.open(f"?{query}")
        assert (page.status, page.rows) == (422, [])
        assert fix in page.text
        assert page.form("least")[1]["least"] in query


def test_choices_give_away_nothing_outside_her_scopes(world, varied):
    world.enrol("narrow", "approver", scopes=["credit:customer/a"])
    page = Visitor(world).sign_in("narrow").open()
    assert page.ids == varied[:1]
    assert "robot" not in page.text
    assert "JPY" not in page.text


def test_scopes_apply_to_a_resource_of_any_length(world):
    rules(world, LARGE)
    names = ["eu-a", "us-a", "eu-" + "é" * 900, "us-" + "é" * 900]
    ids = [world.admit(name, 15000, key=f"k{n}")["id"] for n, name in enumerate(names)]
    world.enrol("eu", "approver", scopes=["credit:customer/eu-*"])
    assert tabs(Visitor(world).sign_in("eu")) == ([ids[0], ids[2]], [])


def test_an_agent_sees_only_its_own_waiting(world, varied):
    assert tabs(Visitor(world).sign_in("robot")) == ([], [varied[1]])


@pytest.mark.parametrize("query", ["cursor=x", "tab=x", "newest=-1", "rule=%00", "decided=../x"])
def test_a_mangled_address_is_refused(lead, query):
    assert lead.open(f"?{query}").status == 422
