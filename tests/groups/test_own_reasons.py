"""A member's own reason may be personal, so it does not outlast a stop or an erasure."""

from tests.audit.support import erase, tables_with
from tests.groups.support import previewed, run, start, stop
from tests.outage.terminal import in_doubt
from tests.recovery.support import declined
from tests.support.world import ok


def with_own_reason(world):
    [effect] = in_doubt(world, ["ada"], declined(422), subject="ada")
    own = {"id": effect["id"], "version": world.get(effect)["version"], "reason": "Ada is ill."}
    group = previewed(world, "redeliver", effects=[own], reason=None)
    assert tables_with(world, "Ada is ill.") == {"onceward_group_members"}
    return group


def test_a_stop_clears_it(world):
    ok(stop(world, ok(start(world, with_own_reason(world)))))
    assert tables_with(world, "Ada is ill.") == set()


def test_an_erasure_clears_it_and_the_step_is_then_refused(world):
    group = with_own_reason(world)
    assert erase(world, "ada")["effects"] == 1
    assert tables_with(world, "Ada is ill.") == set()
    assert run(world, ok(start(world, group)))["results"] == {"refused": 1}
