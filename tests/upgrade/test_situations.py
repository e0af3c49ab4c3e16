"""The upgrade's estimate of situations, on histories that the releases' dumps do not have."""

import runpy
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations

from onceward.store.engine.dialect import Access
from tests.audit.support import faults, tamper
from tests.outage.backlog import counts
from tests.outage.terminal import in_doubt
from tests.outage.test_dependants import chain
from tests.recovery.support import declined
from tests.support.world import ok

MIGRATION = Path(__file__).parents[2] / "alembic/versions/0004_backlog.py"
FORGET = "UPDATE onceward_effects SET situation = NULL, situation_since = NULL"


def fill_again(world):
    def fill(tx):
        with Operations.context(MigrationContext.configure(tx.connection)):
            runpy.run_path(str(MIGRATION))["_fill_situations"]()

    tamper(world, FORGET)
    world.service.database.transact(Access.WRITE, fill)


def test_dependants_are_shown_unless_someone_said_no(world):
    chain(world)
    declined_first = world.admit("bob")
    second = world.admit("bob2", after={"first": declined_first["id"]})
    world.admit("bob3", after={"second": second["id"]})
    ok(world.step("op", declined_first, "cancel"))
    world.work("11m")
    fill_again(world)
    assert (counts(world), faults(world)) == ({"expired": 1, "dependency_failed": 2}, [])


def test_verification_excuses_only_the_failures_that_were_left_out(world):
    in_doubt(world, ["old"], declined(422))
    world.clock.advance("8d")
    [recent] = in_doubt(world, ["recent"], declined(422))
    fill_again(world)
    assert (counts(world), faults(world)) == ({"refused": 1}, [])
    tamper(world, FORGET)
    assert [fault.partition(":")[0] for fault in faults(world)] == [recent["id"]]
