"""A claim is the attempt, and takes only what a dispatcher would have sent."""

import asyncio
from datetime import timedelta

import pytest
from pytest import approx

from onceward.contract.problems import Invalid
from onceward.contract.requests import PrincipalChange
from onceward.ledger.delivery.claim import claim
from onceward.process.embedded import new_token
from onceward.store.engine.database import Transaction
from tests.executors.worker.rig import HandWorker, kinds, sections
from tests.support import configs
from tests.support.world import ok, refusal

SAME = "one-claim-sent-twice"


def test_with_no_worker_an_effect_waits_and_the_dispatcher_rests(world, worker):
    heard = []
    world.ledger.wakeup_bus.listeners.append(heard.append)
    effect = world.admit()
    world.work(over="1h")

    assert (world.get(effect)["state"], world.get(effect)["attempts"]) == ("authorized", 0)
    assert world.ledger.run(claim, {}).again_in == timedelta.max
    assert {wakeups.due_in for wakeups in heard} == {timedelta.max}


def test_the_claim_is_the_attempt(world, worker):
    effect = world.admit()

    ticket = worker.take()

    assert ticket == {
        "ticket": ticket["ticket"],
        "kind": "send",
        "function": "credit",
        "arguments": {"customer": "ada", "amount": 100},
        "ref": effect["ref"],
        "effect_id": effect["id"],
        "tenant": None,
        "account": None,
        "attempt": 1,
        "seconds_left": approx(30, abs=5),
    }
    assert world.status(effect) == ("dispatched", "unknown", "in_flight")
    assert worker.claim() == []


def test_a_repeated_claim_gives_only_its_tickets_that_may_still_run(world, worker):
    world.admit("ada"), world.admit("bob")
    reported, running = worker.claim(SAME)
    world.admit("cy")
    worker.report(reported)
    world.clock.advance("20s")

    assert worker.claim(SAME) == [running | {"seconds_left": approx(8, abs=2)}]
    world.clock.advance("10s")
    assert worker.claim(SAME, wait=60) == []
    assert worker.take()["arguments"]["customer"] == "cy"


def test_claims_and_tickets_belong_to_their_principal(world, worker):
    effect, other = world.admit(), HandWorker(world, "other")
    [ticket] = worker.claim(SAME)

    assert other.claim(SAME) == []
    assert refusal(other.extend(ticket)) == refusal(other.report(ticket)) == (404, "not_found")
    assert world.get(effect)["state"] == "dispatched"


def test_a_worker_gets_only_what_its_scopes_cover(world, worker):
    narrow = HandWorker(world, "narrow", ["credit:customer/bob"])
    world.admit("ada"), world.admit("bob")

    assert narrow.take()["arguments"]["customer"] == "bob"
    assert narrow.claim() == []
    assert worker.take()["arguments"]["customer"] == "ada"


def test_a_claim_that_could_never_be_served_is_refused(world, worker):
    stranger = HandWorker(world, "stranger", ["mail.*:*"])
    body = {"provider": "ops", "claim_id": SAME}

    assert refusal(world.run(stranger.claiming())) == (403, "out_of_scope")
    assert refusal(world.run(worker.claiming(provider="billing"))) == (404, "not_found")
    assert refusal(world.run(worker.claiming("1"))) == (422, "invalid")
    assert refusal(world.call("agent", "POST", "/v1/work/claim", body)) == (403, "forbidden")


def test_a_worker_must_be_given_a_scope(world):
    with pytest.raises(Invalid, match="a worker needs one"):
        new_token(world.service, "worker", PrincipalChange(roles=["worker"]))


def test_a_worker_sees_nothing_but_its_tickets(world, worker):
    budget = {"name": "daily", "unit": "USD", "limit": 1000, "window": "day"}
    world.configure(**sections(), budgets=[budget])
    effect = world.admit()
    worker.take()

    for path in ("effects", "events", "types", "budgets"):
        assert world.items(f"/v1/{path}", "worker") == []
    assert refusal(world.call("worker", "GET", f"/v1/effects/{effect['id']}"))[0] == 404
    assert refusal(world.propose(who="worker")) == (403, "forbidden")


def test_a_claim_authorizes_again(world, worker):
    effect = world.admit()
    world.configure(**sections(), policy=[{"name": "no", "deny": "Not today."}])

    assert worker.claim() == []
    assert world.status(effect) == ("rejected", "not_happened", "policy_denied")


def test_a_pause_and_a_rate_hold_claims_back(world, worker):
    world.configure(**sections({"rate": "1/m"}))
    world.admit("ada"), world.admit("bob")
    pause = ok(world.call("op", "POST", "/v1/pauses", {"reason": "Checking."}), 201)
    assert worker.claim() == []

    world.call("op", "DELETE", f"/v1/pauses/{pause['id']}")
    assert [len(worker.claim()) for _ in range(2)] == [1, 0]
    world.clock.advance("1m")
    assert len(worker.claim()) == 1


def test_failures_open_the_breaker(world, worker):
    world.configure(**sections({"breaker": {"failures": 1, "cooldown": "1m"}}))
    world.admit("ada")
    worker.report(worker.take(), "retry")
    world.admit("bob")

    assert worker.claim() == []
    world.clock.advance("1m")
    assert len(worker.claim()) == 1


def test_concurrency_counts_the_tickets_of_all_workers(world, worker):
    world.configure(**sections({"concurrency": 2}))
    other = HandWorker(world, "other")
    for customer in ("ada", "bob", "cy"):
        world.admit(customer)
    [ticket] = worker.claim(max=1)

    assert [len(other.claim()) for _ in range(2)] == [1, 0]
    worker.report(ticket)
    assert len(other.claim()) == 1


def test_an_effect_that_was_written_for_another_kind_goes_to_its_owner(world, worker):
    http = {"base_url": world.provider.url, "account": "ours"}
    world.configure(providers={"ops": http}, types={"credit": configs.credit(provider="ops")})
    effect = world.admit()
    world.configure(**sections({"account": "ours"}))

    assert worker.claim() == []
    assert world.status(effect) == ("dead_letter", "not_happened", "target_changed")
    assert "dispatched" not in kinds(world, effect)


def test_a_long_poll_is_woken_by_a_proposal(world, worker, monkeypatch):
    monkeypatch.setattr("onceward.dispatch.long_polls.POLL_SECONDS", 1e9)
    world.token("agent")

    async def propose():
        await asyncio.sleep(0.05)
        return await world.send("agent", "POST", "/v1/effects", configs.proposal())

    async def poll():
        return await asyncio.wait_for(worker.claiming(wait=60), 30)

    claimed, _ = world.together([poll(), propose()])

    assert len(ok(claimed)["items"]) == 1


def test_a_worker_that_is_disabled_while_it_waits_is_given_nothing(world, worker):
    world.token("agent"), world.token("admin")

    async def disable_and_propose():
        await asyncio.sleep(0.05)
        ok(await world.send("admin", "POST", "/v1/principals/worker/disable"))
        return await world.send("agent", "POST", "/v1/effects", configs.proposal())

    claimed, proposed = world.together([worker.claiming(wait=60), disable_and_propose()])

    assert refusal(claimed) == (401, "unauthenticated")
    assert world.get(proposed.json())["attempts"] == 0


def test_agents_that_wait_cannot_shut_workers_out(world, worker, monkeypatch):
    monkeypatch.setattr("onceward.ledger.core.wakeups.MOST_WATCHERS", 1)
    effect = world.admit()

    with world.ledger.wakeup_bus.watching(effect["id"]):
        assert worker.take()["effect_id"] == effect["id"]


def test_during_a_hold_no_ticket_is_given_or_given_again(world, worker, monkeypatch):
    world.admit("ada")
    worker.claim(SAME)
    waiting = world.admit("bob")
    monkeypatch.setattr(Transaction, "hold", "The database has failed over.")

    assert worker.claim() == worker.claim(SAME) == []
    assert world.get(waiting)["attempts"] == 0


def test_a_faulty_claim_names_its_field_and_takes_nothing(world, worker):
    effect = world.admit()
    faults = {
        "provider": (None, "", 7, "ops\0"),
        "claim_id": ("short", "x" * 256, "sixteen and spaces", 10**16),
        "max": (0, -1, 201, 1.5, "all", None),
        "wait": (-1, 61, "soon", None),
        "maximum": (1,),
    }

    for field, values in faults.items():
        for value in values:
            body = {"provider": "ops", "claim_id": SAME, field: value}
            answer = world.call("worker", "POST", "/v1/work/claim", body)
            assert refusal(answer) == (422, "invalid"), body
            assert field in answer.json()["errors"][0]["field"] or "NUL" in answer.text, body

    assert world.get(effect)["attempts"] == 0


@pytest.mark.parametrize(("route", "body"), [("extend", None), ("report", {"is": "accepted"})])
def test_what_is_no_ticket_is_refused(world, worker, route, body):
    effect = world.admit()
    worker.take()
    statuses = {"tkt_0": 404, effect["id"]: 404, "%F0%9F%8E%AB": 404, "%00": 422, "x" * 256: 422}

    for name, status in statuses.items():
        assert world.call("worker", "POST", f"/v1/work/{name}/{route}", body).status_code == status

    assert world.get(effect)["state"] == "dispatched"
