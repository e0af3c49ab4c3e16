"""New limits are counted in steps while writes go on, and come into force complete."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random

import pytest

from onceward.contract.problems import Unavailable
from onceward.dispatch.purging import Purger
from onceward.ledger.admin import recount, recount_steps
from onceward.ledger.admin.recount import Recount
from onceward.ledger.admin.recount_steps import Overtaken
from onceward.store.engine.dialect import Access
from onceward.store.queries.delivery import queues
from tests.audit.support import faults, rows
from tests.support.configs import LARGE
from tests.support.world import ok, refusal

CUSTOMERS = "ada", "bob", "cy"
EACH = {"name": "each", "unit": "USD", "limit": 9999, "window": "day", "per": "${params.customer}"}
CAP = {"name": "cap", "per": "${params.customer}", "when": "recent.amount > 9999", "deny": "No."}
STORED = 12


class Crash(BaseException):
    pass


@pytest.fixture
def stored(world, monkeypatch):
    monkeypatch.setattr(recount, "STEP", 2)
    return [world.admit(CUSTOMERS[at % 3], 100, key=f"old/{at}") for at in range(STORED)]


def between_steps(world, monkeypatch, action):
    """Calls `action` with the number of each transaction that a command is about to begin."""
    run, numbers = world.ledger.run, count()
    monkeypatch.setattr(world.ledger, "run", lambda *args: (action(next(numbers)), run(*args))[1])


def crash_midway(world, monkeypatch):
    def crash(number):
        if number > 15:
            raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        between_steps(world, patch, crash)
        world.configure(budgets=[EACH])
    assert rows(world, "SELECT * FROM onceward_budget_lines")


def used(world):
    return {each["per"]: each["held"] + each["spent"] for each in world.items("/v1/budgets")}


def live_amounts(world):
    amounts = Counter()
    for each in world.items("/v1/effects", limit=500):
        if each["state"] != "cancelled":
            amounts[each["params"]["customer"]] += each["params"]["amount"]
    return amounts


@pytest.mark.parametrize("limit", [{"budgets": [EACH]}, {"policy": [CAP]}], ids=["budget", "rule"])
def test_whatever_changes_between_the_steps_is_counted(world, stored, monkeypatch, limit):
    random, other = Random(1), world.another_node()

    def change(number):
        if number == 25:
            other.work()
        elif random.random() < 0.2:
            other.admit(random.choice(CUSTOMERS), random.randint(1, 50), key=f"new/{number}")
        elif random.random() < 0.2:
            other.step("agent", random.choice(stored), "cancel")

    with other, monkeypatch.context() as patch:
        between_steps(world, patch, change)
        world.configure(**limit)
    amounts = live_amounts(world)
    assert len(world.items("/v1/effects", limit=500)) > STORED + 3
    for customer, amount in amounts.items():
        assert not world.propose(customer, 10_000 - amount, key=f"over/{customer}").is_success
        world.admit(customer, 9999 - amount, key=f"rest/{customer}")
    assert faults(world) == []


def test_only_the_latest_changes_are_counted_while_writes_wait(world, stored, monkeypatch):
    counted, original = Counter(), Recount.count

    def noting(self, uow, ids):
        counted[uow.tx.access] += len(ids)
        original(self, uow, ids)

    monkeypatch.setattr(Recount, "count", noting)
    between_steps(world, monkeypatch, lambda number: number == 8 and world.admit("late"))
    world.configure(budgets=[EACH], policy=[CAP])
    assert counted == {Access.READ: STORED + 1, Access.GOVERN: 1}


def test_a_crash_changes_nothing_and_the_next_apply_starts_over(world, stored, monkeypatch):
    crash_midway(world, monkeypatch)
    assert used(world) == {}
    for effect in stored[::3]:
        ok(world.step("agent", effect, "cancel"))
    world.clock.advance("16s")
    world.configure(budgets=[EACH])
    assert (used(world), faults(world)) == ({"bob": 400, "cy": 400}, [])


def test_a_dispatcher_drops_what_a_crash_left(world, stored, monkeypatch):
    crash_midway(world, monkeypatch)
    world.run(Purger(world.ledger).run_once())
    assert rows(world, "SELECT * FROM onceward_budget_lines"), "it may still be counting"
    world.clock.advance("16s")
    world.run(Purger(world.ledger).run_once())
    assert rows(world, "SELECT * FROM onceward_budget_lines") == []


def test_a_slow_apply_does_not_undo_one_that_overtook_it(world, stored, monkeypatch):
    with world.another_node() as other, pytest.raises(Overtaken):
        between_steps(world, monkeypatch, lambda at: at == 15 and other.configure(policy=[LARGE]))
        world.configure(budgets=[EACH])
    assert world.admit("ada", 20_000, key="large")["state"] == "pending"
    assert rows(world, "SELECT * FROM onceward_budget_lines") == []


def test_nodes_that_apply_one_file_together_all_succeed(world, stored):
    with world.another_node() as other, ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda node: node.configure(budgets=[EACH]), (world, other)))
    assert (used(world), faults(world)) == (dict.fromkeys(CUSTOMERS, 400), [])


def test_a_count_that_cannot_catch_up_applies_nothing(world, stored, monkeypatch):
    monkeypatch.setattr(recount_steps, "STEPS_IN_SWITCH", 0)
    monkeypatch.setattr(recount_steps, "MOST_ROUNDS", 2)
    between_steps(world, monkeypatch, lambda at: at == 8 and world.admit("late"))
    with pytest.raises(Unavailable, match="nothing was applied"):
        world.configure(budgets=[EACH])
    assert used(world) == {}


def test_the_sweep_makes_due_what_a_change_had_no_time_for(world, stored, provider, monkeypatch):
    monkeypatch.setattr(queues, "MOST_MADE_DUE", 3)
    world.configure(budgets=[EACH | {"limit": 1}])
    world.work()
    assert refusal(world.propose("di")) == (409, "over_budget")
    assert provider.requests == []
    world.configure(budgets=[EACH])
    assert len(rows(world, "SELECT * FROM onceward_wakeups")) == STORED - 3
    world.work()
    assert len(provider.requests) == STORED
