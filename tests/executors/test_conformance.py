"""What recovery relies on from every kind of provider. A new kind adds its peer to `peers.py`."""

import asyncio
import json
import subprocess
import sys
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from onceward.catalog.loading.load import parse_catalog
from onceward.catalog.samples.samples import Sample
from onceward.executors.provider_client import ProviderClient
from onceward.executors.readiness import setup_faults
from onceward.executors.registry import EXECUTORS
from onceward.ledger.delivery.sweep import sweep
from tests.executors.peers import PEERS
from tests.support.world import Clock, World, ok

PASSWORD = "hunter2-Correct-Horse"
PATIENCE_SECONDS = 60
"""Only a test that is failing waits this long."""


class Subject:
    """One effect of one kind, with the provider client that sends it and the peer that gets it."""

    def __init__(self, kind, peer, provider_client):
        spec = {"provider": "peer", "evidence": {"kind": "acceptance"}, **peer.type}
        config = {"providers": {"peer": {"kind": kind, **peer.provider}}, "types": {"act": spec}}
        catalog = parse_catalog(json.dumps(config))
        self.peer, self.provider_client, self.catalog = peer, provider_client, catalog
        self.provider, self.type = catalog.providers["peer"], catalog.types["act"]
        self.context = Sample().context(self.type)
        self.call = self.type.render(self.context)
        self.context.effect.call = json.loads(json.dumps(self.call.stored()))

    async def send(self, behaviour=None, seconds=PATIENCE_SECONDS):
        if behaviour:
            self.peer.behave(behaviour)
        if not self.provider_client.is_ready(self.provider):
            await self.provider_client.prepare(self.provider)
        async with asyncio.timeout(seconds + PATIENCE_SECONDS):
            return await self.provider_client.send(
                self.provider, self.type, self.context, seconds=seconds
            )

    async def calls_after_closing(self):
        """Counts once the peer has seen every connection end, when no call can still arrive."""
        await self.provider_client.aclose()
        await until(lambda: not self.peer.is_connected)
        return self.peer.calls


class PulledSubject(Subject):
    """The same for a kind with no transport. Its calls leave as tickets, so it needs a service."""

    def __init__(self, kind, peer, world):
        super().__init__(kind, peer, world.service.provider_client)
        world.configure(catalog=self.catalog)
        world.enrol("worker", "worker")
        self._world = world

    async def send(self, behaviour, seconds=None):
        """Gives what the history says of a new effect's first attempt, once its lease is over."""
        world = self._world
        proposal = {"type": "act", "key": f"call/{self.peer.calls}"}
        effect = ok(await world.send("agent", "POST", "/v1/effects", proposal), 201)
        self.peer.behave(behaviour)
        await self._work_for_a_lease()
        history = ok(await world.send("op", "GET", f"/v1/effects/{effect['id']}/events"))["items"]
        match history:
            case [_, _, {"kind": "answered", "data": answer}, *_]:
                return SimpleNamespace(kind=answer["observation"])
            case [_, _, {"kind": "lease_expired", "state": "ambiguous"}]:
                return SimpleNamespace(kind="unknown")
        raise AssertionError(history)

    async def calls_after_closing(self):
        """Counts once the worker has had the chance to be given any call again."""
        self._world.clock.advance("1h")
        await self._work_for_a_lease()
        return self.peer.calls

    async def _work_for_a_lease(self):
        async def post(path, body):
            return ok(await self._world.send("worker", "POST", f"/v1/work/{path}", body))

        await self.peer.work(post)
        self._world.clock.now += self.provider.timeout
        self._world.ledger.run(sweep)


async def until(condition):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


_PULLED = [kind for kind, executor in EXECUTORS.items() if not executor.open_transport(None)]
_CALLED = [
    *(kind for kind in EXECUTORS if kind not in _PULLED),
    pytest.param("mcp child", marks=pytest.mark.slow),
]
with_a_transport = pytest.mark.parametrize("subject", _CALLED, indirect=True)
"""Marks a test of connections or secrets, which a kind that pulls its work does not have."""


@pytest.fixture(params=[*_CALLED, *_PULLED])
async def subject(request, tmp_path, monkeypatch):
    kind = request.param
    assert kind in PEERS, f"the kind {kind} needs a peer in tests/executors/peers.py"
    monkeypatch.setenv("PEER_SECRET", PASSWORD)
    monkeypatch.setenv("ONCEWARD_MCP_SERVERS", str(tmp_path / "mcp.json"))
    peer = PEERS[kind](tmp_path)
    if kind in _PULLED:
        world = World(request.getfixturevalue("sqlite_url"), None, clock=Clock())
        with world.service:
            yield PulledSubject(kind, peer, world)
        return
    await peer.start()
    async with aclosing(ProviderClient()) as provider_client:
        yield Subject(kind.partition(" ")[0], peer, provider_client)
    await peer.stop()


@pytest.mark.parametrize(("behaviour", "kind"), [("accept", "accepted"), ("refuse", "refused")])
async def test_a_clear_answer_is_believed(subject, behaviour, kind):
    assert (await subject.send(behaviour)).kind == kind
    assert await subject.calls_after_closing() == 1


@pytest.mark.parametrize("earlier_calls", [0, 1])
@pytest.mark.parametrize("behaviour", ["close", "reset"])
async def test_a_lost_answer_is_unknown_and_not_sent_again(subject, behaviour, earlier_calls):
    for _ in range(earlier_calls):
        await subject.send("accept")

    assert (await subject.send(behaviour)).kind == "unknown"
    assert await subject.calls_after_closing() == earlier_calls + 1


async def test_a_peer_that_stalls_is_left_at_the_deadline_with_the_outcome_unknown(subject):
    # On a busy machine, a short deadline may pass before anything is written.
    for seconds in (0.2, 2, 20):
        if (observation := await subject.send("stall", seconds)).kind != "retry":
            break

    assert observation.kind == "unknown"
    await until(lambda: subject.peer.calls)
    assert await subject.calls_after_closing() == 1


@with_a_transport
async def test_nothing_is_written_after_the_deadline(subject):
    assert (await subject.send("accept", seconds=0)).kind == "retry"
    assert await subject.calls_after_closing() == 0


@with_a_transport
async def test_a_peer_that_cannot_be_reached_was_provably_sent_nothing(subject):
    await subject.peer.stop()

    observation = await subject.send()

    assert (observation.kind, subject.peer.calls) == ("retry", 0)
    assert observation.message.startswith("Nothing was sent")


@with_a_transport
async def test_without_its_secret_nothing_is_sent_and_the_doctor_names_it(subject, monkeypatch):
    assert setup_faults(subject.provider) == []
    monkeypatch.delenv("PEER_SECRET")

    assert (await subject.send("accept")).kind == "retry"
    assert await subject.calls_after_closing() == 0
    [fault] = setup_faults(subject.provider)
    assert getattr(subject.peer, "missing_secret", "env:PEER_SECRET is missing or empty") in fault


@pytest.mark.parametrize("behaviour", ["accept", "refuse"])
@with_a_transport
async def test_a_secret_that_the_peer_quotes_is_not_in_the_report(subject, behaviour):
    observation = await subject.send(behaviour)

    assert "[redacted]" in observation.receipt.excerpt
    assert PASSWORD not in repr(observation)


async def test_neither_the_stored_call_nor_its_preview_holds_a_secret(subject):
    preview = subject.type.executor.preview(subject.provider, subject.call)

    assert subject.context.effect.ref in preview
    assert PASSWORD not in preview + str(subject.call.stored())


@with_a_transport
async def test_a_call_that_was_fixed_for_another_kind_is_not_sent(subject):
    subject.provider = subject.provider.model_copy(update={"kind": "worker"})
    arguments = subject.provider, subject.type, subject.context

    observation = await subject.provider_client.send(*arguments, seconds=PATIENCE_SECONDS)

    assert (observation.kind, subject.peer.calls) == ("retry", 0)
    assert f"no longer of kind {subject.call.kind}" in observation.message


@with_a_transport
async def test_closing_ends_every_connection_and_may_be_repeated(subject):
    await subject.send("accept")
    await subject.provider_client.aclose()

    assert await subject.calls_after_closing() == 1


@pytest.mark.slow
def test_loading_a_configuration_imports_no_network_library():
    program = (
        "import json, sys\n"
        "from onceward.catalog.loading import bundle, load\n"
        "load.parse_catalog(json.dumps(bundle.sample_config()))\n"
        "print(sorted({'aiohttp', 'aiosmtplib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
