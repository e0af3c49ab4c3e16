"""Slack's own Socket Mode client, against a WebSocket server on loopback."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from onceward.dispatch.slack import SocketKeeper
from onceward.monitoring.doctor import Grade, examine
from tests.support.slack import APP_TOKEN, press, submit

BY_SOCKET = {"clicks": {"app_token": {"env": "APP_TOKEN"}}}


@pytest.fixture
def connect(team, monkeypatch):
    monkeypatch.setattr("onceward.slack.socket_mode.SHORTEST_PAUSE_SECONDS", 0.02)
    team.ask_in_slack(slack=BY_SOCKET)
    keepers = []

    def start(node=team):
        keepers.append(keeper := SocketKeeper(node.ledger))
        team.run(keeper.run_once())
        return keeper

    yield start
    for each in keepers:
        team.run(each.finish())


def until(team, condition):
    async def wait():
        async with asyncio.timeout(30):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    team.run(wait())


def test_either_node_takes_a_click_and_acknowledges_it_after_the_commit(team, connect):
    (first, approved), (second, rejected) = team.ask("ada"), team.ask("bob")
    with team.another_node() as other:
        keepers = connect(), connect(other)
        until(team, lambda: len(team.slack.sockets) == 2)

        for socket in (0, 1):
            ack = team.run(team.slack.deliver(press(approved, "Approve", "ULEAD"), socket=socket))
            assert ack == {"envelope_id": "e1"} and team.voters(first) == ["lead"]
        team.run(team.slack.deliver(press(rejected, "Reject", "ULEAD")))
        until(team, lambda: team.slack.forms)
        [form] = team.slack.forms
        ack = team.run(team.slack.deliver(submit(form, "UEVE", "No."), socket=1))
        assert "slack:T1/UEVE" in ack["payload"]["errors"]["reason"]
        team.run(team.slack.deliver(submit(form, "ULEAD", "No."), socket=1))
        assert team.run(team.slack.deliver({"event": {}}, type="events_api"))["envelope_id"]
        team.run(keepers[1].finish())

    assert team.get(second)["state"] == "rejected"
    assert team.post(press(approved, "Approve", "UBOSS")).status_code == 404


@pytest.mark.parametrize("is_announced", [True, False])
def test_it_connects_again(team, connect, is_announced):
    effect, message = team.ask()
    connect()
    until(team, lambda: team.slack.sockets)
    [old] = team.slack.sockets

    team.run(old.send_json({"type": "disconnect"}) if is_announced else old.close())
    until(team, lambda: len(team.slack.sockets) == 1 and team.slack.sockets[0] is not old)

    team.run(team.slack.deliver(press(message, "Approve", "ULEAD")))
    assert team.voters(effect) == ["lead"]


def test_it_follows_the_configuration(team, connect):
    keeper = connect()
    until(team, lambda: team.slack.sockets)
    [first] = team.slack.sockets

    team.ask_in_slack(slack=BY_SOCKET | {"timeout": "20s"})
    team.run(keeper.run_once())
    until(team, lambda: len(team.slack.sockets) == 1 and team.slack.sockets[0] is not first)
    team.ask_in_slack()
    team.run(keeper.run_once())

    until(team, lambda: not team.slack.sockets)


@pytest.mark.parametrize(("token", "why"), [("xapp-wrong", "invalid_auth"), ("", "is missing")])
def test_doctor_says_why_it_cannot_connect(team, connect, monkeypatch, token, why):
    def check():
        checks = examine(team.service.settings)
        return next(each for each in checks if each.subject == "Socket Mode of slack")

    team.clock.now = datetime.now(UTC) - timedelta(seconds=1)
    monkeypatch.setenv("APP_TOKEN", token)
    connect()
    until(team, lambda: check().grade is Grade.FAULT)
    assert why in check().finding and "xapp" not in check().finding
    assert team.ask()[1]["ts"], "messages are still posted"

    monkeypatch.setenv("APP_TOKEN", APP_TOKEN)

    until(team, lambda: check().grade is Grade.OK)
