"""One principal's runs of one name are apart for each tenant."""

import pytest

from tests.support.configs import credit, proposal
from tests.support.world import ok, refusal


@pytest.fixture
def world(world):
    world.onboard("acme")
    world.onboard("birch")
    world.enrol("shared", "agent", tenants=["*"])
    return world


def call(world, tenant, step, who="shared", **body):
    headers = {"Onceward-Tenant": tenant} if tenant else {}
    return world.call(who, "POST", f"/v1/runs/job/{step}", body, headers=headers)


def test_a_takeover_reaches_only_its_tenants_run(world):
    world.configure(types={"credit": credit(on_takeover="reject")})
    made = {}
    for tenant in ("acme", "birch"):
        assert ok(call(world, tenant, "acquire", instance="one"))["data"] is None
        commit = {"epoch": 1, "version": 0, "data": tenant, "effects": [proposal()]}
        [made[tenant]] = ok(call(world, tenant, "commit", **commit))["effects"]
        assert ok(call(world, tenant, "commit", **commit))["version"] == 1
    taken = ok(call(world, "acme", "acquire", instance="two"))
    assert (taken["tenant"], taken["epoch"], taken["data"]) == ("acme", 2, "acme")
    assert [each["id"] for each in taken["effects"]] == [made["acme"]["id"]]
    world.work()
    assert [world.get(each)["state"] for each in made.values()] == ["rejected", "verified"]


def test_a_run_needs_one_tenant_and_takes_proposals_for_no_other(world):
    for tenant in (None, "nobody"):
        assert refusal(call(world, tenant, "acquire", instance="one")) == (422, "invalid")
    commit = {"epoch": 1, "version": 0, "data": 1}
    for who, header, status in (("shared", "acme", 422), ("acme", None, 403)):
        assert ok(call(world, header, "acquire", who, instance="one"))["tenant"] == "acme"
        effects = [proposal(), proposal("bob", tenant="birch")]
        answer = call(world, header, "commit", who, effects=effects, **commit)
        assert (answer.status_code, answer.json()["position"]) == (status, 1)
    assert world.items("/v1/effects") == []
