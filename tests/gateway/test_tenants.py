"""Each tenant's reads, listings and writes go to its own account at the server."""

import pytest

from tests.gateway.support import Agent, configuration, effect_of, words
from tests.support.world import ok


@pytest.fixture
def agent(world, crm):
    for name in ("acme", "birch", "gone"):
        world.onboard(name, workspace=f"w-{name}")
    world.onboard("bare")
    ok(world.call("admin", "POST", "/v1/tenants/gone/disable"))
    world.enrol("agent", "agent", tenants=["acme", "birch", "gone", "bare", "nobody"])
    world.configure(
        **configuration(crm, provider={"base_url": crm.url + "/${tenant.vars.workspace}"})
    )
    return Agent(world)


def of(tenant):
    return {"_meta": {"onceward/tenant": tenant}} if tenant else {}


def test_a_tenant_comes_from_the_token_a_header_or_meta(world, crm, agent):
    for caller, meta, workspace in (
        (Agent(world, "acme"), None, "w-acme"),
        (Agent(world, Tenant="birch"), None, "w-birch"),
        (agent, "acme", "w-acme"),
    ):
        for method, params in (("tools/list", {}), ("tools/call", {"name": "find"})):
            crm.paths.clear()
            assert not caller.request(method, **params, **of(meta))["result"].get("isError")
            assert set(crm.paths) == {f"/mcp/{workspace}"}


@pytest.mark.parametrize(
    ("tenant", "cause"),
    [
        (None, "name one"),
        ("nobody", "no tenant nobody"),
        ("gone", "gone is disabled"),
        ("bare", "workspace is missing"),
        ("cedar", "may not act"),
    ],
)
def test_nothing_is_read_without_a_usable_tenant(crm, agent, tenant, cause):
    assert cause in agent.request("tools/list", **of(tenant))["error"]["message"]
    assert cause in words(agent.call("find", **of(tenant)))
    assert crm.paths == []


def test_a_server_that_tenants_share_is_listed_with_no_tenant(world, crm, agent):
    world.configure(**configuration(crm))
    assert "find" in agent.tools()
    assert "fault of the program" in words(agent.call("find"))


def test_a_write_and_its_repeat_keep_their_tenant(world, agent):
    first = effect_of(agent.call("add", **of("acme")))
    assert agent.call("onceward_status", first, **of("birch"))["isError"]
    again = effect_of(agent.call("onceward_repeat", first))
    assert [world.get(each)["tenant"] for each in (first, again)] == ["acme", "acme"]
