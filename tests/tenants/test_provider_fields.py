"""Where a provider may read the tenant, and what a tenant's value can and cannot do there."""

import json
from contextlib import aclosing

import pytest

from onceward.catalog.checks.warnings import warnings_of
from onceward.catalog.loading.load import ConfigError, parse_catalog
from onceward.catalog.samples.samples import NOW
from onceward.contract.problems import Invalid
from onceward.contract.tenants import Tenant
from onceward.executors.mcp import transport
from onceward.executors.provider_client import ProviderClient
from tests.executors.mcp.support import ScriptedRemote
from tests.support.configs import credit

V = "${tenant.vars.v}"
URL = "https://billing.invalid"
EVENTS = {"scheme": "stripe", "secret": {"env": "EVENTS"}}
GRANT = {"token_url": URL, "client_id": "platform", "client_secret": {"env": "KEY"}}


def catalog(types=None, **keys):
    usual = {} if keys.get("kind") == "worker" or "server" in keys else {"base_url": URL}
    return parse_catalog(json.dumps({"providers": {"billing": usual | keys}, "types": types or {}}))


def tenant(name="acme", **variables):
    return Tenant(name=name, vars=variables, created_at=NOW)


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        *(
            ({"base_url": address}, "only a subdomain")
            for address in (
                *(V, f"{V}://a.invalid", f"https://{V}", f"https://{V}.com", f"https://{V}.co.uk"),
                *(f"https://a.{V}", f"https://a.b{V}.com", f"https://a.b.com{V}"),
                *(f"https://a.b.com:{V}", f"https://a.b.com:8{V}", f"http://{V}.0.0.1"),
            )
        ),
        ({"base_url": f"https://{V}@a.b.com"}, "leave credentials out"),
        ({"proxy": f"http://{V}:8080"}, "only a subdomain"),
        ({"kind": "smtp", "base_url": f"smtp://{V}:25"}, "only a subdomain"),
        ({"auth": {"bearer": {"file": f"/run/{V}"}}}, "only ${tenant.name}"),
        ({"auth": {"bearer": {"http": {"url": f"{URL}/{V}"}}}}, "only ${tenant.name}"),
        ({"ca_file": f"/run/{V}"}, "only ${tenant.name}"),
        ({"auth": {"bearer": {"env": "${tenant.name}_KEY"}}}, "add a prefix"),
        ({"headers": {"A": "${tenant.vars.v + 1}"}}, "reads the tenant only as"),
        ({"account": "${tenant.account}"}, "reads the tenant only as"),
        ({"headers": {"A": V + "${HOME}"}}, "is not filled in here"),
        ({"auth": {"header": {"name": "A", "value": {"env": "A"}, "prefix": V}}}, "only in its"),
        ({"auth": {"oauth2": GRANT | {"token_url": f"https://{V}/token"}}}, "only a subdomain"),
        (
            {"auth": {"oauth2": GRANT}, "client_certificate": {"file": "/run/${tenant.name}"}},
            "would share one OAuth token",
        ),
        ({"kind": "mcp", "server": V}, "write the name out"),
        ({"account": V, "webhook": EVENTS}, "could not be told apart"),
        ({"headers": {"A": V}, "webhook": EVENTS | {"account": "event.a"}}, "nothing to compare"),
        ({"account": V, "webhook": EVENTS | {"account": "tenant.vars.v"}}, "must read the event"),
        ({"account": V, "webhook": EVENTS | {"account": "${event.a}"}}, "CEL already"),
        (
            {
                "headers": {"Account": V},
                "types": {"credit": credit(request={"headers": {"account": "${params.memo}"}})},
            },
            "sets this header for each tenant",
        ),
    ],
)
def test_a_file_is_refused_with_the_fix(keys, fix):
    with pytest.raises(ConfigError) as refused:
        catalog(**keys)
    assert fix in str(refused.value)


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        *(
            ({"base_url": f"https://{V}.billing.invalid"}, value, "would change the host")
            for value in ("a.b", "a/", "a#", "a:1", "a@b", "-a", "a_b", "a%2e")
        ),
        ({"base_url": f"https://shop-{V}.billing.invalid"}, "a" * 60, "over 63"),
        ({"base_url": f"{URL}/{V}"}, "..", "change the path"),
        *(({"headers": {"A": V}}, value, "one line") for value in ("a\r\nB: c", "é", "a" * 1001)),
        *(({"headers": {"A": V}}, value, "text or a whole") for value in (True, 1.5, ["a"])),
        *(({"headers": {"A": V}}, value, "missing") for value in (None, " ")),
    ],
)
def test_a_value_that_does_not_fit_its_place_is_refused(keys, value, cause):
    with pytest.raises(Invalid, match=cause):
        catalog(**keys).provider_for("billing", tenant(v=value))


@pytest.mark.parametrize("beside", ["${tenant.name}", "${tenant.vars.absent}"])
def test_a_variable_is_checked_when_it_is_set_whatever_stands_beside_it(beside):
    written = catalog(base_url=f"https://{beside}-{V}.billing.invalid")
    written.require_usable_vars(tenant("not_a_label", v="eu"))
    with pytest.raises(Invalid, match="v would change the host"):
        written.require_usable_vars(tenant(v="a.b"))


@pytest.mark.parametrize(
    ("keys", "path", "warns"),
    [
        ({}, "/credits", True),
        ({"webhook": EVENTS | {"account": "event.account"}}, "/credits", True),
        ({"headers": {"Account": V}}, "/credits", False),
        ({}, "/${effect.tenant}/credits", False),
    ],
)
def test_an_account_that_no_call_carries_is_warned_of(keys, path, warns):
    written = catalog({"credit": credit(request={"path": path})}, account=V, **keys)
    assert any("billing.account" in each for each in warnings_of(written.config)) == warns


def test_a_value_stays_data_in_its_place():
    written = catalog(
        base_url="https://${tenant.vars.shop.site}.billing.invalid/" + V,
        headers={"A": V},
        auth={"bearer": {"http": {"url": URL + "/${tenant.name}", "field": "k.${tenant.name}"}}},
    )
    value = "a/../${tenant.name}?"
    own = written.provider_for("billing", tenant("x.y", v=value, shop={"site": "Acme"}))
    assert own.base_url == "https://acme.billing.invalid/a%2F..%2F%24%7Btenant.name%7D%3F"
    assert (own.headers, own.auth.bearer.name) == ({"A": value}, f"{URL}/x.y#/k/x.y")


def test_every_field_that_reads_the_tenant_is_part_of_the_account():
    written = catalog(account="main", headers={"A": "${tenant.vars.a}", "B": "${tenant.vars.b}"})
    values = [("1", "23"), ("12", "3"), ("23", "1"), ("1", "2")]
    found = [written.provider_for("billing", tenant(a=a, b=b)).account_id for a, b in values]
    assert len(set(found)) == len(values)
    assert written.provider_for("billing", tenant("birch", a=1, b=23)).account_id == found[0]


def test_a_provider_that_reads_no_tenant_keeps_its_account():
    for keys, account in (({}, URL), ({"account": "${STAGE}"}, "${STAGE}")):
        assert catalog(**keys).provider_for("billing", tenant()).account_id == account


async def test_tenants_keep_their_own_mcp_sessions_up_to_a_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "a-token")
    monkeypatch.setattr(transport, "MOST_TENANTS_SESSIONS", 2)
    server = ScriptedRemote(tmp_path)
    written = catalog(**server.provider, headers={"Account": V}).providers["billing"]
    own = [written.for_tenant(tenant(v=number)) for number in range(3)]
    try:
        async with aclosing(ProviderClient()) as client:
            assert "none is named" in await client.prepare(written)
            for each in own:
                assert not client.is_ready(each)
                assert await client.prepare(each) is None
            await client.keep_only([written])
            assert list(map(client.is_ready, own)) == [False, True, True]
            await client.keep_only([])
            assert not client.holds_providers
    finally:
        server.stop()
