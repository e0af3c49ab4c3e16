"""Silent stall: work resumes unaided, and readiness and metrics show it while it lasts."""

import asyncio
import math
import signal

import httpx
import pytest

from onceward.dispatch import calling
from onceward.dispatch.dispatcher import Dispatcher, standard_duties
from onceward.ledger.queries.health import read_health
from onceward.monitoring import monitor
from tests.monitoring.support import Metrics, look, scrape
from tests.recovery import outages
from tests.support.configs import config, proposal
from tests.support.node import Node
from tests.support.postgres import Postgres, free_port
from tests.support.processes import PATIENCE_SECONDS, Fleet, eventually
from tests.support.world import ok, refusal

AGE = "dispatcher_heartbeat_age_seconds"


def dispatch_until(world, condition):
    async def run():
        world.ledger.wakeup_bus.listeners.clear()  # Of the duties that these replace.
        dispatcher = Dispatcher(standard_duties(world.service))
        async with dispatcher.running(), asyncio.timeout(PATIENCE_SECONDS):
            while not condition(dispatcher):  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    world.run(run())


def is_beating(world):
    return not world.ledger.run(read_health).heartbeat.silent


def test_a_stopped_dispatcher_shows_on_a_node_that_only_serves(world, provider):
    assert scrape(world)(AGE) == math.inf
    with world.another_node() as dispatcher:
        dispatch_until(dispatcher, lambda _: is_beating(world))
    assert ok(look(world, "/readyz?strict=true")) == {"status": "ok"}

    effect = world.admit()
    world.clock.advance("1m")
    metrics = scrape(world)
    assert (metrics(AGE), metrics("oldest_due_seconds", provider="billing")) == (62, 61)
    assert ok(look(world, "/readyz")) == {"status": "stalled"}
    assert refusal(look(world, "/readyz?strict=true")) == (503, "unavailable")

    with world.another_node() as dispatcher:
        dispatch_until(dispatcher, lambda _: is_beating(world) and provider.requests)
    metrics = scrape(world)
    assert (metrics(AGE), metrics("oldest_due_seconds", provider="billing")) == (1, 0)
    assert (world.status(effect)[0], metrics("transitions_total", to="verified")) == ("verified", 1)
    assert ok(look(world, "/readyz")) == {"status": "ok"}


def test_a_dispatcher_whose_claims_fail_has_no_heartbeat(world, monkeypatch):
    async def broken(_):
        raise ZeroDivisionError

    def has_had_its_chances(dispatcher):
        [reporter] = [duty for duty in dispatcher.duties if duty.name == "reporter"]
        return "caller" in dispatcher.failing and reporter.rounds > 3

    monkeypatch.setattr(calling.Caller, "run_once", broken)
    dispatch_until(world, has_had_its_chances)
    assert ok(look(world, "/readyz")) == {"status": "stalled"}


@pytest.mark.parametrize("outage", [outages.read_only, outages.gone])
def test_an_idle_node_is_not_ready_while_the_database_takes_no_records(world, outage):
    ok(look(world, "/readyz"))
    with outage(world):
        assert scrape(world)("database_up", access="write") == 0
        # The scrape's read may leave a read-only connection, which the next failed write drops.
        assert refusal(look(world, "/readyz")) == (503, "unavailable")
        ok(look(world, "/healthz"))
    ok(look(world, "/readyz"))


def test_a_database_that_hangs_is_reported_without_waiting_for_it(world, monkeypatch):
    looks, answer = [], asyncio.Event()

    async def hang(use_case):
        looks.append(use_case)
        await answer.wait()

    monkeypatch.setattr(monitor, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(world.ledger, "call", hang)
    assert [look(world, "/readyz").status_code for _ in range(3)] == [503] * 3
    assert len(looks) == 1


@pytest.mark.slow
@pytest.mark.usefixtures("cluster")
def test_real_processes_show_a_database_restart_and_then_go_on(provider, tmp_path):
    with Postgres() as server, httpx.Client(trust_env=False, timeout=PATIENCE_SECONDS) as http:
        url, port = server.create_database(), free_port()
        node = Node(url, provider)
        with node.service:
            headers = node.headers("agent")
        with Fleet(url, tmp_path) as fleet:
            api = fleet.serve("--no-dispatcher", config=config(provider.url))
            alone = fleet.start("dispatch", "--port", str(port), url=f"http://127.0.0.1:{port}")
            both = (api.started(), alone.started())
            eventually(lambda: http.get(f"{api.url}/readyz?strict=true").is_success)
            for path in ("/v1/whoami", "/openapi.json", "/console"):
                assert http.get(alone.url + path, headers=headers).status_code == 404

            server.stop()
            for each in both:
                eventually(lambda each=each: not each.is_ready)
                assert Metrics(http.get(f"{each.url}/metrics"))("database_up", access="read") == 0
            failing = 'onceward_duty_failing{duty="caller"} 1.0'
            eventually(lambda: failing in http.get(f"{alone.url}/metrics").text)

            server.start()
            eventually(lambda: api.is_ready and alone.is_ready)
            ok(http.post(f"{api.url}/v1/effects", json=proposal(), headers=headers), 201)
            eventually(lambda: provider.requests)
            alone.signal(signal.SIGTERM)
            assert alone.exit_status() == 0
            verified = 'onceward_transitions_total{to="verified"} 1.0'
            eventually(lambda: verified in http.get(f"{api.url}/metrics").text)
