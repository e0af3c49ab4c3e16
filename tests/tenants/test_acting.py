"""Which tenant a proposal is for, and who may act for it."""

import pytest

from tests.support.world import ok, refusal


@pytest.fixture
def world(world):
    world.onboard("acme")
    world.onboard("birch")
    world.enrol("shared", "agent", tenants=["*"])
    return world


def test_a_principals_only_tenant_is_implied(world):
    effect = world.admit(who="acme")
    world.work()
    assert (effect["tenant"], world.get(effect)["state"]) == ("acme", "verified")


def test_one_key_names_an_effect_for_each_tenant(world):
    first, second = (world.admit(who="shared", tenant=name) for name in ("acme", "birch"))
    assert first["key"] == second["key"]
    assert first["ref"] != second["ref"]
    assert ok(world.propose(who="shared", tenant="birch"))["id"] == second["id"]


@pytest.mark.parametrize(
    ("who", "tenant", "refused"),
    [
        ("agent", "acme", (403, "out_of_scope")),
        ("birch", "acme", (403, "out_of_scope")),
        ("birch", "nobody", (403, "out_of_scope")),
        ("shared", None, (422, "invalid")),
        ("shared", "nobody", (422, "invalid")),
        ("shared", "ACME", (422, "invalid")),
        ("shared", "../acme", (422, "invalid")),
    ],
)
def test_a_proposal_for_a_tenant_out_of_reach_is_refused(world, who, tenant, refused):
    assert refusal(world.propose(who=who, tenant=tenant)) == refused


def test_a_header_confines_its_caller_to_one_tenant(world):
    theirs = world.admit(who="shared", tenant="acme")
    for who in ("shared", "op"):
        for tenant, status in (("acme", 200), ("birch", 404)):
            headers = {"Onceward-Tenant": tenant}
            answer = world.call(who, "GET", f"/v1/effects/{theirs['id']}", headers=headers)
            assert answer.status_code == status


def test_a_disabled_tenant_gets_nothing_admitted_or_sent(world):
    waiting = world.admit(who="acme")
    ok(world.call("admin", "POST", "/v1/tenants/acme/disable"))
    assert "acme is disabled" in world.propose("other", who="acme").json()["detail"]
    world.work()
    assert world.status(waiting) == ("rejected", "not_happened", "tenant_disabled")
    assert ok(world.propose(who="acme"))["id"] == waiting["id"]


def test_a_principal_that_loses_its_tenant_has_nothing_more_sent(world):
    waiting = world.admit(who="acme")
    ok(world.call("admin", "PATCH", "/v1/principals/acme", {"tenants": ["birch"]}))
    world.work()
    assert world.status(waiting) == ("rejected", "not_happened", "out_of_scope")
