"""Nodes read only the principals that have changed, and never keep a right that is gone."""

from random import Random

import pytest
from sqlalchemy import delete, insert

from onceward.domain.authority import people
from onceward.domain.authority.principals import Principal
from onceward.domain.authority.roster import Roster
from onceward.store.engine.dialect import Access
from onceward.store.tables import PrincipalChangeRow, PrincipalRow, table_of
from tests.authority.support import change, disable
from tests.support.world import ok


@pytest.fixture
def other(world):
    with world.another_node() as node:
        yield node


def test_onboarding_pausing_and_revoking_make_no_node_regroup_the_rest(world, other, monkeypatch):
    world.token("op")
    world.onboard("acme")
    for node in (world, other):
        ok(node.call("acme", "GET", "/v1/whoami"))
    regrouped, grouped = set(), people.grouped

    def watched(principals):
        regrouped.update(each.name for each in principals)
        return grouped(principals)

    monkeypatch.setattr(people, "grouped", watched)
    world.onboard("birch")
    world.enrol("kim@example.com", "approver")
    token = ok(world.call("admin", "POST", "/v1/tokens", {"principal": "acme"}), 201)
    ok(world.call("admin", "POST", f"/v1/tokens/{token['id']}/revoke"))
    ok(world.call("op", "POST", "/v1/pauses", {"reason": "Checking."}), 201)
    other.admit(who="birch")
    assert regrouped == {"birch", "kim@example.com"}
    disable(world, "acme")
    assert other.propose(who="acme").status_code == 401


def test_a_right_that_a_restore_takes_away_is_gone_though_the_numbers_repeat(world, other):
    tables = table_of(PrincipalRow), table_of(PrincipalChangeRow)
    for name, role in (("admin", "admin"), ("kim", "auditor"), ("lee", "auditor")):
        world.enrol(name, role)
    transact = world.service.database.transact
    backup = transact(Access.READ, lambda tx: [tx.execute(each.select()).all() for each in tables])
    change(world, "kim", roles=["admin"])
    assert ok(other.call("kim", "GET", "/v1/whoami"))["roles"] == ["admin"]

    def restore(tx):
        for table, rows in zip(tables, backup, strict=True):
            tx.execute(delete(table))
            tx.execute(insert(table).values([row._asdict() for row in rows]))

    transact(Access.GOVERN, restore)
    change(world, "lee", roles=["operator"])
    assert ok(other.call("kim", "GET", "/v1/whoami"))["roles"] == ["auditor"]


def test_changes_one_at_a_time_group_people_as_reading_them_all_does():
    random = Random(17)
    subjects = ["a", "b", "c", "d", "kim@example.com", "Kim@example.com", "lee@example.com"]
    names = subjects + [f"{issuer}#{each}" for issuer in "xy" for each in subjects[:5]]
    for _ in range(30):
        roster, stored = Roster(), {}
        for name in random.choices(names, k=25):
            aliases = random.sample(subjects, random.randrange(3)) if "#" in name else ()
            links = random.sample(names, random.random() < 0.2)
            stored[name] = Principal(name, ("agent",), aliases=tuple(aliases), links=tuple(links))
            roster, whole = roster.updated([stored[name]]), people.grouped(stored.values())
            assert [each.person for each in roster.values()] == [
                each.person for each in whole.values()
            ]
