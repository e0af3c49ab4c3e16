"""Makes the calls to all MCP providers, and keeps one upstream for each of their servers."""

import asyncio
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import httpx

from onceward.catalog.spec.requests import Request
from onceward.contract.primitives import JsonObject
from onceward.contract.vocabulary import ObservationKind
from onceward.executors.base import CallScope, Transport
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http.route import Route
from onceward.executors.http.transport import HttpTransport
from onceward.executors.mcp.answer import McpAnswer
from onceward.executors.mcp.channel import Sending
from onceward.executors.mcp.pins import pin_of
from onceward.executors.mcp.request import ToolCall
from onceward.executors.mcp.servers import entry_named
from onceward.executors.mcp.session import Session
from onceward.executors.mcp.spec import McpProvider, ToolRequest
from onceward.executors.mcp.turns import Turns
from onceward.executors.mcp.upstream import Upstream
from onceward.executors.secrets import SecretReader

MOST_TENANTS_SESSIONS = 500
"""Past this many, `keep_only` ends those that have been idle for longest."""


class McpTransport(Transport[McpProvider, ToolCall]):
    def __init__(self, http: httpx.AsyncBaseTransport | None) -> None:
        self._sender = HttpTransport(http)
        self._upstreams: dict[str, Upstream] = {}
        self._of_tenants: dict[str, McpProvider] = {}
        """The rendering behind each upstream that is a tenant's, with the latest used last."""
        self._reads, self._listings = Turns("reads"), Turns("listings")

    def is_ready(self, provider: McpProvider) -> bool:
        upstream = self._upstreams.get(provider.server_key)
        return upstream is not None and upstream.is_ready

    async def prepare(self, provider: McpProvider, secrets: SecretReader) -> None:
        # A start that takes longer goes on in the background.
        with self._upstream(provider) as upstream:
            until = time.monotonic() + provider.timeout.total_seconds()
            await upstream.session(provider, secrets, until)

    async def call(
        self, call: ToolCall, scope: CallScope[McpProvider], deadline: float
    ) -> McpAnswer:
        provider = scope.provider
        with self._upstream(provider) as upstream:
            # A call that began with little time left would probably end in doubt.
            halfway = (time.monotonic() + deadline) / 2
            session = await upstream.session(provider, scope.secrets, halfway)
            # A read that has changed could miss what it used to find, and so show a false absence.
            if pin := scope.pin or provider.pin_of_read(call.tool):
                await _require_pin(session, call.tool, pin, Sending(scope.secrets, halfway))
            sending = Sending(scope.secrets, deadline, fresh=not scope.recoverable)
            answer = await session.call(call, sending)
        return replace(answer, tool_errors=ObservationKind(provider.tool_errors))

    async def current_pin(
        self, request: Request, scope: CallScope[McpProvider], deadline: float
    ) -> str | None:
        with self._upstream(scope.provider) as upstream:
            session = await upstream.session(scope.provider, scope.secrets, deadline)
            tools = await session.list_tools(Sending(scope.secrets, deadline))
        tool = tools.get(cast(ToolRequest, request).tool)
        return pin_of(tool) if tool else None

    async def list_tools(self, provider: McpProvider, secrets: SecretReader) -> list[JsonObject]:
        """Waits for the server to start, and then gives it the provider's `timeout`."""

        async def ask() -> list[JsonObject]:
            with self._upstream(provider) as upstream:
                session = await upstream.session(provider, secrets, _end_of_start(provider))
                return list((await session.list_tools(_sending(provider, secrets))).values())

        return await self._listings.take(provider, ask)

    async def read(self, call: ToolCall, provider: McpProvider, secrets: SecretReader) -> McpAnswer:
        """Calls a tool outside any effect, with the same patience as `list_tools`."""

        async def ask() -> McpAnswer:
            with self._upstream(provider) as upstream:
                session = await upstream.session(provider, secrets, _end_of_start(provider))
                if pin := provider.pin_of_read(call.tool):
                    await _require_pin(session, call.tool, pin, _sending(provider, secrets))
                return await session.call(call, _sending(provider, secrets), may_be_faulty=True)

        return await self._reads.take(provider, ask)

    @property
    def holds_providers(self) -> bool:
        return bool(self._upstreams)

    async def keep_only(self, providers: Collection[McpProvider]) -> None:
        """Also stops a server whose entry was edited, and checks on one that may have hung."""
        wanted = {provider.server_key: provider for provider in providers}
        written = {each.server_key for each in providers if each.reads_tenant}
        for key, rendered in list(self._of_tenants.items())[-MOST_TENANTS_SESSIONS:]:
            if rendered.as_written.server_key in written:
                wanted[key] = rendered
        await self._close(
            [
                key
                for key, upstream in self._upstreams.items()
                if not upstream.users and (key not in wanted or upstream.is_outdated(wanted[key]))
            ]
        )
        for key in wanted.keys() & self._upstreams.keys():
            self._upstreams[key].check_on(wanted[key])

    async def aclose(self) -> None:
        await asyncio.gather(self._reads.aclose(), self._listings.aclose())
        await self._close(list(self._upstreams))
        await self._sender.aclose()

    async def _close(self, keys: list[str]) -> None:
        for key in keys:
            self._of_tenants.pop(key, None)
        await asyncio.gather(*[self._upstreams.pop(key).aclose() for key in keys])

    @contextmanager
    def _upstream(self, provider: McpProvider) -> Iterator[Upstream]:
        if (key := provider.server_key) not in self._upstreams:
            self._upstreams[key] = Upstream(self._sender)
        if provider.reads_tenant:
            self._of_tenants.pop(key, None)
            self._of_tenants[key] = provider
        upstream = self._upstreams[key]
        upstream.users += 1
        try:
            yield upstream
        finally:
            upstream.users -= 1


def check_server(provider: McpProvider, secrets: SecretReader) -> None:
    """Raises `NotSent` if the entry, the address or the TLS files cannot be used."""
    if provider.server:
        entry_named(provider.server)
    else:
        Route.to(provider, secrets)


async def _require_pin(session: Session, name: str, pin: str, sending: Sending) -> None:
    """Compares with the latest listing, or with a new one if the server has announced a change."""
    if session.tools_have_changed:
        try:
            await session.list_tools(sending)
        except AnswerLost as fault:
            raise NotSent(f"its tools changed and could not be listed, as {fault}") from None
    if name not in session.tools or pin_of(session.tools[name]) != pin:
        raise NotSent(f"the tool {name} no longer matches its pin")


def _end_of_start(provider: McpProvider) -> float:
    return time.monotonic() + (provider.start_timeout + provider.timeout).total_seconds()


def _sending(provider: McpProvider, secrets: SecretReader) -> Sending:
    return Sending(secrets, time.monotonic() + provider.timeout.total_seconds())
