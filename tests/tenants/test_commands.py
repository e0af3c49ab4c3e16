"""Tenants in the SDK and on the command line, against the real service."""

import csv

import pytest

from onceward import AsyncClient, Client, Invalid, NotFound
from tests.cli.shell import shell
from tests.client.support import service, shared_service

__all__ = ["service", "shared_service", "shell"]


@pytest.fixture
def names(service):
    """Two new tenants. The principal `shared` acts for all."""
    rights = {"roles": ["agent"], "scopes": ["*:*"], "tenants": ["*"]}
    service.tokens["shared"] = service.admin.create_token("shared", **rights, expires_in="1h").token
    return [service.admin.put_tenant(f"{each}-{service.customer}", {}).name for each in "ab"]


async def test_a_client_proposes_for_its_tenant_and_sees_no_other(service, names):
    first, second = names
    with Client(service.url, service.tokens["shared"], tenant=first) as client:
        ours = client.for_task("ticket-1").propose("billing.credit", service.params())
        with pytest.raises(Invalid, match="tenant"):
            client.propose("billing.credit", service.params(), key="k", tenant=second)
        with pytest.raises(Invalid, match="tenant"):
            client.for_task("ticket-1", tenant="")
    async with AsyncClient(service.url, service.tokens["shared"]) as client:
        ticket = client.for_task("ticket-1", tenant=second)
        theirs = await ticket.propose("billing.credit", service.params())
        with pytest.raises(NotFound):
            await ticket.get(ours)
    assert (ours.tenant, theirs.tenant) == (first, second)
    assert [each.id for each in service.operator.list_effects(tenant=first)] == [ours.id]


def test_put_keeps_the_variables_that_it_does_not_name(service, shell, tmp_path):
    put = f"tenants put {service.customer} --json"
    (file := tmp_path / "vars.yaml").write_text("region: no\nlimit: 5\n")
    assert shell("admin", f"{put} zip=007 limit:=9 --file {file}").json["vars"] == {
        "region": "no",
        "limit": 9,
        "zip": "007",
    }
    assert shell("admin", f"{put} zip=8 --unset region").json["vars"] == {"limit": 9, "zip": "8"}
    assert "write seats:=3" in shell("admin", f"{put} seats=3").err
    assert shell("admin", f"{put} --replace plan=pro").json["vars"] == {"plan": "pro"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("limit=7", "limit:=JSON"),
        ("account=", "--unset account"),
        ("account", "NAME=VALUE"),
        ("--unset acount", "account"),
        ("limit:=1 limit:=2", "twice"),
        ("--file /no/such/file", "cannot read"),
    ],
)
def test_a_doubtful_change_is_refused_whole(service, shell, arguments, cause):
    before = service.admin.put_tenant(service.customer, {"account": "a", "limit": 5})
    result = shell("admin", f"tenants put {service.customer} plan=pro {arguments}")
    assert (result.status, cause in result.err) == (1, True), result.err
    assert service.admin.get_tenant(service.customer) == before


def test_a_tenant_is_disabled_and_enabled_by_name(shell, names):
    shell("admin", f"tenants disable {names[0]}")
    assert f"{names[0]}  disabled" in shell("admin", "tenants list").out
    shell("admin", f"tenants enable {names[0]}")
    assert not shell("admin", f"tenants show {names[0]} --json").json["disabled"]
    assert "used in paths" in shell("admin", f"tenants put {names[0]}/disable").err


def test_the_tenant_is_shown_only_where_an_effect_has_one(service, shell, names, tmp_path):
    service.propose()
    propose = f"effects propose billing.credit --key k -p customer={service.customer} -p amount=1"
    for name in names:
        assert name in shell("shared", f"{propose} --tenant {name}").out
    for flag, shown in ((f"--tenant {names[0]}", names[0]), (f"--key {service.key()}", None)):
        listed = shell("operator", f"effects list {flag}").out
        assert ("TENANT" in listed, names[1] in listed) == (bool(shown), False)
        shell("operator", f"effects export {tmp_path}/{shown}.csv {flag}")
        [row] = csv.DictReader((tmp_path / f"{shown}.csv").read_text().splitlines())
        assert row.get("tenant") == shown
    assert names[0] in shell("operator", "effects summary --by tenant").out
    bulk = f"bulk acknowledge --tenant {names[1]} --plan {tmp_path}/p --reason x --dry-run --json"
    assert [each["tenant"] for each in shell("operator", f"effects {bulk}").json] == [names[1]]
