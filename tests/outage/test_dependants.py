"""What the service cancels for want of a dependency stays in the backlog until someone sees it."""

import pytest

from tests.audit.support import faults
from tests.outage.backlog import counts
from tests.recovery.support import pause
from tests.runs.support import TYPES
from tests.support.configs import LARGE
from tests.support.world import ok, refusal


def chain(world, amount=100):
    world.configure(types=TYPES, policy=[LARGE])
    pause(world, provider="billing")
    refund = world.admit("ada", amount, type="refund", expires_in="10m")
    notice = world.admit("mail", type="notice", after={"refund": refund["id"]})
    return refund, notice, world.admit("survey", after={"notice": notice["id"]})


def test_the_dependants_of_an_expired_effect_stay_after_it_is_redelivered(world):
    refund, notice, survey = chain(world)
    world.work("11m")
    assert counts(world) == {"expired": 1, "dependency_failed": 2}

    ok(world.step("op", refund, "redeliver"))
    ok(world.step("op", notice, "acknowledge", reason="Wrote by hand."))

    listed = world.items("/v1/effects", situation="dependency_failed")
    assert [each["id"] for each in listed] == [survey["id"]]
    assert faults(world) == []


@pytest.mark.parametrize(
    ("who", "step"), [("lead", "reject"), ("op", "cancel"), ("agent", "cancel")]
)
def test_a_no_covers_everything_that_came_after(world, who, step):
    refund, notice, survey = chain(world, 20_000)
    ok(world.step(who, refund, step, reason="Not due."))
    world.work()
    assert world.status(survey) == ("cancelled", "not_happened", "dependency_failed")
    assert counts(world) == {}
    for each in (refund, notice):
        assert refusal(world.step("op", each, "acknowledge", reason="Seen.")) == (
            409,
            "wrong_state",
        )
