"""A pacing shares its queue with other pauses, and its transactions with other locks."""

import pytest

from onceward.store.engine.database import Transaction
from onceward.store.engine.dialect import Lock
from tests.recovery.support import BUDGET, declined, pause, resume
from tests.recovery.test_pacing import pace, paced, queue, sends
from tests.support.configs import PRECONDITION, credit


def test_it_ends_although_a_narrower_pause_holds_part_of_its_queue(world):
    world.configure(types={"credit": credit(), "letter": credit()})
    pause(world, type="letter")
    queue(world, 3, "letter", type="letter")
    _, pacing = paced(world, 2)
    assert pacing["left"]["queued"] == 2

    world.work("1m")

    assert (sends(world), world.items("/v1/pacings")) == (2, [])
    world.provider.script("later", declined(500))
    world.admit("later")
    world.work()
    assert [each["type"] for each in world.items("/v1/pauses")] == ["letter"]


def test_it_outlasts_a_pause_that_holds_all_of_its_queue(world):
    paced(world, 8)
    everything = pause(world)
    world.work("1m")
    resume(world, everything)
    world.work()
    assert sends(world) == 3


@pytest.mark.parametrize("fails", [True, False])
def test_its_last_transaction_takes_locks_in_order(world, monkeypatch, fails):
    budget = BUDGET | {"limit": 1000}
    world.configure(types={"credit": credit(precondition=PRECONDITION)}, budgets=[budget])
    held = pause(world, provider="billing")
    queue(world, 1)
    if fails:
        world.provider.script("c0", declined(429))
    else:
        world.admit("expires", expires_in="1s")
        world.clock.advance("2s")
    pace(world, held)
    taken, lock = [], Transaction.lock

    def noting(tx, kind, names):
        if names := list(names):
            taken.append((tx, kind))
        lock(tx, kind, names)

    monkeypatch.setattr(Transaction, "lock", noting)
    world.work("5s")

    assert (world.items("/v1/pacings"), len(world.items("/v1/pauses"))) == ([], fails)
    [noted] = [tx for tx, kind in taken if kind is Lock.STREAM]
    kinds = [kind for tx, kind in taken if tx is noted]
    assert kinds == sorted(kinds, key=list(Lock).index)
