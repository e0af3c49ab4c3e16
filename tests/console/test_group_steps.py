"""An operator takes one step on a group, from a link to its results."""

import pytest

from tests.console.support import MISLEADING, SPELT_OUT, Visitor
from tests.groups.support import one_attempt_each, running, take_turns, undelivered
from tests.outage.terminal import credited, drain, in_doubt
from tests.recovery.support import REQUEST_LOST

NEW = "/group-steps/new?unresolved=true&provider=billing"


@pytest.fixture(autouse=True)
def effects(world):
    one_attempt_each(world)
    return undelivered(world, 3) + in_doubt(world, ["lost"], REQUEST_LOST)


def preview(op, step, **typed):
    return op.submit(op.open(f"{NEW}&step={step}"), "reason", reason="Outage 7.", **typed)


@pytest.mark.parametrize(("ticked", "sent"), [({}, 3), ({"accept_duplicate": "yes"}, 4)])
def test_from_the_link_to_the_results(world, op, effects, ticked, sent):
    shown = preview(op, "redeliver")
    assert "Redeliver 4 effects" in shown.text and "4.00 USD" in shown.text
    assert "Also send the 1 effect that may already have happened" in shown.text
    assert shown.ids == [each["id"] for each in effects]

    op.submit(shown, "start", ticked)
    assert "0 of 4 tried" in op.submit(shown, "start").text
    op.submit(op.open(), "sign-out")
    world.run(running(world))
    drain(world)

    again = Visitor(world).sign_in("op")
    done = again.follow(again.open("/group-steps").rows[0] + "?result=done")
    assert "4 of 4 tried" in done.text
    assert len(done.ids) == sum(credited(world).values()) == sent


def test_stop_leaves_the_rest_untried(world, op):
    progress = op.submit(preview(op, "cancel"), "start")
    take_turns(world, {"id": progress.url.path.rpartition("/")[2]}, 1)
    op.submit(progress, "stop")
    stopped = op.submit(progress, "stop")
    assert "Stopped by op." in stopped.text and "Not tried 3" in stopped.text
    assert not any("hx-get" in tag for tag in stopped.tags)


def test_a_form_that_fails_keeps_what_was_typed(op):
    failed = op.submit(op.open(f"{NEW}&step=resolve"), "reason", reason="Statement of May.")
    assert failed.status == 422 and "Fill this in." in failed.text
    assert failed.form("reason")[1]["reason"] == "Statement of May."
    assert "They happened" in op.submit(failed, "reason", verdict="happened").text


def test_a_reason_stays_text(op):
    shown = op.submit(op.open(f"{NEW}&step=cancel"), "reason", reason=MISLEADING)
    assert SPELT_OUT in shown.text
    assert not any(tag.get("id") == "planted" for tag in shown.tags)


def test_an_expired_preview_says_so(world, op):
    shown = preview(op, "assign", owner="finance")
    world.clock.advance("61m")
    late = op.submit(shown, "start")
    assert late.status == 409 and "The preview has expired" in late.text


def test_without_a_step_it_offers_those_that_are_the_viewers(op, lead):
    assert len(op.open(NEW).rows) == 6
    assert "This is for operators" in lead.open(f"{NEW}&step=redeliver").text
    assert op.open("/group-steps/new?step=cancel").status == 422
