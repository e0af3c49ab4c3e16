import json
import sqlite3
from datetime import timedelta

import pytest

from onceward.demo.http_server import Reply
from onceward.store.queries.history import events
from tests.support.world import ok, refusal
from tests.webhooks.support import (
    OTHER_SECRET,
    SECRET,
    deliver,
    delivering,
    event,
    posting,
    signed,
    told,
)

each_scheme = pytest.mark.parametrize("scheme", ["standard", "svix", "stripe"])
pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@each_scheme
def test_a_signed_event_needs_no_token_and_its_redelivery_adds_nothing(world, accepted, scheme):
    effect = accepted(scheme=scheme)
    assert deliver(world, event(effect, "applied"), scheme=scheme) == [effect["id"]]
    verified = world.get(effect)
    world.clock.advance("1h")
    deliver(world, event(effect, "applied"), scheme=scheme)

    assert verified["state"] == "verified"
    assert verified["evidence"]["last"]["receipt"]["request_id"] == "evt_applied"
    assert world.get(effect) == verified


@each_scheme
def test_a_forged_stale_or_early_event_is_refused(world, accepted, scheme):
    effect, now = accepted(scheme=scheme), world.clock.now
    body = json.dumps(event(effect, "applied"))
    good, stale = signed(scheme, body, now), signed(scheme, body, now - timedelta(seconds=301))
    then, seconds = str(int(now.timestamp()) - 301), str(int(now.timestamp()))
    bad = [
        {},
        stale,
        {name: value.replace(then, seconds) for name, value in stale.items()},
        signed(scheme, body, now + timedelta(seconds=301)),
        signed(scheme, body, now, secrets=[OTHER_SECRET]),
        signed(scheme, body + " ", now),
        signed("standard" if scheme == "stripe" else "stripe", body, now),
        *({**good, name: junk} for name in good for junk in ("", "v1,", "t=,v1=", b"v1,\xff")),
        world.headers("op"),
    ]
    for headers in bad:
        assert refusal(world.run(posting(world, body, headers))) == (401, "unauthenticated"), (
            headers
        )
    assert world.get(effect) == effect


@each_scheme
@pytest.mark.parametrize(
    "secrets", [(OTHER_SECRET, SECRET), (SECRET, OTHER_SECRET)], ids=["2", "1"]
)
def test_one_good_signature_of_several_is_enough(world, accepted, scheme, secrets):
    effect = accepted(scheme=scheme)
    body = json.dumps(event(effect, "applied"), indent=2)
    headers = signed(scheme, body, world.clock.now - timedelta(seconds=300), secrets=secrets)

    assert ok(world.run(posting(world, body, headers))) == {"effects": [effect["id"]]}


def test_a_well_signed_event_about_something_else_is_acknowledged_and_not_kept(world, accepted):
    effect = accepted()
    others = [
        event({"ref": "ow_" + "0" * 32}, "applied"),
        event({"ref": effect["ref"] + "-r2"}, "applied"),
        event({"ref": None}, "applied", memo=effect["ref"]),
        {"data": [effect["ref"]]},
        effect["ref"],
    ]
    for body in (*map(json.dumps, others), "", f"not JSON {effect['ref']}", "[" * 100_000):
        answer = world.run(posting(world, body, signed("standard", body, world.clock.now)))
        assert ok(answer) == {"effects": []}, body[:100]
    assert world.get(effect) == effect


def test_a_provider_that_is_unknown_or_takes_no_events_is_not_found(world):
    for provider in ("nobody", "billing"):
        assert refusal(world.run(delivering(world, {"id": "1"}, provider))) == (404, "not_found")


def test_a_body_past_the_limit_is_refused(world, accepted):
    large = event(accepted(), "applied", memo="x" * 2**20)
    assert refusal(world.run(delivering(world, large))) == (413, "too_large")


def test_without_its_secret_the_provider_is_told_to_come_back(world, accepted, monkeypatch):
    effect = accepted()
    monkeypatch.delenv("EVENTS_SECRET")
    answer = world.run(delivering(world, event(effect, "applied")))

    assert refusal(answer) == (503, "unavailable")
    assert "EVENTS_SECRET" not in answer.text


def test_an_event_that_cannot_be_stored_is_not_acknowledged(world, accepted, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    effect = accepted()
    with monkeypatch.context() as patched:
        patched.setattr(events, "append", full)
        answer = world.run(delivering(world, event(effect, "applied")))
    assert refusal(answer) == (503, "unavailable")
    assert world.get(effect) == effect

    deliver(world, event(effect, "applied"))
    assert world.get(effect)["state"] == "verified"


def test_the_secret_may_come_from_a_server_whose_outage_holds_no_send(world, served):
    for secret, status in ((served(Reply(status=503)), 503), (served(SECRET), 200)):
        webhook = {"scheme": "standard", "secret": secret}
        world.configure(billing={"webhook": webhook}, types={"credit": told()})
        effect = world.admit(f"c{status}")
        world.work()
        assert world.status(effect)[0] == "observed"
        assert world.run(delivering(world, event(effect, "applied"))).status_code == status
