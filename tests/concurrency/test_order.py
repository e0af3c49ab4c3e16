"""Every use case takes its locks in the one stated order, so no two nodes can deadlock."""

import pytest

from onceward.ledger.admission import twin_search
from onceward.ledger.core.use_case import writes
from onceward.store.engine.dialect import Lock
from onceward.store.queries import effects
from tests.simulation.rig import open_rig
from tests.simulation.run import simulate
from tests.simulation.themes import theme_of
from tests.support.configs import proposal
from tests.support.lock_order import watching_lock_order
from tests.support.world import ok

CAP = {"name": "cap", "unit": "USD", "limit": 9999, "window": "total"}


@pytest.fixture
def breaches():
    with watching_lock_order() as found:
        yield found


def propose_all(world, *proposals):
    return ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": proposals}))


def test_a_row_that_is_locked_after_a_budget_is_noticed(world, breaches):
    id = world.admit()["id"]

    def backwards(uow):
        uow.tx.lock(Lock.BUDGET, ["cap"])
        effects.by_id(uow.tx, [id], lock=True)

    world.ledger.run(writes(backwards))
    assert [each.partition(":")[0] for each in breaches] == ["EFFECT after BUDGET"]


def test_dependencies_by_id_and_by_key_are_locked_together_and_first(world, breaches):
    world.configure(budgets=[CAP])
    by_id, by_key = world.admit("ada"), world.admit("bob")
    world.admit("cy", after={"one": by_id["id"], "two": by_key["key"]})
    assert breaches == []


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_dependency_that_another_node_admits_meanwhile_is_locked_in_order_too(
    world, breaches, monkeypatch
):
    world.configure(budgets=[CAP])
    world.token("agent")
    identify, rivals, locked = twin_search.identify, [], []

    def overtaken(uow, submissions, known):
        if uow.tx.dialect is world.service.database.dialect:
            rivals[:] = rivals or [other.admit("ada", key="first")]
            locked.append(known.by_id(rivals[0]["id"]) is not None)
        return identify(uow, submissions, known)

    monkeypatch.setattr(twin_search, "identify", overtaken)
    with world.another_node() as other:
        second = proposal("bob", key="second", after={"first": "first"})
        propose_all(world, proposal("ada", key="first"), second)
    [dependant] = world.items("/v1/effects", key="second")
    assert (dependant["after"], locked, breaches) == ({"first": rivals[0]["id"]}, [False, True], [])


@pytest.mark.slow
def test_no_theme_of_the_simulation_breaks_the_order(breaches):
    with open_rig() as rig:
        for seed in {theme_of(seed).name: seed for seed in range(100)}.values():
            assert not simulate(rig, seed).broken
    assert set(breaches) == set()
