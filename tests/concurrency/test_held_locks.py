"""While another node holds a lock, only the callers who need that lock wait."""

import asyncio
from functools import partial

import pytest

from onceward.domain.limits import fitting
from onceward.domain.tenants.accounts import Account
from onceward.ledger.core.use_case import governs
from onceward.ledger.delivery.claim import claim
from onceward.ledger.delivery.sweep import sweep
from onceward.ledger.loaders import pacers
from onceward.store.engine import batching
from onceward.store.engine.dialect import Lock
from onceward.store.engine.locking import waits
from onceward.store.engine.locking.advisory import locking_names
from onceward.store.engine.locking.waits import Blocked, Wait
from onceward.store.queries.delivery import lines
from tests.audit.support import faults, rows
from tests.concurrency.locks import holding_budget, writing
from tests.support.configs import credit, proposal
from tests.support.world import ok, refusal

pytestmark = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
EACH = {"name": "each", "unit": "USD", "limit": 1000, "window": "day", "per": "${params.customer}"}


@pytest.fixture(autouse=True)
def _budget(world, monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE_SECONDS", 120)
    world.configure(budgets=[EACH])
    world.token("agent")


def start(world, path, body):
    return asyncio.create_task(world.send("agent", "POST", path, body))


def claimed(world):
    jobs = world.run(world.ledger.call_unthrottled(claim, {})).jobs
    return sorted(job.context.effect.params["customer"] for job in jobs)


def test_batch_mates_and_later_callers_pass_a_blocked_proposal(world):
    async def propose():
        with holding_budget(world, "each", "ada"):
            blocked = [start(world, "/v1/effects", proposal("ada", key=key)) for key in "abc"]
            mates = [start(world, "/v1/effects", proposal(name)) for name in ("bob", "cy")]
            passed = [
                *await asyncio.gather(*mates),
                await start(world, "/v1/effects", proposal("di")),
            ]
            assert not any(each.done() for each in blocked)
        return passed + await asyncio.gather(*blocked)

    assert [each.status_code for each in world.run(propose())] == [201] * 6
    assert faults(world) == []


def test_a_request_that_is_blocked_midway_keeps_its_order_and_its_results(world, monkeypatch):
    monkeypatch.setattr(batching, "LARGEST_BATCH", 1)
    names = ["bob", "ada", "cy"]

    async def propose():
        with holding_budget(world, "each", "ada"):
            batch = start(world, "/v1/effects/batch", {"effects": list(map(proposal, names))})
            for name in ("di", "ed", "flo"):
                ok(await start(world, "/v1/effects", proposal(name)), 201)
            assert not batch.done()
        return await batch

    answers = ok(world.run(propose()))["items"]
    assert [each["params"]["customer"] for each in answers] == names
    stored = [each["params"]["customer"] for each in world.items("/v1/effects", order="asc")]
    assert [name for name in stored if name in names] == names


def test_blocked_steps_leave_the_writers_free(world):
    effects = [world.admit(f"c{number}") for number in range(6)]

    async def cancel():
        with writing(world.database_url, "SELECT FROM onceward_effects FOR UPDATE"):
            blocked = [start(world, f"/v1/effects/{each['id']}/cancel", None) for each in effects]
            ok(await start(world, "/v1/runs/r/acquire", {"instance": "one"}))
            ok(await start(world, "/v1/effects", proposal("bob")), 201)
            assert not any(each.done() for each in blocked)
        return await asyncio.gather(*blocked)

    assert {ok(each)["state"] for each in world.run(cancel())} == {"cancelled"}


def test_a_caller_whose_lock_never_comes_is_told_to_repeat(world, monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE_SECONDS", 0)
    with holding_budget(world, "each", "ada"):
        refused = world.propose("ada")
    assert (*refusal(refused), refused.headers["retry-after"]) == (503, "unavailable", "1")
    world.admit("ada")


def test_sends_take_no_turns_on_a_budget_that_has_room_for_all_its_holders(world):
    world.admit("ada", 1000)
    sharing = partial(locking_names, Lock.SPENDING, shared=True)
    with holding_budget(world, "each", "ada"), holding_budget(world, "each", "ada", sharing):
        assert claimed(world) == ["ada"]


def test_where_it_has_not_a_send_waits_for_the_others_and_holds_up_no_claim(world):
    for name, key in (("ada", "a1"), ("ada", "a2"), ("bob", "b")):
        world.admit(name, 400, key=key)
    world.configure(budgets=[EACH | {"limit": 500}])
    with holding_budget(world, "each", "ada", partial(locking_names, Lock.SPENDING, shared=True)):
        assert claimed(world) == ["bob"]
    world.clock.advance("1s")
    assert claimed(world) == ["ada"]


def test_a_total_whose_row_is_held_stops_only_its_own_sends(world):
    world.admit("ada")
    world.admit("bob")
    row = "SELECT FROM onceward_budget_lines WHERE share = 'ada' FOR UPDATE"
    with writing(world.database_url, row):
        assert claimed(world) == ["bob"]
    world.clock.advance("1s")
    assert claimed(world) == ["ada"]


def test_a_send_that_finds_the_room_gone_under_its_lock_takes_turns(world, monkeypatch):
    world.admit("ada")
    answers = iter([True, False, False])
    monkeypatch.setattr(fitting, "has_room_for_holders", lambda *_: next(answers))
    attempt = world.ledger._transaction(claim, {})
    with holding_budget(world, "each", "ada"), pytest.raises(Blocked):
        attempt(Wait.SHORT)


def test_a_held_limiter_stops_only_its_own_provider(world):
    mail = {"base_url": world.provider.url}
    types = {"credit": credit(), "mail": credit(provider="mail")}
    world.configure(billing={"rate": "100/s"}, providers={"mail": mail}, types=types)
    world.admit("ada")
    world.admit("bob", type="mail")
    with writing(world.database_url, locking_names(Lock.LIMITER, [Account("billing").key])):
        assert claimed(world) == ["bob"]
    assert claimed(world) == ["ada"]


@pytest.mark.parametrize("in_lines", [False, True])
def test_a_held_pacing_stops_only_the_sends_that_it_covers(world, in_lines, monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE_SECONDS", 0)
    world.configure(types={"credit": credit(), "mail": credit()})
    world.ledger.run(governs(lambda uow: lines.set_crowded(uow.tx, in_lines)))
    world.admit("ada")
    world.admit("bob", type="mail")
    pacing = ok(world.call("op", "POST", "/v1/pacings", {"type": "credit", "reason": "Slow."}), 201)
    with writing(world.database_url, locking_names(Lock.PACER, [pacing["pause"]["id"]])):
        assert claimed(world) == ["bob"]
        world.run(world.ledger.call_unthrottled(pacers.end_drained))
    assert claimed(world) == ["ada"]


def test_a_total_whose_row_is_held_delays_only_its_own_expiries(world, monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE_SECONDS", 0)
    effects = [world.admit(name, expires_in="1m") for name in ("ada", "bob")]
    world.clock.advance("2m")

    def swept():
        world.run(world.ledger.call_unthrottled(sweep))
        query = "SELECT id FROM onceward_effects WHERE state = 'expired' ORDER BY position"
        return [id for (id,) in rows(world, query)]

    row = "SELECT FROM onceward_budget_lines WHERE share = 'ada' FOR UPDATE"
    with writing(world.database_url, row):
        assert swept() == [effects[1]["id"]]
    assert (swept(), faults(world)) == ([each["id"] for each in effects], [])
