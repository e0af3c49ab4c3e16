"""A database that falls behind causes refusals, and waiting callers cost it next to nothing."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from sqlalchemy import event

from onceward.ledger.core import wakeups
from onceward.ledger.delivery.claim import claim
from onceward.ledger.queries import reading
from onceward.store.engine import batching, fair_queue, overload
from onceward.store.engine.dialect import Access
from onceward.store.engine.locking.lanes import READERS
from tests.support.configs import proposal
from tests.support.world import ok, refusal

ROOM = 10
REQUESTS = {
    "read": lambda n, id: ("GET", "/v1/effects"),
    "batched read": lambda n, id: ("GET", f"/v1/effects/{id}"),
    "write": lambda n, id: ("POST", f"/v1/runs/run-{n}/acquire", {"instance": "one"}),
    "batched write": lambda n, id: ("POST", "/v1/effects", proposal(f"customer-{n}")),
}


@pytest.fixture(params=REQUESTS)
def ask(request, world):
    id = world.admit()["id"]
    return lambda n: asyncio.create_task(world.send("agent", *REQUESTS[request.param](n, id)))


@asynccontextmanager
async def database_stalled(world):
    database, resume = world.service.database, threading.Event()
    stuck = [
        asyncio.create_task(database.lanes.by_access[access].run(resume.wait))
        for access in (Access.READ, Access.WRITE)
        for _ in range(READERS)
    ]
    await asyncio.sleep(0)  # The tasks take the threads before any request can.
    try:
        yield
    finally:
        resume.set()
        await asyncio.gather(*stuck)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def is_overload(answer):
    return (*refusal(answer), answer.headers["retry-after"]) == (503, "unavailable", "1")


def test_past_a_full_queue_callers_are_refused_while_the_database_still_hangs(
    world, ask, monkeypatch
):
    for access in (Access.READ, Access.WRITE):
        monkeypatch.setattr(
            world.service.database.lanes.by_access[access]._queue, "_places", 2 * ROOM
        )
    monkeypatch.setattr(batching, "MOST_WAITING", ROOM + 3)
    world.ledger._batchers.clear()

    async def flood():
        async with database_stalled(world):
            asked = [ask(n) for n in range(10 * ROOM)]
            # One batch may be on its way, besides those that wait.
            await until(lambda: sum(each.done() for each in asked) >= 8 * ROOM)
            claiming = asyncio.create_task(world.ledger.call_unthrottled(claim, {}))
        assert (await claiming).jobs, "the dispatcher is never refused"
        answers = await asyncio.gather(*asked)
        refused = [n for n, answer in enumerate(answers) if not answer.is_success]
        assert ROOM <= len(answers) - len(refused) <= 2 * ROOM
        assert all(is_overload(answers[n]) for n in refused)
        assert (await ask(refused[0])).is_success

    world.run(flood())


def test_a_short_queue_that_has_stopped_moving_takes_no_more(world, ask, monkeypatch):
    monkeypatch.setattr(fair_queue, "STALLED_SECONDS", 0)

    async def trickle():
        asked = []
        async with database_stalled(world):
            while not any(each.done() for each in asked):
                assert len(asked) < 20
                asked.append(ask(len(asked)))
                await asyncio.wait(asked, timeout=0.1, return_when=asyncio.FIRST_COMPLETED)
        return await asyncio.gather(*asked)

    first, *_, last = world.run(trickle())
    assert first.is_success
    assert is_overload(last)


def test_work_that_waited_too_long_is_refused_and_not_done(world, monkeypatch):
    effect = world.admit()
    with monkeypatch.context() as patched:
        patched.setattr(overload, "STALE_SECONDS", 0)
        assert is_overload(world.step("agent", effect, "cancel"))
    assert world.get(effect)["state"] == "authorized"


def test_long_polls_hold_no_connection_share_their_polls_and_are_limited(world, monkeypatch):
    waits = 100
    monkeypatch.setattr(wakeups, "MOST_WATCHERS", waits)
    path = f"/v1/effects/{world.admit()['id']}"
    pool, transactions = world.service.database.dialect.engine.pool, []
    event.listen(pool, "checkin", lambda *_: transactions.append(1))

    async def wait_for_another_node(other):
        asked = [
            asyncio.create_task(world.send("agent", "GET", f"{path}?wait=60"))
            for _ in range(waits + 1)
        ]
        [refused], waiting = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
        assert is_overload(refused.result())
        await asyncio.sleep(2 * reading.POLL_SECONDS)
        await until(lambda: pool.checkedout() == 0)
        assert len(transactions) < waits / 2
        assert ok(await world.send("agent", "GET", path))["state"] == "authorized"
        ok(await other.send("agent", "POST", f"{path}/cancel"))
        async with asyncio.timeout(40):
            return await asyncio.gather(*waiting)

    with world.another_node() as other:
        answers = world.run(wait_for_another_node(other))
    assert [ok(answer)["state"] for answer in answers] == ["cancelled"] * waits


@pytest.mark.parametrize(("step", "body"), [("extend", None), ("report", {"is": "unknown"})])
def test_a_flood_of_false_tickets_leaves_room_for_a_worker(world, monkeypatch, step, body):
    monkeypatch.setattr(batching, "MOST_WAITING", ROOM)
    world.token("agent"), world.token("op")

    def ask(who):
        return asyncio.create_task(world.send(who, "POST", f"/v1/work/none/{step}", body))

    async def flood():
        async with database_stalled(world):
            asked = [ask("agent") for _ in range(4 * ROOM)]
            await until(lambda: sum(each.done() for each in asked) >= 2 * ROOM)
            asked += [ask("agent") for _ in range(ROOM)]
            await until(lambda: sum(each.done() for each in asked) >= 3 * ROOM)
            other = ask("op")
            await asyncio.wait([other], timeout=0.2)
        return await asyncio.gather(*asked), await other

    flooded, other = world.run(flood())
    assert is_overload(flooded[-1])
    assert other.status_code != 503
