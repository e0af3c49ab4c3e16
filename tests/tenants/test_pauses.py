"""Pausing one tenant, and what its own operators may do."""

import pytest

from tests.recovery.support import pause, resume
from tests.support.world import ok, refusal
from tests.tenants.test_dispatch import called, queue, rows, serve, status


@pytest.fixture(autouse=True)
def _two_tenants(world):
    serve(world, "acme", "birch")
    world.enrol("acme-op", "operator", tenants=["acme"])
    world.enrol("a-op", "operator", tenants=["a*"])


def ask(world, who, **scope):
    return world.call(who, "POST", "/v1/pauses", {"reason": "Checking.", **scope})


def test_a_tenants_operator_pauses_and_paces_only_that_tenant(world):
    made = ok(ask(world, "acme-op"), 201)
    queue(world, "acme", 6), queue(world, "birch", 6)
    world.work(over="1m")
    assert (called(world), rows(world)) == ({"birch": 6}, {"paused": {"acme": 6}})
    assert (status(world)["paused"], status(world, "acme-op")["paused"]) == (False, True)

    pace = {"first": 1, "per_second": 1}
    pacing = ok(world.call("acme-op", "POST", f"/v1/pauses/{made['id']}/pace", pace))
    queue(world, "birch", 6, start=6)
    world.work(over="1s")
    assert (pacing["left"]["queued"], called(world)) == (6, {"acme": 3, "birch": 12})
    world.work(over="5s")
    assert called(world)["acme"] == 6


@pytest.mark.parametrize(
    ("who", "scope", "answer"),
    [
        ("op", {"tenant": "nobody"}, 422),
        ("op", {"tenant": "Acme"}, 422),
        ("op", {"tenant": "acme", "principal": "birch"}, 422),
        ("a-op", {}, 422),
        ("acme-op", {"tenant": "birch"}, 403),
        ("acme-op", {"tenant": "nobody"}, 403),
    ],
)
def test_a_pause_that_would_stop_nothing_or_anothers_sends_is_refused(world, who, scope, answer):
    assert (ask(world, who, **scope).status_code, world.items("/v1/pauses")) == (answer, [])


def test_a_tenants_operator_learns_of_a_wider_pause_only_that_it_holds_them(world):
    wider = pause(world, provider="billing")
    hidden = pause(world, tenant="birch"), pause(world, principal="birch")
    queue(world, "acme")
    [shown] = world.items("/v1/pauses", "acme-op")
    assert (shown["id"], shown["by"]) == (wider["id"], "staff")
    assert shown["reason"] != wider["reason"] and status(world, "acme-op")["pauses"] == [shown]

    def lift(each):
        return refusal(world.call("acme-op", "DELETE", f"/v1/pauses/{each['id']}"))[0]

    assert [lift(each) for each in (wider, *hidden)] == [403, 404, 404]
    same = [ask(world, "acme-op", principal=name).json() for name in ("birch", "nobody")]
    assert same[0] == same[1]
    resume(world, wider)
    world.work()
    assert called(world) == {"acme": 1}


def test_only_staff_lift_a_pause_that_staff_put_on_a_tenant(world):
    by_staff, own = pause(world, tenant="acme"), ok(ask(world, "acme-op"), 201)
    queue(world, "acme")
    path = f"/v1/pauses/{by_staff['id']}"
    assert "Staff made" in ok(world.call("acme-op", "DELETE", path), 403)["detail"]
    ok(world.call("acme-op", "POST", f"{path}/pace", {"first": 1, "per_second": 1}), 403)
    assert world.call("a-op", "DELETE", f"/v1/pauses/{own['id']}").is_success
    world.work()
    assert not called(world)
    assert world.call("op", "DELETE", path, headers={"Onceward-Tenant": "acme"}).is_success
    world.work()
    assert called(world) == {"acme": 1}
