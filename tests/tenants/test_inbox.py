"""Whose inbox a tenant's effect is in."""

import pytest

from onceward.ledger.loaders import ballots
from onceward.store.queries.lists import inbox
from tests.audit.support import faults
from tests.console.support import Visitor, billing
from tests.console.test_inbox import FINANCE, SUPPORT, in_navigation, rules, tabs
from tests.support.configs import LARGE
from tests.support.world import ok

TENANTS = "acme", "eu-1", "eu-2"


@pytest.fixture(autouse=True)
def _onboarded(world):
    world.configure(**billing())
    for name in TENANTS:
        world.onboard(name)


def approver(world, name, *tenants, groups=()):
    world.enrol(name, "approver", tenants=tenants, groups=groups)
    return Visitor(world).sign_in(name)


def one_each(world, amount=15000):
    return [world.admit(f"of-{name}", amount, who=name)["id"] for name in TENANTS]


def test_each_approver_has_the_effects_of_their_own_tenants(world):
    acme, eu_1, eu_2 = one_each(world)
    nobodys = world.admit("ada", 15000)["id"]
    staff, ann = approver(world, "sue"), approver(world, "ann", "acme")
    eve = approver(world, "eve", "eu-*")

    assert tabs(staff) == ([acme, eu_1, eu_2, nobodys], [])
    assert (tabs(ann), tabs(eve)) == (([acme], []), ([eu_1, eu_2], []))
    assert [in_navigation(each) for each in (staff, ann, eve)] == ["4", "1", "2"]
    assert staff.open("?principal=eu-1").ids == [eu_1]
    assert ann.open("?principal=eu-1").ids == []
    assert "eu-" not in ann.open().response.text
    assert faults(world) == []


def test_next_stays_within_the_tenant_that_was_typed(world):
    _, first, _ = one_each(world)
    last = world.admit("bob", 15000, who="eu-1")["id"]
    staff = approver(world, "sue")

    page = staff.open("?tenant=+EU-1+")
    assert page.ids == [first, last]
    page = staff.submit(staff.follow(page.rows[0]), "approve")
    assert page.url.path.endswith(last) and "1 of 1" in page.text
    assert staff.submit(page, "approve").url.params["tenant"] == "eu-1"


def test_ones_own_proposal_waits_for_others_though_it_shares_their_ballot(world):
    rules(world, LARGE | {"not_subject": True})
    world.enrol("ann", "approver", "agent", tenants=["acme"])
    own = world.admit("a", 15000, who="ann")["id"]
    about = world.admit("b", 15000, who="acme", subject="ann")["id"]
    free = world.admit("c", 15000, who="acme")["id"]

    assert tabs(Visitor(world).sign_in("ann")) == ([free], [own, about])


def test_a_vote_is_needed_again_where_its_voter_has_lost_the_tenant(world):
    rules(world, SUPPORT, FINANCE)
    world.enrol("both", "agent", tenants=["eu-*"])
    kept, lost = (world.admit("a", 60000, who="both", tenant=name) for name in TENANTS[1:])
    world.enrol("eve", "approver", groups=["support"], tenants=["eu-*"])
    for effect in (kept, lost):
        ok(world.step("eve", effect, "approve"))
    ok(world.call("admin", "PATCH", "/v1/principals/eve", {"tenants": ["eu-1"]}))

    assert tabs(approver(world, "sam", groups=["support"])) == ([lost["id"]], [kept["id"]])


def test_many_tenants_take_one_judgement_and_their_agents_are_typed(world, monkeypatch):
    one_each(world)
    lead = approver(world, "sue")
    samples, find = [], inbox.samples
    monkeypatch.setattr(inbox, "samples", lambda *args: samples.append(find(*args)) or samples[-1])

    assert {"tag": "select", "name": "principal"} in lead.open().tags
    assert {len(each) for each in samples} == {1}
    monkeypatch.setattr(ballots, "_MOST_PROPOSERS", 2)
    assert "principal" in lead.open().form("least")[1]
