"""A real server with its own duties, from the proposal to the updated message."""

import asyncio

from tests.support.configs import LARGE, credit
from tests.support.slack import FakeSlack, buttons_of, press, text_of


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def test_a_click_over_the_socket_sends_the_effect(start_live, provider):
    slack = FakeSlack()
    await slack.start()
    keys = {"auth": {"bearer": {"env": "BOT_TOKEN"}}, "clicks": {"app_token": {"env": "APP_TOKEN"}}}
    live = start_live(
        providers={"slack": {"base_url": slack.url, **keys}},
        types={"credit": credit(), "ask": {"use": "slack.approval"}},
        policy=[LARGE | {"types": ["credit"]}],
        notify=[{"when": 'effect.state == "pending"', "type": "ask", "params": {"channel": "C1"}}],
    )
    live.token("lead")
    live.client("admin").change_principal("lead", links=["slack:T1/ULEAD"])
    live.client("agent").propose("credit", {"customer": "ada", "amount": 12_000}, key="k")
    op = live.client("op")
    await until(lambda: slack.sockets and list(op.list_effects(type="ask", state="verified")))

    await slack.deliver(press(slack.messages[0], "Approve", "ULEAD"))

    await until(lambda: provider.applied("ada") and not buttons_of(slack.messages[0]))
    assert "Approved by lead." in text_of(slack.messages[0])
    assert slack.told == [("ULEAD", "Your approval is recorded.")]
    await slack.stop()
