"""Parameters are read once, before the transaction, and again only if their type has changed."""

import threading

import pytest

from onceward.catalog.description import Describer
from onceward.catalog.params.normalize import Params
from onceward.ledger.admission import preparing
from tests.support.configs import LARGE, credit, proposal
from tests.support.world import ok, refusal

LONG = {"customer": "ada", "amount": 20_000, "memo": "m" * 100_000}
LOOP, BACKGROUND, WRITER = "MainThread", "onceward-prepare", "onceward-write"


@pytest.fixture
def threads(world, monkeypatch):
    """The threads on which parameters are normalized and described, in order."""
    world.configure(policy=[LARGE])
    ok(world.call("agent", "POST", "/v1/runs/job/acquire", {"instance": "one"}))
    seen = []

    def watch(owner, name):
        real = getattr(owner, name)

        def watched(*args):
            seen.append(threading.current_thread().name.partition("_")[0])
            return real(*args)

        monkeypatch.setattr(owner, name, watched)

    watch(Params, "normalize")
    watch(Describer, "_describe")
    return seen


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("effects", lambda one: one),
        ("effects", lambda one: one | {"key": None, "task": "ticket"}),
        ("effects/check", lambda one: one),
        ("effects/batch", lambda one: {"effects": [one]}),
        ("runs/job/commit", lambda one: {"epoch": 1, "version": 0, "data": 1, "effects": [one]}),
    ],
)
@pytest.mark.parametrize(("more", "thread"), [({}, LOOP), ({"params": LONG}, BACKGROUND)])
def test_every_way_in_prepares_once(world, threads, path, body, more, thread):
    assert world.call("agent", "POST", f"/v1/{path}", body(proposal() | more)).is_success
    assert threads == [thread, thread]


def test_a_large_amendment_is_prepared(world, threads):
    effect = world.admit(amount=20_000)
    threads.clear()
    assert ok(world.step("lead", effect, "amend", params=LONG))["params"] == LONG
    assert threads[:2] == [BACKGROUND, BACKGROUND]


def test_a_description_that_reads_more_than_parameters_waits_for_the_transaction(world, threads):
    world.configure(types={"credit": credit(summary="${has(effect.key) ? effect.key : 'none'}")})
    world.admit("warm")
    threads.clear()
    effect = world.admit()
    assert (effect["summary"], threads) == (effect["key"], [LOOP, WRITER])


def test_what_was_prepared_under_an_older_type_is_not_used(world):
    world.admit("warm")
    with world.another_node() as other:
        other.configure(types={"credit": credit(resource="account/${params.customer}")})
        assert world.admit()["resource"] == "account/ada"
        schema = credit()["params"] | {"required": ["memo"]}
        other.configure(types={"credit": credit(params=schema)})
        assert refusal(world.propose("bob")) == (422, "invalid")


def test_a_batch_that_needs_too_many_defaults_is_refused_whole(world, monkeypatch):
    monkeypatch.setattr(preparing, "MOST_DEFAULTS_IN_A_REQUEST", 2)
    properties = {"customer": {"type": "string"}, "amount": {"type": "integer"}}
    schema = {"properties": properties | {"memo": {"default": "none"}}}
    world.configure(types={"credit": credit(params=schema)})
    effects = [proposal(name) for name in ("ada", "bob", "cy")]
    refused = world.call("agent", "POST", "/v1/effects/batch", {"effects": effects})
    assert (refusal(refused), world.items("/v1/effects")) == ((413, "too_large"), [])
    ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": effects[:2]}))
    assert len(world.items("/v1/effects")) == 2
