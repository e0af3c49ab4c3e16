"""Lookups, read-backs and preconditions are tickets too."""

from datetime import timedelta

import pytest

from tests.executors.worker.rig import LOOKUP, PRECONDITION, READ_BACK, sections
from tests.support.world import ok

ACTIVE = {"active": True, "currency": "USD"}


@pytest.fixture
def in_doubt(world, worker):
    """An effect whose function failed an hour ago, and whose lookup is due."""
    world.configure(**sections(recovery={"lookup": LOOKUP}))
    effect = world.admit()
    worker.report(worker.take(), "unknown")
    world.work(over="1h")
    return effect


@pytest.fixture
def inspected(world, worker):
    """An effect whose precondition has just held. The rate would allow no second call."""
    world.configure(**sections({"rate": "1/m"}, precondition=PRECONDITION))
    effect = world.admit()
    ticket = worker.take()
    assert (ticket["kind"], ticket["function"]) == ("read", "customer")
    ok(worker.report(ticket, object=ACTIVE))
    return effect


@pytest.mark.parametrize(
    ("kind", "members", "outcome"),
    [
        ("accepted", {"object": [{"id": "cr_1"}]}, "happened"),
        ("accepted", {"object": []}, "not_happened"),
        ("accepted", {"object": None}, "unknown"),
        ("accepted", {"object_omitted": True}, "unknown"),
        ("refused", {"object": []}, "unknown"),
        ("unknown", {"object": []}, "unknown"),
    ],
)
def test_only_a_list_that_a_lookup_returned_is_evidence(
    world, worker, in_doubt, kind, members, outcome
):
    ok(worker.report(worker.take(), kind, **members))

    assert world.get(in_doubt)["outcome"] == outcome


def test_one_page_of_a_list_does_not_show_absence(world, worker):
    world.configure(**sections(recovery={"lookup": LOOKUP | {"matches": "object.items"}}))
    effect = world.admit()
    worker.report(worker.take(), "unknown")
    world.work(over="1h")

    worker.report(worker.take(), object={"items": [], "NextToken": "page-2"})

    assert world.get(effect)["evidence"]["last"]["shows"] == "cannot_tell"


def test_a_read_back_verifies(world, worker):
    world.configure(**sections(evidence=READ_BACK))
    effect = world.admit()
    worker.report(worker.take(), object={"id": "cr_1"})
    [ticket] = worker.claim("a-claim-of-a-read")

    assert (ticket["function"], ticket["arguments"]) == ("show", {"id": "cr_1"})
    assert [each["arguments"] for each in worker.claim("a-claim-of-a-read")] == [{"id": "cr_1"}]
    worker.report(ticket, object={"status": "applied"})
    assert world.status(effect) == ("verified", "happened", "evidence_verified")


def test_a_read_back_that_cannot_be_rendered_says_so_and_gives_no_ticket(world, worker):
    world.configure(**sections(evidence=READ_BACK))
    effect = world.admit()
    worker.report(worker.take(), object_omitted=True)

    assert worker.claim() == []
    assert world.get(effect)["state"] == "observed"
    assert world.events(effect)[-1]["data"]["evidence"]["shows"] == "cannot_tell"


def test_the_attempt_after_a_precondition_begins_with_the_next_claim(world, worker, inspected):
    assert world.get(inspected)["attempts"] == 0

    ticket = worker.take()

    assert (ticket["kind"], ticket["attempt"]) == ("send", 1)
    assert world.get(inspected)["facts"] == {"currency": "USD"}
    assert worker.claim() == []


def test_a_precondition_that_no_claim_follows_is_read_again(world, worker, inspected):
    world.work(over="1m")

    assert worker.take()["function"] == "customer"
    assert world.get(inspected)["attempts"] == 0


@pytest.mark.parametrize("stop", ["cancel", "pause"])
def test_the_attempt_after_a_precondition_can_still_be_stopped(world, worker, inspected, stop):
    if stop == "cancel":
        ok(world.step("agent", inspected, "cancel"))
    else:
        ok(world.call("op", "POST", "/v1/pauses", {"reason": "Checking."}), 201)

    assert worker.claim() == []
    assert world.get(inspected)["attempts"] == 0


@pytest.mark.parametrize(("kind", "state"), [("refused", "rejected"), ("unknown", "authorized")])
def test_a_precondition_that_did_not_return_sends_nothing(world, worker, kind, state):
    world.configure(**sections(precondition=PRECONDITION))
    effect = world.admit()

    worker.report(worker.take(), kind, message="No such customer.")

    assert worker.claim() == []
    assert world.get(effect)["state"] == state
    assert "No such customer" in world.get(effect)["cause"]["message"]


def test_an_operators_reconcile_waits_for_a_worker(world, worker, in_doubt):
    worker.report(worker.take(), "unknown")

    async def look_up():
        [ticket] = ok(await worker.claiming(wait=30))["items"]
        await worker.reporting(ticket, object=[{"id": "cr_1"}])

    path = f"/v1/effects/{in_doubt['id']}/reconcile"
    answer, _ = world.together([world.send("op", "POST", path), look_up()])

    assert ok(answer)["state"] == "verified"
    assert ("evidence", "op") in [(each["kind"], each["actor"]) for each in world.events(in_doubt)]


def test_a_reconcile_that_no_worker_answers_says_so(world, worker, in_doubt, monkeypatch):
    monkeypatch.setattr("onceward.ledger.work.reconcile.LONGEST_WAIT", timedelta(0))
    worker.report(worker.take(), "unknown")

    answer = ok(world.step("op", in_doubt, "reconcile"))

    assert "No worker has answered" in answer["evidence"]["no_news"]["message"]
    worker.report(worker.take(), object=[{"id": "cr_1"}])
    assert world.get(in_doubt)["state"] == "verified"


def test_a_limit_on_facts_is_judged_on_what_a_worker_read(world, worker):
    rule = {"name": "each", "when": "recent.count > 1", "per": "${facts.currency}", "approvals": 1}
    world.configure(**sections(precondition=PRECONDITION), policy=[rule])
    first = world.admit("ada")
    worker.report(worker.take(), object=ACTIVE | {"currency": "EUR"})
    worker.report(worker.take(), object=ACTIVE | {"currency": "EUR"})
    worker.report(worker.take(), object={"id": "cr_1"})
    second = world.admit("bob")
    worker.report(worker.take(), object=ACTIVE)
    assert world.status(second) == ("authorized", "not_happened", "permitted")

    worker.report(worker.take(), object=ACTIVE | {"currency": "EUR"})

    assert worker.claim() == []
    assert (world.status(first)[0], world.status(second)[0]) == ("verified", "pending")
