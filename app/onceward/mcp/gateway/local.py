"""The gateway's tools in the process that serves `/mcp/PROVIDER`."""

import asyncio
from dataclasses import replace

import mcp_types as types
import structlog
from mcp import MCPError
from pydantic import ValidationError

from onceward.api.routing import CallerContext
from onceward.contract.primitives import JsonObject
from onceward.contract.tasks import TaskContext
from onceward.contract.validation import validated
from onceward.domain.authority.gateway_tools import REPEAT_TOOL, STATUS_TOOL
from onceward.domain.views.tool_answers import for_any_client
from onceward.executors.mcp.spec import McpProvider
from onceward.executors.mcp.tools import McpTools, NoResult, Tool
from onceward.ledger.gateway import offers, writes
from onceward.ledger.gateway.offers import Offer
from onceward.mcp.gateway import definitions
from onceward.mcp.gateway.definitions import RepeatArguments, StatusArguments
from onceward.mcp.protocol import refusal
from onceward.toolkit.results import as_text

log = structlog.get_logger()

# Hosts give up on a server that lists nothing for half a minute, and would lose the writes too.
_LONGEST_LISTING_SECONDS = 20


class LocalTools:
    def __init__(self, caller: CallerContext, offer: Offer) -> None:
        self._caller, self._offer = caller, offer
        self._upstream = McpTools(caller.service.provider_client)

    @property
    def context(self) -> TaskContext:
        return self._caller.credential.context

    async def listed(self, context: TaskContext) -> list[types.Tool]:
        offer, credential = self._offer, replace(self._caller.credential, context=context)
        account = await self._caller.ledger.call(offers.account_to_list, credential, offer.name)
        upstream = await self._upstream_tools(account) if definitions.needs_upstream(offer) else {}
        return definitions.tools_of(offer, upstream)

    async def call(
        self, context: TaskContext, name: str, arguments: JsonObject
    ) -> types.CallToolResult:
        offer, ledger = self._offer, self._caller.ledger
        credential = replace(self._caller.credential, context=context)
        if name in offer.writes:
            return _result(await writes.write(ledger, credential, offer, name, arguments))
        if name in offer.reads:
            account = await ledger.call(offers.account_of, credential, offer.name)
            return await self._read(account, name, arguments)
        if name == STATUS_TOOL:
            asked = validated(StatusArguments, arguments)
            usual = offer.provider.answer_within.total_seconds()
            seconds = usual if asked.wait is None else asked.wait
            return _result(await writes.status(ledger, credential, offer, asked.id, seconds))
        if name == REPEAT_TOOL:
            given = validated(RepeatArguments, arguments)
            return _result(await writes.repeat(ledger, credential, offer, given.id, given.reason))
        raise MCPError(types.INVALID_PARAMS, "You have no tool of this name. List the tools again.")

    async def _read(
        self, account: McpProvider, name: str, arguments: JsonObject
    ) -> types.CallToolResult:
        try:
            result = await self._upstream.read(account, name, arguments)
        except NoResult as fault:
            return refusal(f"No result from {self._offer.name}: {fault}")
        return _result(for_any_client(result))

    async def _upstream_tools(self, account: McpProvider) -> dict[str, Tool]:
        try:
            async with asyncio.timeout(_LONGEST_LISTING_SECONDS):
                return {tool.name: tool for tool in await self._upstream.list(account)}
        except (NoResult, TimeoutError) as fault:
            reason = str(fault) or "the server is still starting"
            log.warning("the gateway lists no reads", provider=self._offer.name, reason=reason)
            return {}


def _result(result: JsonObject) -> types.CallToolResult:
    """Content that no client could parse is shown as text, since the call may well be done."""
    try:
        return types.CallToolResult.model_validate(result)
    except ValidationError:
        text = types.TextContent(text=as_text(result))
        return types.CallToolResult(content=[text], is_error=bool(result.get("isError")))
