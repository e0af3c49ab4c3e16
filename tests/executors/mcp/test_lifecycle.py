"""Servers are started, kept, replaced and stopped, and a bad one costs only its own effects."""

import asyncio
import os
import signal
import sys

import pytest

from onceward.dispatch.dispatcher import Dispatcher, standard_duties
from onceward.dispatch.releasing import Releaser
from onceward.executors.mcp import remote as remote_module
from onceward.executors.mcp import upstream
from tests.executors.mcp.support import (
    TOKEN,
    Caller,
    ScriptedChild,
    ScriptedRemote,
    admit,
    attempts,
    catalog_of,
    is_running,
    says,
    work,
)
from tests.executors.test_conformance import until
from tests.support.live import Live
from tests.support.processes import Fleet, eventually

slow = pytest.mark.slow


@slow
def test_a_child_shakes_hands_before_the_attempt_and_lives_until_shutdown(world, child):
    world.configure(catalog=catalog_of(child.provider))
    first = admit(world)
    world.work()
    assert (len(child.starts), attempts(world, first)) == (1, 0)

    second = admit(world, {"name": "bob"}, key="task/2")
    world.work()
    assert world.status(first)[0] == world.status(second)[0] == "verified"
    assert (len(child.starts), child.calls, child.is_connected) == (1, 2, True)

    world.run(world.service.provider_client.aclose())
    assert not child.is_connected


@slow
def test_a_child_that_cannot_start_uses_no_attempt_rests_and_says_why(world, child, monkeypatch):
    monkeypatch.setattr(upstream, "FIRST_PAUSE_SECONDS", 3600)
    child.set(start="fail")
    world.configure(catalog=catalog_of(child.provider))
    effect = admit(world)

    work(world)
    work(world)

    assert (len(child.starts), attempts(world, effect)) == (1, 0)
    assert (
        "the server did not start: its process ended with status 1. "
        "Its log ends: Logging in with [redacted][0m The database is locked"
    ) in str(world.get(effect)["waiting"])


@slow
def test_a_start_may_take_longer_than_the_timeout(world, child):
    child.set(start="wait")
    world.configure(catalog=catalog_of(child.provider | {"timeout": "300ms"}))
    effect = admit(world)
    work(world)
    assert "still starting" in str(world.get(effect)["waiting"])

    child.set(start="now")
    world.configure(catalog=catalog_of(child.provider))
    provider = catalog_of(child.provider).providers["crm"]
    world.run(until(lambda: world.service.provider_client.is_ready(provider)))
    world.work()

    assert (world.status(effect)[0], len(child.starts), child.calls) == ("verified", 1, 1)
    assert "starting" not in str(world.get(admit(world, key="task/2")))


@slow
async def test_a_child_that_never_shakes_hands_is_stopped(provider_client, child):
    child.set(start="hang")
    caller = Caller(provider_client, child.provider | {"start_timeout": "500ms"})

    assert "its start_timeout of 500ms ran out" in await caller.prepare()
    assert not child.is_connected
    impatient = Caller(provider_client, child.provider | {"timeout": "50ms"})
    assert "its start_timeout of 500ms ran out" in await impatient.prepare()


async def test_a_program_that_is_missing_is_named(provider_client, mcp_servers, tmp_path):
    caller = Caller(provider_client, mcp_servers.add("crm", command=tmp_path / "gone"))

    assert "gone could not be run (No such file or directory)" in await caller.prepare()


async def test_a_list_of_tools_without_end_is_given_up(provider_client, server):
    server.set(tools="endless")

    assert "more than 100 pages" in await Caller(provider_client, server.provider).prepare()


@slow
async def test_a_child_gets_its_entrys_environment_and_none_of_our_secrets(
    provider_client, tmp_path, mcp_servers, monkeypatch
):
    monkeypatch.setenv("ONCEWARD_SIGNING_KEY", "our-own-key")
    env = {"TOKEN": "written-in-the-entry", "DEBUG": 1}
    child = ScriptedChild(tmp_path, mcp_servers, env=env, cwd=tmp_path)
    child.on("add", says("Added 1 with $TOKEN"))

    observation = await Caller(provider_client, child.provider).send()

    [start] = child.starts
    assert (start["cwd"], start["env"]["DEBUG"]) == (str(tmp_path), "1")
    assert start["env"]["PATH"] == os.environ["PATH"]
    assert not {"ONCEWARD_SIGNING_KEY", "BILLING_TOKEN", "CRM_TOKEN"} & start["env"].keys()
    assert observation.result["content"][0]["text"] == "Added 1 with [redacted]"


async def test_an_entry_with_a_url_is_called_with_its_headers(provider_client, remote, mcp_servers):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    provider = mcp_servers.add("crm", type="http", url=remote.endpoint.url, headers=headers)
    remote.on("add", says("Added with $TOKEN"))

    observation = await Caller(provider_client, provider).send()

    assert observation.result["content"][0]["text"] == "Added with [redacted]"


@slow
async def test_a_child_that_was_killed_is_started_again(provider_client, child):
    caller = Caller(provider_client, child.provider)
    await caller.send()

    os.kill(child.starts[0]["pid"], signal.SIGKILL)
    await until(lambda: not caller.is_ready)

    assert (await caller.send()).kind == "accepted"
    assert (len(child.starts), child.calls) == (2, 2)


@slow
@pytest.mark.parametrize("fault", ["wedge", "flood", "endless line"])
async def test_a_child_that_stops_answering_gets_no_more_calls_and_is_replaced(
    provider_client, child, fault
):
    child.on("add", {"fault": fault}, says("Added."))
    caller = Caller(provider_client, child.provider)

    assert (await caller.send(seconds=0.3)).kind == "unknown"
    assert not caller.is_ready

    await Caller(provider_client, child.provider | {"timeout": "200ms"}).prepare()
    assert (await caller.send()).kind == "accepted"
    assert [is_running(start["pid"]) for start in child.starts] == [False, True]
    assert child.calls == 2


@slow
async def test_a_frozen_child_is_stopped_even_if_no_more_work_comes(provider_client, child):
    caller = Caller(provider_client, child.provider)
    await caller.prepare()
    pid = child.starts[0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    assert (await caller.send_unprepared(0.2)).kind == "unknown"

    await provider_client.keep_only(
        [Caller(provider_client, child.provider | {"timeout": "100ms"}).provider]
    )

    await until(lambda: not is_running(pid))
    assert child.calls == 0


@slow
async def test_a_child_that_drops_one_call_is_told_to_forget_it_and_is_kept(provider_client, child):
    child.on("add", {"fault": "stall"}, says("Added.") | {"fault": "flood log"})
    caller = Caller(provider_client, child.provider)

    assert [(await caller.send(each)).kind for each in (0.2, 60)] == ["unknown", "accepted"]
    assert "notifications/cancelled" in [message["method"] for message in child.messages]
    assert len(child.starts) == 1


@slow
async def test_a_child_that_does_not_read_never_gets_the_rest_of_a_call_late(
    provider_client, child
):
    large = {"tool": "add", "arguments": {"name": "x" * 500_000}}
    caller = Caller(provider_client, child.provider, request=large)
    await caller.prepare()
    pid = child.starts[0]["pid"]
    os.kill(pid, signal.SIGSTOP)

    first, second = await asyncio.gather(caller.send_unprepared(0.4), caller.send_unprepared(0.2))

    assert (first.kind, second.kind) == ("unknown", "retry")
    await until(lambda: not is_running(pid))
    assert child.calls == 0


@slow
@pytest.mark.parametrize("fault", ["flood", "endless line", "stall"])
async def test_a_server_that_floods_does_not_hold_up_another(
    provider_client, server, tmp_path, fault
):
    (tmp_path / "other").mkdir()
    other = ScriptedRemote(tmp_path / "other")
    server.on("add", {"fault": fault})
    flooded = asyncio.create_task(Caller(provider_client, server.provider).send(seconds=0.5))
    await until(lambda: server.calls)

    assert (await Caller(provider_client, other.provider).send()).kind == "accepted"
    assert (await flooded).kind == "unknown"
    other.stop()


async def test_a_session_that_has_ended_was_given_nothing_and_is_opened_again(
    provider_client, remote
):
    caller = Caller(provider_client, remote.provider)
    await caller.prepare()
    remote.endpoint.sessions.clear()

    assert ((await caller.send()).kind, remote.calls) == ("retry", 0)
    assert ((await caller.send()).kind, remote.calls) == ("accepted", 1)

    await provider_client.aclose()
    assert not remote.endpoint.sessions


async def test_an_idle_session_is_tried_before_it_gets_a_write(
    provider_client, remote, monkeypatch
):
    caller = Caller(provider_client, remote.provider)
    await caller.prepare()
    remote.endpoint.sessions.clear()

    with monkeypatch.context() as later:
        later.setattr(remote_module, "SESSION_TRUSTED_SECONDS", -1)
        assert not caller.is_ready
        await caller.prepare()

    assert ((await caller.send()).kind, remote.calls) == ("accepted", 1)


@slow
def test_a_child_is_stopped_when_its_entry_changes_or_its_provider_leaves(
    world, child, monkeypatch
):
    releaser = Releaser(world.ledger, world.service.provider_client)
    world.configure(catalog=catalog_of(child.provider))
    admit(world)
    work(world)
    world.run(releaser.run_once())
    assert child.is_connected

    monkeypatch.setenv("CRM_TOKEN", "a-rotated-token")
    world.run(releaser.run_once())
    admit(world, key="task/2")
    work(world)
    assert [start["env"]["TOKEN"] for start in child.starts] == [TOKEN, "a-rotated-token"]

    world.configure()
    world.run(releaser.run_once())
    assert not child.is_connected


@slow
async def test_a_launchers_own_children_are_stopped_with_it(provider_client, child, mcp_servers):
    child.on("add", says("Added.") | {"fault": "answer and wedge"})
    launcher = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    program = ["-c", launcher, sys.executable, *mcp_servers.entries["crm"]["args"]]
    await Caller(
        provider_client, mcp_servers.add("crm", command=sys.executable, args=program)
    ).send()

    await provider_client.aclose()

    eventually(lambda: not child.is_connected)


@slow
def test_shutdown_does_not_wait_for_a_server_that_never_starts(world, child):
    child.set(start="hang")
    world.configure(catalog=catalog_of(child.provider | {"timeout": "5m"}))
    effect = admit(world)

    async def run_until_it_is_starting():
        async with asyncio.timeout(20), Dispatcher(standard_duties(world.service)).running():
            await until(lambda: child.starts)

    world.run(run_until_it_is_starting())
    assert attempts(world, effect) == 0


@slow
def test_a_child_that_hangs_does_not_outlive_a_killed_onceward(
    sqlite_url, provider, child, tmp_path
):
    child.on("add", {"fault": "wedge"})
    catalog = catalog_of(child.provider | {"timeout": "2s"})
    with (
        Live(sqlite_url, provider, dispatch=False, catalog=catalog) as live,
        Fleet(sqlite_url, tmp_path) as fleet,
    ):
        dispatcher = fleet.dispatch()
        live.client("agent").propose("add", {"name": "ada"}, key="task/1")
        eventually(lambda: child.calls)
        dispatcher.kill()

        eventually(lambda: not child.is_connected)


@slow
@pytest.mark.parametrize(
    "entry",
    [
        {"args": ["postgresql://bob:hunter2-secret@db/shop"]},
        {"args": ["--api-key", "hunter2-secret"]},
        {"args": ["--access-token=hunter2-secret"]},
        {"args": ["-e", "DB_PASSWORD=hunter2-secret"]},
        {"args": ["--header", "Authorization: Bearer hunter2-secret"]},
        {"args": ["https://crm.test/mcp?key=hunter2-secret&page=1"]},
        {"args": ['{"apiKey": "hunter2-secret"}']},
        {"args": [], "env": {"DATABASE": "postgresql://bob:hunter2%2Dsecret@db/shop"}},
    ],
)
async def test_a_secret_within_an_argument_or_an_address_is_redacted(
    provider_client, mcp_servers, entry
):
    script = ["-c", "echo hunter2-secret is wrong for /srv/keys /srv/shop.db >&2"]
    args = [*script, "/srv/keys", "/srv/shop.db", *entry["args"]]
    provider = mcp_servers.add("crm", command="sh", **entry | {"args": args})

    reason = await Caller(provider_client, provider).prepare()

    assert reason.endswith("[redacted] is wrong for /srv/keys /srv/shop.db")


async def test_a_calls_own_404_is_not_taken_for_the_end_of_the_session(provider_client, remote):
    remote.on("add", {"status": 404, "error": {"code": -32603, "message": "No such list"}})

    assert (await Caller(provider_client, remote.provider).send()).kind == "unknown"


def test_a_token_from_a_server_reaches_the_handshake_and_the_call(world, remote, served):
    world.configure(catalog=catalog_of(remote.provider | {"auth": {"bearer": served(TOKEN)}}))
    effect = admit(world)
    work(world)
    assert (world.status(effect)[0], attempts(world, effect)) == ("verified", 1)
