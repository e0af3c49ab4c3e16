"""Pacing from the command line."""

from tests.recovery.support import ANSWER_LOST
from tests.recovery.test_pacing import queue, sends


def test_a_pause_is_paced_stopped_and_brought_back_by_an_error(world, onceward):
    pause = onceward("pauses add --reason Down. --json").json["id"]
    queue(world, 12)
    world.provider.script("c4", ANSWER_LOST)
    assert (
        "12 queued, at least 10s" in onceward(f"pauses remove {pause} --first 2 --per-second 1").err
    )
    world.work()
    assert pause in onceward(f"pauses stop {pause}").out
    world.work(over="1m")
    assert sends(world) == 3
    onceward(f"pauses remove {pause} --first 1")
    world.work(over="1m")
    assert sends(world) == 5 and "outcome is unknown" in onceward("pauses list").err


def test_sends_that_were_never_paused_are_paced_once(world, onceward):
    queue(world, 12)
    started = [
        onceward("pauses pace --provider billing --reason Gently. --json").json for _ in "12"
    ]
    world.work()
    assert (started[0]["pause"], sends(world)) == (started[1]["pause"], 11)
