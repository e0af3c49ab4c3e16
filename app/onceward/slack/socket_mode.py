"""Keeps one connection to Slack open, for a service that Slack cannot reach."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

import structlog

from onceward.contract.problems import OncewardError
from onceward.domain.delivery.availability import socket_of
from onceward.executors.secrets_fetching import reader_for
from onceward.ledger.core.runner import Ledger
from onceward.ledger.delivery.availability import note_start
from onceward.slack.answering import Answer, answer
from onceward.slack.app import SILENT, SlackApp, described

if TYPE_CHECKING:
    from slack_sdk.socket_mode.aiohttp import SocketModeClient
    from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
    from slack_sdk.socket_mode.request import SocketModeRequest

SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 60.0

log = structlog.get_logger()


class Connection:
    """It reconnects by itself. The SDK would retry a spent address for ever, and tell nobody."""

    def __init__(self, ledger: Ledger, app: SlackApp) -> None:
        self.app, self._ledger = app, ledger
        self._pause = SHORTEST_PAUSE_SECONDS
        self._task = asyncio.create_task(self._keep_open())

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _keep_open(self) -> None:
        while True:
            try:
                await self._listen()
            except Exception as fault:
                reason = described(fault)
                log.warning("Socket Mode cannot connect", provider=self.app.name, reason=reason)
                await self._note(reason)
                await asyncio.sleep(self._pause)
                self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)

    async def _listen(self) -> None:
        client = await self._new_client()
        try:
            async with asyncio.timeout(self.app.provider.timeout.total_seconds()):
                client.wss_uri = await client.issue_new_wss_url()
                await client.connect()  # type: ignore[no-untyped-call]
            self._pause = SHORTEST_PAUSE_SECONDS
            await self._note(None)
            await asyncio.sleep(self._pause)
            while await client.is_connected():  # noqa: ASYNC110  # The SDK has no event for it.
                await asyncio.sleep(self._pause)
        finally:
            await client.close()  # type: ignore[no-untyped-call]

    async def _new_client(self) -> "SocketModeClient":
        """Secrets are read for each connection, so that one can be replaced without a restart."""
        from slack_sdk.socket_mode.aiohttp import SocketModeClient

        secrets = await reader_for(self.app.clicks)
        token = secrets.read(self.app.clicks.app_token or "")
        web = await self.app.web_client()
        client = SocketModeClient(token, SILENT, web, auto_reconnect_enabled=False)
        client.proxy = web.proxy
        client.socket_mode_request_listeners.append(self._take)
        return client

    async def _take(self, client: "AsyncBaseSocketModeClient", sent: "SocketModeRequest") -> None:
        from slack_sdk.socket_mode.response import SocketModeResponse

        try:
            is_click = sent.type == "interactive"
            reply = await answer(self._ledger, self.app, sent.payload) if is_click else Answer()
        except Exception:
            # With no acknowledgement, Slack shows the person that the click failed.
            log.exception("click failed", provider=self.app.name)
            return
        try:
            response = SocketModeResponse(sent.envelope_id, reply.acknowledgement)
            await client.send_socket_mode_response(response)
        finally:
            await reply.follow_up(self.app)

    async def _note(self, fault: str | None) -> None:
        with suppress(OncewardError):  # The store reports its own outage.
            await self._ledger.call_unthrottled(note_start, socket_of(self.app.name), fault)
