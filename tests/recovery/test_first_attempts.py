"""An effect that can go at once has its first attempt recorded when it is admitted."""

import asyncio
import threading
import time
from datetime import timedelta

import pytest

from onceward.contract.problems import Unavailable
from onceward.demo.provider import Reply
from onceward.dispatch.calling import Caller
from onceward.ledger.admission import propose
from onceward.ledger.core.use_case import writes
from onceward.ledger.delivery import catching_up
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.ledger.delivery.claim import fill
from onceward.store.engine.database import LostRace
from onceward.store.queries.delivery import lines
from tests.recovery.support import declined, kinds, pause, resume, spent
from tests.support.configs import LARGE, PRECONDITION, credit, proposal
from tests.support.lock_order import watching_lock_order
from tests.support.world import World, ok

BUDGET = {"name": "all", "unit": "USD", "limit": 250, "window": "total"}
TWO_TYPES = {"credit": credit(), "other": credit()}


class HeldCalls:
    """A dispatcher that has slots, and makes no call until the test does."""

    def __init__(self, world):
        self.world, self.jobs, self.began, self.is_ready = world, [], None, True
        self.slots = world.ledger.call_slots = CallSlots(self._keep, lambda _: self.is_ready)

    @property
    def customers(self):
        assert self.slots.held().total() == len(self.jobs)
        return [job.context.effect.params["customer"] for job in self.jobs]

    def claim(self):
        self.world.ledger.run(fill, self.slots, None)

    def answer(self):
        for job in self.jobs:
            self.world.record(self.world.perform(job))
        self.slots.release(self.jobs)
        self.jobs.clear()

    def _keep(self, jobs, began):
        self.jobs += jobs
        self.began = began


@pytest.fixture
def calls(world):
    with watching_lock_order() as breaches:
        yield HeldCalls(world)
    assert breaches == []


@pytest.fixture
def postgres_world(postgres_url, provider):
    with World(postgres_url, provider) as opened:
        yield opened


def batch(world, proposals, who="agent"):
    return ok(world.call(who, "POST", "/v1/effects/batch", {"effects": proposals}))["items"]


def before_storing(monkeypatch, step):
    """The step is given the unit of work of each admission, when its slots are booked."""
    store = propose.store
    monkeypatch.setattr(propose, "store", lambda uow, results: (step(uow), store(uow, results)))


def test_the_answer_and_the_history_are_those_of_an_effect_that_was_claimed(world, calls):
    world.configure(budgets=[BUDGET])
    prompt = world.admit("ada")
    assert world.status(prompt) == ("dispatched", "unknown", "in_flight")
    world.ledger.call_slots = None
    claimed = world.admit("bob")
    calls.claim()
    calls.answer()

    for member in ("state", "outcome", "version", "cause", "attempts", "next", "actions"):
        assert prompt.get(member) == claimed.get(member)
    assert prompt["state"] == "authorized"
    assert kinds(world, prompt) == kinds(world, claimed)
    assert world.status(prompt)[0] == "verified"
    [budget] = world.items("/v1/budgets")
    assert (budget["held"], budget["spent"]) == (0, 200)


def test_a_step_on_the_version_in_the_answer_learns_that_it_is_too_late(world, calls):
    effect = world.admit()
    stale = world.step("agent", effect, "cancel", version=effect["version"]).json()
    assert (stale["code"], stale["state"]) == ("version_conflict", "dispatched")
    assert world.step("agent", effect, "cancel").json()["code"] == "too_late"


def test_a_replay_begins_nothing(world, calls):
    batch(world, [proposal(), proposal()])
    assert ok(world.propose())["state"] == "dispatched"
    assert calls.customers == ["ada"]


def test_batch_mates_share_a_budget(world, calls):
    world.configure(budgets=[BUDGET])
    *_, refused = batch(world, [proposal(name) for name in ("ada", "bob", "cy")])
    assert (refused["code"], calls.customers) == ("over_budget", ["ada", "bob"])
    assert spent(world) == 200


def test_what_is_not_due_is_left_and_holds_nobody_up(world, calls):
    world.configure(types=TWO_TYPES, policy=[LARGE])
    pause(world, type="other")
    later = (world.clock.now + timedelta(minutes=1)).isoformat()
    waiting = [
        proposal("large", 20_000),
        proposal("later", not_before=later),
        proposal("dependant", after={"first": "task/large"}),
        proposal("paused", type="other"),
    ]
    batch(world, [*waiting, proposal("ada")])
    world.admit("bob")
    assert calls.customers == ["ada", "bob"]


def test_a_dependant_of_a_verified_effect_goes_at_once(world, calls):
    first = world.admit("ada")
    calls.answer()
    world.admit("bob", after={"first": first["id"]})
    assert calls.jobs[0].context.after["first"].id == first["id"]


def test_a_precondition_is_read_before_any_attempt(world, calls):
    world.configure(types={"credit": credit(precondition=PRECONDITION)})
    effect = world.admit()
    [check] = calls.jobs
    assert (check.precedes_send, world.get(effect)["attempts"]) == (True, 0)
    assert world.claim() == []


def rate(world, calls):
    world.configure(billing={"rate": "10/s"})


def retry_after(world, calls):
    world.provider.script("earlier", declined(429, **{"Retry-After": "60"}))
    world.admit("earlier")
    calls.answer()


def breaker_that_awaits_its_probe(world, calls):
    world.configure(billing={"breaker": {"failures": 1, "cooldown": "1s"}})
    world.provider.script("earlier", declined(500))
    world.admit("earlier")
    calls.answer()
    world.clock.advance("2s")


def pacing(world, calls):
    held = pause(world, provider="billing")
    ok(world.call("op", "POST", f"/v1/pauses/{held['id']}/pace", {"first": 1, "per_second": 1}))


def unready_account(world, calls):
    calls.is_ready = False


def limit_on_facts(world, calls):
    rule = {"name": "many", "per": "${facts.currency}", "when": "recent.count > 5", "approvals": 1}
    world.configure(types={"credit": credit(precondition=PRECONDITION)}, policy=[rule])


def stopping_node(world, calls):
    calls.slots.close()


@pytest.mark.parametrize(
    "arrange",
    [
        rate,
        retry_after,
        breaker_that_awaits_its_probe,
        pacing,
        unready_account,
        limit_on_facts,
        stopping_node,
    ],
)
def test_an_effect_waits_for_a_claim_under(world, calls, arrange):
    arrange(world, calls)
    effect = world.admit()
    assert (calls.customers, world.status(effect)[0]) == ([], "authorized")


def test_nothing_begins_during_a_hold(world, calls, monkeypatch):
    monkeypatch.setattr("onceward.store.engine.database.Transaction.hold", "Commits were lost.")
    world.admit()
    assert calls.customers == []


def test_a_workers_effect_is_left_to_its_workers(world, calls):
    kind = credit(provider="own", request={"function": "credit"})
    del kind["result"]
    world.configure(providers={"own": {"kind": "worker"}}, types={"credit": kind})
    world.admit()
    assert calls.customers == []


def test_a_notice_of_an_authorized_effect_is_still_given(world, calls):
    params = {"customer": "desk", "amount": 1}
    when = 'effect.state == "authorized" && params.amount > 100'
    entry = {"types": ["credit"], "when": when, "type": "other", "params": params}
    world.configure(types=TWO_TYPES, notify=[entry])
    batch(world, [proposal("ada"), proposal("large", 500), proposal("bob")])
    assert calls.customers == ["ada"]
    assert len(world.items("/v1/effects", type="other")) == 1


@pytest.mark.parametrize("is_crowded", [False, True])
def test_older_work_of_any_queue_goes_first_and_then_the_way_is_open(world, calls, is_crowded):
    world.ledger.run(writes(lambda uow: lines.set_crowded(uow.tx, is_crowded)))
    world.configure(types=TWO_TYPES, billing={"concurrency": 2})
    batch(world, [proposal(name) for name in ("ada", "bob", "cy")])
    assert calls.customers == ["ada", "bob"]
    calls.answer()
    world.admit("dee", type="other")
    assert calls.customers == []
    calls.claim()
    assert sorted(calls.customers) == ["cy", "dee"]
    calls.answer()
    world.admit("eve")
    assert calls.customers == ["eve"]


def test_a_backlog_at_another_provider_is_not_in_the_way(world, calls):
    types = {"credit": credit(), "other": credit(provider="slow")}
    world.configure(
        providers={"slow": {"base_url": world.provider.url, "rate": "1/s"}}, types=types
    )
    world.admit("ada", type="other")
    world.admit("bob")
    assert calls.customers == ["bob"]


def test_a_tenant_leaves_slots_for_the_others(world, calls):
    world.configure(billing={"concurrency": 4})
    world.onboard("acme")
    batch(world, [proposal(f"c{number}") for number in range(4)], who="acme")
    assert calls.customers == ["c0", "c1", "c2"]


def test_a_queue_that_has_stepped_out_of_its_line_is_not_overtaken(world, calls):
    world.onboard("acme")
    held = pause(world, tenant="acme")
    world.admit("ada", who="acme")
    resume(world, held)

    def step_out(uow):
        [queue] = lines.leave(uow.tx, lines.queues_of(uow.tx, "acme"))
        lines.join(uow.tx, [lines.Entry(queue, uow.now + timedelta(minutes=1))])

    world.ledger.run(writes(step_out))
    world.admit("bob", who="acme")
    assert calls.customers == []


def test_a_transaction_that_runs_again_makes_one_call(world, calls, monkeypatch):
    runs = []

    def lose_once(uow):
        runs.append(time.monotonic())
        if len(runs) == 1:
            raise LostRace

    before_storing(monkeypatch, lose_once)
    effect = world.admit()
    assert (len(runs), calls.customers) == (2, ["ada"])
    assert calls.jobs[0].context.effect.id == effect["id"]
    assert calls.began < runs[0]


def test_a_batch_that_is_split_books_each_slot_once(world, calls, monkeypatch):
    def fail_if_several(uow):
        if calls.slots.held().total() > len(calls.jobs) + 1:
            raise ValueError("The batch is too large.")

    before_storing(monkeypatch, fail_if_several)
    batch(world, [proposal(name) for name in ("ada", "bob", "cy")])
    assert calls.customers == ["ada", "bob", "cy"]


@pytest.mark.parametrize("is_stored", [False, True])
def test_no_call_follows_a_commit_that_failed_or_seemed_to(world, calls, monkeypatch, is_stored):
    database = world.service.database
    commit = database._commit

    def break_off(tx):
        if is_stored:
            commit(tx)
        raise Unavailable("The connection broke.")

    with monkeypatch.context() as patch:
        before_storing(patch, lambda _: patch.setattr(database, "_commit", break_off))
        assert world.propose().status_code == 503
    assert calls.customers == []
    assert [each["state"] for each in world.items("/v1/effects")] == ["dispatched"] * is_stored


def test_a_claim_and_an_admission_never_take_the_same_slot(postgres_world, monkeypatch):
    world, calls = postgres_world, HeldCalls(postgres_world)
    world.configure(billing={"concurrency": 1})
    world.admit("older", not_before=(world.clock.now + timedelta(seconds=1)).isoformat())
    book = calls.slots.book

    def claim_first(*args):
        monkeypatch.undo()
        world.clock.advance("1s")
        calls.claim()
        book(*args)

    monkeypatch.setattr(calls.slots, "book", claim_first)
    effect = world.admit("newer")
    assert (calls.customers, world.status(effect)[0]) == (["older"], "authorized")


def test_a_call_is_made_although_its_proposer_leaves_and_the_node_stops(world, monkeypatch):
    caller = Caller(world.ledger, world.service.provider_client)
    booked, may_commit = threading.Event(), threading.Event()
    before_storing(monkeypatch, lambda _: (booked.set(), may_commit.wait(30)))
    sending = world.send("agent", "POST", "/v1/effects", proposal())

    async def leave_and_stop():
        caller.begin()
        request = asyncio.create_task(sending)
        await asyncio.to_thread(booked.wait, 30)
        request.cancel()
        caller.abandon()
        asyncio.get_running_loop().call_soon(may_commit.set)
        await caller.finish()

    world.run(leave_and_stop())
    assert [each["state"] for each in world.items("/v1/effects")] == ["verified"]
    assert not world.ledger.call_slots.held()
    assert world.status(world.admit("bob"))[0] == "authorized"


def test_proposals_for_a_backlog_wait_for_its_slots_to_be_refilled_but_not_for_its_provider(
    world, monkeypatch
):
    monkeypatch.setattr(catching_up, "LONGEST_WAIT_SECONDS", 600)
    providers = {"second": {"base_url": world.provider.url}}
    types = {"credit": credit(), "other": credit(provider="second")}
    world.configure(billing={"concurrency": 1}, providers=providers, types=types)
    caller = Caller(world.ledger, world.service.provider_client)
    # Bob's call is held too. If it ended before its claim did, the slot would be empty again.
    answers = {"ada": threading.Event(), "bob": threading.Event()}
    for customer, answer in answers.items():
        world.provider.script(customer, Reply(hold=answer))

    def send(customer, **keys):
        return world.send("agent", "POST", "/v1/effects", proposal(customer, **keys))

    async def overflow():
        caller.begin()
        await send("ada")
        await send("bob")
        await caller.run_once()
        ok(await send("while-the-provider-is-slow"), 201)
        answers["ada"].set()
        await caller.finish()

        waiting = asyncio.create_task(send("while-the-slot-is-empty"))
        ok(await send("elsewhere", type="other"), 201)
        await caller.finish()
        assert not waiting.done()
        await caller.run_once()
        ok(await waiting, 201)
        answers["bob"].set()
        await caller.finish()

    world.token("agent")
    world.run(asyncio.wait_for(overflow(), 60))
