"""A group step outlives the process that runs it."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.groups.support import now, started
from tests.outage.terminal import STEADY, credited, named, queued
from tests.support.processes import Fleet, eventually

pytestmark = pytest.mark.slow

CUSTOMERS = named("c", 400)


def test_a_kill_amid_a_group_step_repeats_nothing_and_loses_nothing(world, tmp_path):
    world.clock.now = datetime.now(UTC) - timedelta(minutes=10)
    world.configure(billing=STEADY)
    queued(world, CUSTOMERS, expires_in="1m")
    world.clock.now = datetime.now(UTC)
    world.work()
    group = started(world, "redeliver", filters={"state": ["expired"]})

    with Fleet(world.database_url, tmp_path) as fleet:
        process = fleet.serve("--no-dispatcher")
        eventually(lambda: "done" in now(world, group)["results"])
        process.kill()
        assert now(world, group)["results"]["not_tried"]

        fleet.dispatch()
        eventually(lambda: now(world, group)["status"] == "finished")
        eventually(lambda: len(world.provider.credits) >= len(CUSTOMERS))

    assert now(world, group)["results"] == {"done": len(CUSTOMERS)}
    assert credited(world) == Counter(CUSTOMERS)
