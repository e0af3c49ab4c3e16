"""The host gives the tenant, to a model's tools and in the sandbox."""

import json

import pytest

from onceward import Invalid
from onceward.adapters._toolbox import Toolbox
from onceward.testing import Sandbox
from onceward.worker import Call, Worker
from tests.mcp_surface.support import answered, credit, over_http, over_stdio, refused, tools_of
from tests.support import configs

ADA = {"customer": "ada", "amount": 500}


@pytest.fixture
def live(start_live):
    live = start_live(dispatch=False)
    for name in ("acme", "birch"):
        live.client("admin").put_tenant(name, {})
    live.enrol("agent", "agent", tenants=["*"])
    return live


@pytest.mark.parametrize("over", [over_http, pytest.param(over_stdio, marks=pytest.mark.slow)])
async def test_an_mcp_host_fixes_the_tenant_or_names_it_with_each_call(live, over):
    birch = {"onceward/tenant": "birch"}
    async with over(live.url, live.token("agent")) as client:
        assert "fault of the program" in await refused(client, "propose_credit", credit())
        theirs = await answered(client, "propose_credit", credit(), birch)
    async with over(live.url, live.token("agent"), {"tenant": "acme"}) as client:
        assert not any("tenant" in str(each) for each in (await tools_of(client)).values())
        ours = await answered(client, "propose_credit", credit())
        assert (await answered(client, "list_effects"))["items"] == [ours]
        assert "not_found" in await refused(client, "get_effect", {"id": theirs["id"]})
        assert "onceward/tenant" in await refused(client, "list_effects", meta=birch)
    assert (ours["tenant"], theirs["tenant"]) == ("acme", "birch")


async def test_a_model_cannot_choose_the_tenant_of_an_adapters_tools(live):
    toolbox = await Toolbox.load(live.client("agent").for_task("t-1", tenant="acme"), wait=0)
    for tool, arguments in (("propose_credit", {"params": ADA}), ("list_effects", {})):
        assert (
            "leave out tenant" in (await toolbox.call(tool, arguments | {"tenant": "birch"})).text
        )
        assert not (await toolbox.call(tool, arguments | {"tenant": None})).refused
    assert [each.tenant for each in live.client("op").list_effects()] == ["acme"]


def test_a_sandbox_has_tenants_for_its_fakes_and_its_workers(tmp_path):
    worker, calls = Worker("ops"), []

    @worker.function
    def credit(call: Call, customer: str, amount: int) -> dict:
        calls.append((call.tenant, call.account))
        return {"id": "1"}

    config = configs.config(
        "https://${tenant.vars.shop}.example.com",
        billing={"auth": {"bearer": {"file": "/run/secrets/${tenant.name}"}}},
        providers={"ops": {"kind": "worker", "account": "${tenant.vars.shop}"}},
        types={
            "credit": configs.credit(),
            "own": configs.credit(provider="ops", request={"function": "credit"}),
        },
    )
    (file := tmp_path / "onceward.yaml").write_text(json.dumps(config))
    with Sandbox(file) as sandbox:
        acme = sandbox.add_tenant("acme", {"shop": "acme-shop"})
        sandbox.run_worker(worker, tenants=["*"])
        for type in config["types"]:
            assert acme.wait(acme.propose(type, ADA, key=type), timeout=20).state == "verified"
        for agent, cause in ((sandbox.agent, "name one"), (sandbox.add_tenant("bare"), "shop")):
            with pytest.raises(Invalid, match=cause):
                agent.propose("credit", ADA, key="k")
    assert calls == [("acme", "acme-shop")]
