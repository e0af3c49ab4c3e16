"""Processes start together, and stop when they are asked to."""

import signal
import threading

import httpx
import pytest

from onceward.demo.provider import Reply
from tests.processes.rig import CONCURRENCY
from tests.support import configs
from tests.support.node import Node
from tests.support.processes import Fleet, eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("command", ["serve", "dispatch"])
def test_sigterm_lets_calls_in_flight_finish_starts_no_more_and_exits_0(rig, provider, command):
    answer = threading.Event()
    provider.default = Reply(hold=answer)
    rig.configure(timeout="5m")
    rig.load(each=CONCURRENCY)
    process = getattr(rig.fleet, command)().started()
    eventually(lambda: len(provider.requests) == CONCURRENCY)
    process.signal(signal.SIGTERM)
    eventually(lambda: "stopping" in process.log)
    answer.set()
    assert process.exit_status() == 0
    states = sorted(each.state for each in rig.effects())
    assert states == ["authorized"] * 2 * CONCURRENCY + ["verified"] * CONCURRENCY
    assert len(provider.requests) == CONCURRENCY


@pytest.mark.empty_database
def test_processes_that_start_together_on_a_new_database_all_work(database_url, provider, tmp_path):
    with Fleet(database_url, tmp_path) as fleet:
        servers = [fleet.serve(config=configs.config(provider.url)) for _ in range(2)]
        for process in [fleet.dispatch(), *servers]:
            process.started()
        node = Node(database_url, provider)
        with node.service, httpx.Client(headers=node.headers("agent"), trust_env=False) as http:
            answers = [
                http.post(f"{each.url}/v1/effects", json=configs.proposal(), timeout=60)
                for each in servers
            ]
        assert [each.status_code for each in answers] == [201, 200]
        eventually(lambda: provider.applied("ada") == 1)


def test_a_server_imports_no_large_library_that_it_has_no_use_for(
    database_url, provider, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with Fleet(database_url, tmp_path) as fleet:
        log = fleet.serve(config=configs.config(provider.url)).started().log
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "aiohttp" in imported
    assert not imported & {"alembic", "babel", "mcp", "nh3", "slack_sdk"}
    assert ("psycopg" in imported) is database_url.startswith("postgres")
