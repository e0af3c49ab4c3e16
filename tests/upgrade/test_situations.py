"""The upgrade's estimate of situations, on histories that the releases' dumps do not have."""

import runpy
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import text

from onceward.domain.effect.history import EFFECT_JSON
from onceward.store.engine import formats
from onceward.store.engine.dialect import Access
from tests.audit.support import faults, tamper
from tests.outage.backlog import counts
from tests.outage.terminal import in_doubt
from tests.outage.test_dependants import chain
from tests.recovery.support import declined
from tests.support.world import ok

MIGRATION = Path(__file__).parents[2] / "alembic/versions/0004_backlog.py"
FORGET = "UPDATE onceward_effects SET situation = NULL, situation_since = NULL"


def spell_out_defaults(tx):
    """The migration meets only documents of earlier formats, which leave no member out."""
    store = text("UPDATE onceward_effects SET document = :document WHERE id = :id")
    for id, document in tx.execute(text("SELECT id, document FROM onceward_effects")).all():
        whole = formats.encode(EFFECT_JSON, formats.decode(EFFECT_JSON, document))
        tx.execute(store, {"id": id, "document": whole})


def fill_again(world):
    def fill(tx):
        spell_out_defaults(tx)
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
