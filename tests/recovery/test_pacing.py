"""A pause that is lifted gradually keeps its pace, stops on errors, and ends by itself."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

from tests.recovery.support import ANSWER_LOST, admit_many, declined, pause, resume
from tests.support.configs import PRECONDITION, credit, proposal
from tests.support.world import ok

KINDS = pytest.mark.parametrize(
    "kind", [credit(), credit(precondition=PRECONDITION)], ids=["plain", "precondition"]
)


def queue(world, count, name="c", **keys):
    for start in range(count):
        admit_many(world, [proposal(f"{name}{start}", **keys)])
        world.clock.advance("1ms")


def pace(world, held, first=2, per_second=2):
    body = {"first": first, "per_second": per_second}
    return ok(world.call("op", "POST", f"/v1/pauses/{held['id']}/pace", body))


def paced(world, count, **numbers):
    held = pause(world, provider="billing")
    queue(world, count)
    return held, pace(world, held, **numbers)


def sends(world):
    return sum(request.method == "POST" for request in world.provider.requests)


@contextmanager
def statements():
    seen = []

    def note(connection, cursor, statement, *_):
        seen.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)


@KINDS
def test_nodes_share_one_pace_which_ends_when_the_queue_has_drained(world, kind):
    world.configure(types={"credit": kind})
    _, pacing = paced(world, 8)
    assert pacing["left"] == {"queued": 8, "seconds": 3, "expiring": 0}
    assert world.items("/v1/pauses") == []
    with world.another_node() as other:
        for tick in range(6):
            for node in (world, other) if tick % 2 else (other, world):
                node.work()
            assert sends(world) == 3 + tick
            world.clock.advance("500ms")
    world.work()
    assert world.items("/v1/pacings") == world.items("/v1/pauses") == []
    queue(world, 5, "d")
    world.work()
    assert sends(world) == 13


def test_nodes_that_claim_at_once_share_one_trial(world):
    paced(world, 12, first=3)
    with world.another_node() as other, ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda node: node.claim(), [world, other] * 3))
    assert sum(map(len, claims)) == 3


def test_the_rest_wait_until_all_of_the_first_are_accepted(world):
    paced(world, 6, per_second=1000)
    one, two = world.claim()
    world.record(world.perform(one))
    world.clock.advance("2s")
    assert world.claim() == []
    waiting = world.items("/v1/effects", state="authorized")
    assert {each["waiting"]["reason"] for each in waiting} == {"pace"}
    world.record(world.perform(two))
    assert len(world.claim()) == 1


@pytest.mark.parametrize("error", [ANSWER_LOST, declined(429)], ids=["unknown", "failure"])
@pytest.mark.parametrize(("customer", "sent"), [("c1", 2), ("c4", 5)], ids=["trial", "later"])
def test_an_error_brings_the_pause_back_and_says_why(world, provider, error, customer, sent):
    provider.script(customer, error)
    held, _ = paced(world, 9)
    world.work(over="1m")
    [back] = world.items("/v1/pauses")
    assert (sends(world), back["id"], world.items("/v1/pacings")) == (sent, held["id"], [])
    assert back["stopped"]["sent"] == sent and back["stopped"]["why"].startswith("A send")


def test_a_few_refusals_pass_and_a_run_of_them_stops_it(world, provider):
    for number in (2, 3, 5, 6, 7, 8, 9):
        provider.script(f"c{number}", declined(400))
    paced(world, 14)
    world.work(over="1m")
    [back] = world.items("/v1/pauses")
    assert sends(world) == 10 and "5 calls in a row" in back["stopped"]["why"]


def test_a_node_that_dies_with_a_trial_send_stops_it(world):
    paced(world, 6)
    assert len(world.claim()) == 2
    with world.another_node() as restarted:
        restarted.work(over="1m")
    [back] = world.items("/v1/pauses")
    assert (sends(world), back["stopped"]["why"]) == (0, "A send was never answered.")


def test_an_operator_stops_it_and_then_lifts_it_fully(world):
    held, _ = paced(world, 9)
    world.work()
    for _ in range(2):
        stopped = ok(world.call("op", "POST", f"/v1/pacings/{held['id']}/stop"))["stopped"]
    world.work(over="1m")
    assert (sends(world), stopped["by"]) == (3, "op")
    assert pace(world, held) == pace(world, held)
    assert world.call("op", "POST", f"/v1/pauses/{held['id']}/pace", {}).status_code == 409
    resume(world, held)
    world.work()
    assert (sends(world), world.items("/v1/pacings")) == (9, [])


def test_it_neither_slows_other_sends_nor_overrides_another_pause(world, provider):
    world.configure(types={"credit": credit(), "other": credit()})
    held, second = pause(world, type="credit"), pause(world, type="credit")
    queue(world, 6), queue(world, 6, "d", type="other")
    pace(world, held)
    world.work(over="5s")
    assert sends(world) == 6
    resume(world, second)
    world.work()
    assert sends(world) == 9


def test_a_pacing_waits_behind_an_open_breaker_and_then_keeps_its_pace(world, provider):
    world.configure(billing={"breaker": {"failures": 1, "cooldown": "10s"}})
    provider.script("ada", ANSWER_LOST), provider.script("c0", ANSWER_LOST)
    world.admit()
    world.work()
    queue(world, 20)
    body = {"provider": "billing", "reason": "Coming back.", "first": 2, "per_second": 1}
    ok(world.call("op", "POST", "/v1/pacings", body), 201)
    world.work(over="15s")
    assert (sends(world), world.items("/v1/pauses")) == (2, [])
    world.work(over="17500ms")
    assert sends(world) == 2 + 2 + 3


def test_the_forecast_counts_what_would_expire_first(world):
    held = pause(world)
    queue(world, 10, expires_in="5500ms")
    left = pace(world, held, per_second=1)["left"]
    assert left == {"queued": 10, "seconds": 8, "expiring": 3}


@pytest.mark.parametrize("body", [{"first": 0}, {"per_second": 0}, {"per_second": "fast"}])
def test_a_bad_pace_leaves_the_pause_in_force(world, body):
    held = pause(world)
    assert world.call("op", "POST", f"/v1/pauses/{held['id']}/pace", body).status_code == 422
    assert world.items("/v1/pauses") == [held]


def test_with_no_pacing_a_healthy_send_neither_reads_one_nor_writes_its_health(world):
    world.admit()
    world.work()
    queue(world, 3)
    with statements() as seen:
        world.work()
    assert sends(world) == 4 and any("onceward_gates" in each for each in seen)
    assert not any("onceward_pacers" in each or "INTO onceward_gates" in each for each in seen)
