"""Tokens over the API, and what an admin who is bound to tenants may do with principals."""

import pytest

from tests.console.support import Visitor
from tests.support.configs import LARGE
from tests.support.world import ok, refusal

AGENT = {"roles": ["agent"], "scopes": ["*:*"]}
FORBIDDEN, INVALID, NOT_FOUND = (403, "forbidden"), (422, "invalid"), (404, "not_found")


@pytest.fixture
def world(world):
    world.onboard("acme")
    world.onboard("birch")
    world.enrol("shared", "agent", tenants=["acme", "birch"])
    world.enrol("boss", "admin", tenants=["acme", "acme-*"])
    world.enrol("kim", "approver", tenants=["acme"])
    return world


def mint(world, who, name, **body):
    return world.call(who, "POST", "/v1/tokens", {"principal": name, **body})


def patch(world, who, name, **change):
    return world.call(who, "PATCH", f"/v1/principals/{name}", change)


def test_a_token_is_shown_once_and_works_on_every_node_until_it_expires(world):
    with world.another_node() as other:
        other.admit(who="acme")
        answer = mint(world, "admin", "bot", **AGENT, tenants=["birch"], expires_in="1h")
        world.tokens["bot"] = token = ok(answer, 201)["token"]
        assert answer.headers["cache-control"] == "no-store"
        assert other.admit(who="bot")["tenant"] == "birch"
    assert token not in world.call("admin", "GET", "/v1/tokens").text
    world.clock.advance("1h")
    assert world.propose(who="bot").status_code == 401


def test_another_token_keeps_the_tenants_and_cannot_move_them(world):
    world.tokens["again"] = ok(mint(world, "admin", "acme", **AGENT), 201)["token"]
    assert ok(world.call("again", "GET", "/v1/whoami"))["tenants"] == ["acme"]
    for tenants in ([], ["birch"], ["*"]):
        assert refusal(mint(world, "admin", "acme", tenants=tenants)) == INVALID


@pytest.mark.parametrize(
    "change", [{"tenants": ["birch"]}, {"scopes": ["*:*"]}, {"roles": ["agent", "worker"]}]
)
def test_another_token_changes_no_principal(world, change):
    for name, tenants in (("free", []), ("bound", ["acme"])):
        world.enrol(name, "agent", scopes=["credit:*"], tenants=tenants)
        before = ok(world.call(name, "GET", "/v1/whoami"))
        [error] = ok(mint(world, "admin", name, **change), 422)["errors"]
        assert [error["field"]] == list(change) and "PATCH" in error["message"]
        assert ok(world.call(name, "GET", "/v1/whoami")) == before


@pytest.mark.parametrize("roles", [["approver"], ["agent", "approver", "operator", "admin"]])
def test_a_token_from_the_api_gains_no_role_of_a_person(world, roles):
    world.configure(policy=[LARGE])
    effect = world.admit(amount=20_000)
    world.tokens["bot"] = ok(mint(world, "admin", "bot", **AGENT), 201)["token"]
    ok(patch(world, "admin", "bot", roles=roles))
    assert world.step("bot", effect, "approve").status_code in (403, 404)
    assert refusal(world.call("bot", "GET", "/v1/principals")) == FORBIDDEN
    if "agent" in roles:
        world.admit("bob", who="bot")
        assert effect["id"] not in Visitor(world).sign_in("bot").open("/effects").ids
    else:
        assert "issued over the API" in world.call("bot", "GET", "/v1/whoami").text
    world.enrol("bot", *roles)
    ok(world.step("bot", effect, "approve"))


def test_no_token_is_issued_for_a_person(world):
    ok(patch(world, "admin", "kim", links=["acme"]))
    for name in ("kim", "acme"):
        assert refusal(mint(world, "admin", name, **AGENT)) == FORBIDDEN
    assert refusal(mint(world, "admin", "new", roles=["agent", "approver"])) == FORBIDDEN
    for name in ("Kim@example.com", "https://id.example#kim", "onceward", " bot"):
        assert refusal(mint(world, "admin", name, **AGENT)) == INVALID
    assert refusal(mint(world, "op", "new", **AGENT)) == FORBIDDEN


def test_a_bound_admin_gives_only_their_own_tenants_and_scopes(world):
    ok(mint(world, "boss", "bot", **AGENT), 201)
    assert ok(world.call("boss", "GET", "/v1/principals/bot"))["tenants"] == ["acme", "acme-*"]
    ok(patch(world, "boss", "bot", tenants=["acme-eu-*"]))
    for tenants in ([], ["birch"], ["acme*"], ["*"], ["acme", "birch"]):
        assert refusal(mint(world, "boss", "new", **AGENT, tenants=tenants)) == FORBIDDEN
        assert refusal(patch(world, "boss", "bot", tenants=tenants)) == FORBIDDEN
    ok(patch(world, "admin", "boss", scopes=["billing.*:customer/*"]))
    assert refusal(mint(world, "boss", "bot")) == FORBIDDEN
    ok(mint(world, "boss", "new", roles=["agent"], scopes=["billing.refund:customer/7*"]), 201)


def test_a_name_in_use_tells_nothing_of_its_holder(world):
    def answers(name):
        tried = ({}, AGENT, {"roles": ["agent"]}, {**AGENT, "tenants": ["birch"]})
        return [mint(world, "boss", name, **body).text.replace(name, "NAME") for body in tried]

    world.enrol("theirs", "agent", tenants=["birch"])
    world.enrol("staffer", "approver")
    assert answers("theirs") == answers("staffer") == answers("shared")
    assert "is not available to you" in answers("theirs")[1]


def test_a_bound_admin_can_stop_a_person_but_not_make_one(world):
    for change in ({"roles": ["approver"]}, {"groups": ["leads"]}, {"links": ["op"]}):
        assert refusal(patch(world, "boss", "acme", **change)) == FORBIDDEN
    for name in ("kim", "boss"):
        assert refusal(patch(world, "boss", name, scopes=["*:*"])) == FORBIDDEN
    ok(world.call("boss", "POST", "/v1/principals/kim/disable"))
    assert refusal(world.call("boss", "POST", "/v1/principals/kim/enable")) == FORBIDDEN


@pytest.mark.parametrize(("who", "headers"), [("boss", {}), ("admin", {"Onceward-Tenant": "acme"})])
def test_what_is_beyond_an_admins_tenants_does_not_exist(world, who, headers):
    def call(method, path, body=None):
        return world.call(who, method, f"/v1/{path}", body, headers=headers)

    world.enrol("lee", "approver", tenants=["birch"])
    ok(patch(world, "admin", "kim", links=["lee"]))
    world.token("op")
    principals, tokens = (ok(call("GET", path))["items"] for path in ("principals", "tokens"))
    assert {each["name"] for each in principals} - {"boss"} == {"acme", "kim"}
    assert {each["principal"] for each in tokens} - {"boss"} == {"acme", "kim"}
    assert not any(each["links"] or each["same_person_as"] for each in principals)
    for name in ("birch", "shared", "op"):
        [token] = world.items("/v1/tokens", "admin", principal=name)
        assert ok(call("GET", f"tokens?principal={name}"))["items"] == []
        assert refusal(call("GET", f"tokens?principal={name}&strict=true")) == INVALID
        assert refusal(call("POST", f"tokens/{token['id']}/revoke")) == NOT_FOUND
        assert refusal(call("GET", f"principals/{name}")) == NOT_FOUND
        assert refusal(call("POST", f"principals/{name}/disable")) == NOT_FOUND
        assert refusal(call("PATCH", f"principals/{name}", {"tenants": ["acme"]})) == NOT_FOUND


def test_whoami_says_that_the_only_tenant_is_unknown_or_disabled(world):
    world.enrol("early", "agent", tenants=["cedar"])
    ok(world.call("admin", "POST", "/v1/tenants/acme/disable"))
    notes = [ok(world.call(who, "GET", "/v1/whoami"))["note"] for who in ("early", "acme", "birch")]
    assert notes == [
        "There is no tenant cedar. Ask an admin.",
        "The tenant acme is disabled.",
        None,
    ]
