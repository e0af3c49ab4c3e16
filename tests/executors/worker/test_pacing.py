"""Workers' claims keep to a pacing, as a dispatcher's do."""

from tests.recovery.support import pause
from tests.support.world import ok


def test_claims_wait_for_the_trial_and_then_keep_the_pace(world, worker):
    held = pause(world)
    for number in range(6):
        world.admit(f"c{number}")
    ok(world.call("op", "POST", f"/v1/pauses/{held['id']}/pace", {"first": 2, "per_second": 1}))
    trial = worker.claim()
    assert (len(trial), worker.claim()) == (2, [])
    for ticket in trial:
        worker.report(ticket)
    assert (len(worker.claim()), worker.claim()) == (1, [])
    world.clock.advance("1s")
    assert len(worker.claim()) == 1

    world.work(over="1m")
    [back] = world.items("/v1/pauses")
    assert (back["stopped"]["why"], worker.claim()) == ("A send was never answered.", [])
