"""People whom single sign-on binds to tenants."""

import pytest

from onceward.catalog.loading.load import ConfigError
from onceward.domain.authority.directory import Directory
from onceward.domain.authority.principals import Principal
from tests.authority.support import on_one_database, whoami
from tests.support.configs import LARGE
from tests.support.oidc import LEADS, issuer, oidc  # noqa: F401
from tests.support.world import ok

BY_CLAIM = {**LEADS, "tenants_claim": "org"}
NOTHING = ([], [])


@pytest.fixture
def grant(world, issuer):  # noqa: F811
    return lambda *grants: world.configure(oidc=oidc(issuer, grants=grants), policy=[LARGE])


@pytest.fixture
def token(world, issuer):  # noqa: F811
    def newer(*args, after="1s", **claims):
        world.clock.advance(after)
        return issuer.token(*args, **claims)

    return newer


def reach(world, token):
    identity = ok(whoami(world, token))
    return identity["roles"], identity["tenants"]


def stored_reach(world):
    [person] = [each for each in world.items("/v1/principals", "admin") if "#" in each["name"]]
    return person["roles"], person["tenants"]


def granted(value, role, *tenants):
    bound = {"tenants": tenants} if tenants else {}
    return {"value": value, "roles": [role], "scopes": ["*:*"], **bound}


@on_one_database
def test_a_claim_that_names_no_tenant_gives_nothing(world, grant, token):
    grant(BY_CLAIM, {"value": "support-leads", "scopes": ["*:*"]})
    many = [f"t{n}" for n in range(101)]
    for bad in (..., None, "", [], "*", "ac*", "../acme", True, {"acme": 1}, ["acme", "*"], many):
        assert reach(world, token(org=["acme", 7])) == (["approver"], ["7", "acme"])
        identity = ok(whoami(world, token(org=bad)))
        assert (identity["roles"], identity["scopes"]) == NOTHING, bad
        assert "`org` claim" in identity["note"]


@on_one_database
def test_no_role_reaches_a_tenant_for_which_no_grant_gave_it(world, grant, token):
    grant(
        granted("a", "approver", "acme"),
        granted("b", "approver", "birch"),
        granted("c", "operator", "acme"),
        granted("staff", "auditor"),
    )
    world.onboard("acme")
    for groups, expected, lacking in [
        (["a", "b"], (["approver"], ["acme", "birch"]), None),
        (["a", "c"], (["approver", "operator"], ["acme"]), None),
        (["a", "b", "c"], (["approver"], ["acme", "birch"]), "operator"),
        (["b", "c"], NOTHING, "approver, operator"),
        (["a", "staff"], (["auditor"], []), "approver"),
    ]:
        theirs = token(groups=groups)
        assert reach(world, theirs) == expected
        note = ok(whoami(world, theirs))["note"]
        assert f"you lack {lacking}." in note if lacking else note is None


def test_a_move_to_another_tenant_voids_votes_and_no_older_token_undoes_it(
    world, grant, token, provider
):
    grant(BY_CLAIM)
    world.onboard("acme")
    world.tokens["kim"] = older = token(org="acme")
    effect = world.admit(who="acme", amount=20_000)
    assert ok(world.step("kim", effect, "approve"))["state"] == "authorized"
    with world.another_node() as other:
        assert reach(other, token(org="birch")) == (["approver"], ["birch"])
    world.work()
    assert (world.get(effect)["state"], provider.applied("ada")) == ("pending", 0)
    assert reach(world, older) == (["approver"], ["birch"])


@on_one_database
def test_tokens_of_one_second_give_only_the_tenants_that_both_name(world, grant, token):
    grant(BY_CLAIM)
    first, second = token(org=["acme", "birch"]), token(org=["birch", "cedar"], after="0s")
    reach(world, first)
    assert reach(world, second) == reach(world, first) == (["approver"], ["birch"])
    assert reach(world, token(org="cedar", typ="ID", after="0s")) == NOTHING


@on_one_database
def test_a_kind_of_token_that_never_carries_the_claim_leaves_the_person_bound(world, grant, token):
    grant(BY_CLAIM)
    reach(world, token(org="acme", typ="ID"))
    assert reach(world, token()) == (["approver"], ["acme"])
    assert reach(world, token(typ="ID")) == NOTHING


@on_one_database
@pytest.mark.parametrize(
    ("role", "before", "after", "at_once"),
    [
        ("approver", ["acme"], ["birch"], ([], ["acme"])),
        ("approver", ["a*"], ["acme", "birch"], (["approver"], ["acme"])),
        ("approver", [], ["acme"], (["approver"], ["acme"])),
        ("approver", ["acme"], [], (["approver"], ["acme"])),
        ("agent", ["acme"], [], ([], ["acme"])),
        ("agent", [], ["acme"], ([], ["acme"])),
    ],
)
def test_a_new_configuration_only_narrows(world, grant, token, role, before, after, at_once):
    grant(granted("g", role, *before))
    reach(world, theirs := token(groups=["g"]))
    grant(granted("g", role, *after))
    assert stored_reach(world) == at_once
    assert reach(world, theirs) == ([role], after)


@on_one_database
def test_a_grant_with_blank_tenants_is_refused(grant):
    for keys in ({"tenants": []}, {"tenants": None}, {"tenants_claim": None}, {"tenants": ["a/b"]}):
        with pytest.raises(ConfigError, match="tenants"):
            grant({**LEADS, **keys})


def test_another_tenants_person_is_not_named():
    lee = Principal("https://id.example#7", tenants=("birch",), email="lee@birch.example")

    def label_for(*tenants):
        return Directory({lee.name: lee}, Principal("viewer", tenants=tenants)).label(lee.name)

    assert label_for("acme") == lee.name
    assert "lee@birch.example" in label_for("b*") == label_for()
