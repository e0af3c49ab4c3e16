"""Whose a notification is, and whose rate it counts against."""

import pytest

from onceward.catalog.loading.load import ConfigError
from onceward.dispatch.summarizing import Summarizer
from onceward.ledger.delivery.reminding import remind
from tests.support.configs import credit
from tests.support.world import ok

HOLD = {
    "types": {"credit": credit(), "message": credit()},
    "policy": [{"name": "all", "approvals": 1}],
}
TOLD = {
    "when": 'effect.state == "pending"',
    "type": "message",
    "params": {"customer": "leads", "amount": 1, "memo": "${effect.tenant} ${notice.held_back}"},
}
ACCOUNTS = {"headers": {"Account": "${tenant.vars.account}"}}


@pytest.fixture
def world(world):
    world.onboard("acme", account="acct_a", channel="ours")
    world.onboard("birch", account="acct_b")
    world.enrol("acme-op", "operator", tenants=["acme"])
    return world


def notifications(world, who="op"):
    return world.items("/v1/effects", who, principal="onceward")


@pytest.mark.parametrize("reminder", [{}, {"after": "1m"}])
def test_a_rate_and_its_summary_are_for_each_tenant(world, reminder):
    world.configure(**HOLD, notify=[TOLD | {"rate": "1/h"} | reminder])
    for customer, who in zip("abcde", ["acme"] * 3 + ["birch"] * 2, strict=True):
        world.admit(customer, who=who)
    world.clock.advance("2m")
    while world.ledger.run(remind):
        pass
    world.clock.advance("1h")
    world.run(Summarizer(world.ledger).run_once())
    told = sorted((each["params"]["memo"], each["tenant"]) for each in notifications(world))
    assert told == [(memo, None) for memo in ("acme 0", "acme 2", "birch 0", "birch 1")]
    assert notifications(world, "acme-op") == []


def test_a_tenants_own_goes_through_its_account_or_fails_alone(world, provider):
    entry = TOLD | {"params": {"customer": "${tenant.vars.channel}", "amount": 1}}
    with pytest.raises(ConfigError, match="add `tenant: true`"):
        world.configure(**HOLD, billing=ACCOUNTS, notify=[entry])
    cancelled = entry | {"tenant": True, "when": 'effect.state == "cancelled"'}
    world.configure(**HOLD, billing=ACCOUNTS, notify=[entry | {"tenant": True}, cancelled])
    effect, _ = world.admit(who="acme"), world.admit(who="birch")
    world.work()
    [sent] = provider.received("ours")
    assert {name.lower(): value for name, value in sent.headers.items()}["account"] == "acct_a"
    ok(world.call("admin", "POST", "/v1/tenants/acme/disable"))
    ok(world.step("op", effect, "cancel"))
    assert notifications(world) == notifications(world, "acme-op")
    assert [each["tenant"] for each in notifications(world)] == ["acme"]
