"""Rows that name tenants, in the released table."""

import pytest

from onceward.outbox.table import RowState
from tests.support.configs import proposal


@pytest.fixture
def rig(rig):
    rig.world.onboard("acme")
    rig.world.onboard("birch")
    rig.world.enrol("agent", "agent", tenants=["*"])
    return rig


def first(tenant):
    return proposal("ada", key="first", tenant=tenant)


def second(tenant):
    return proposal("bob", key="second", tenant=tenant, after={"credit": "first"})


def test_a_row_waits_for_its_own_tenants_key(rig, application):
    application.stage(first("acme"), first("nobody"), second("birch"), second("acme"))
    assert rig.drain() == ["forwarded", "invalid", "pending", "forwarded"]
    assert [row.tenant for row in rig.rows.unforwarded([RowState.PENDING], 9)] == ["birch"]

    application.stage(first("birch"))
    assert rig.drain() == ["forwarded", "invalid", *["forwarded"] * 3]
    effects = {(each["tenant"], each["key"]): each for each in rig.effects()}
    for tenant in ("acme", "birch"):
        assert effects[tenant, "second"]["after"] == {"credit": effects[tenant, "first"]["id"]}


def test_a_principals_only_tenant_may_be_left_out_of_either_row(rig, application):
    rig.world.enrol("agent", "agent", tenants=["acme"])
    application.stage(second(None), first("acme"), first("birch"))
    assert rig.drain() == ["forwarded", "forwarded", "out_of_scope"]


def test_rows_past_a_quota_wait_as_long_as_asked_and_hold_up_no_other_tenant(rig, application):
    rig.world.call("admin", "PATCH", "/v1/principals/agent", {"rate": "1/m"})
    relay = rig.relay()
    application.stage(proposal("eve", tenant="acme"), first("acme"), second("acme"))
    relay.drain()
    application.stage(first("birch"))
    relay.drain()
    assert application.states() == ["forwarded", "pending", "pending", "forwarded"]
    assert rig.batches == [["task/eve", "first"], ["first"]]
    for _ in range(2):
        rig.world.clock.advance("1m")
        relay.drain()
    assert application.states() == ["forwarded"] * 4


def test_a_row_goes_soon_after_the_quota_that_it_waits_for_is_lifted(rig, application):
    rig.world.call("admin", "PATCH", "/v1/principals/agent", {"rate": "1/h"})
    relay = rig.relay()
    application.stage(proposal("eve", tenant="acme"), first("acme"))
    relay.drain()
    assert application.states() == ["forwarded", "pending"]
    rig.world.call("admin", "PATCH", "/v1/principals/agent", {"rate": "none"})
    rig.world.clock.advance("1m")
    relay.drain()
    assert application.states() == ["forwarded"] * 2
