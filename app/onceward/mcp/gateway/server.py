"""The MCP server of one caller of the gateway, in the service or in `onceward mcp`."""

from typing import Protocol

import mcp_types as types
from mcp.server.lowlevel import Server

from onceward.contract.frames import without_frames
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, OncewardError
from onceward.contract.tasks import TaskContext
from onceward.domain.authority.gateway_tools import STATUS_TOOL
from onceward.mcp import meta
from onceward.mcp.protocol import VERSION, protocol_error, refusal
from onceward.toolkit import results

_INSTRUCTIONS = (
    "Onceward guards the tools that change something. Such a call may wait for a person's "
    "approval, and then goes by itself. Claim only what each answer says."
)


class Tools(Protocol):
    """A refusal raises `OncewardError`. A tool that the caller does not have raises `MCPError`."""

    @property
    def context(self) -> TaskContext:
        """The task, subject and tenant that the host has fixed for the whole connection."""

    async def listed(self, context: TaskContext) -> list[types.Tool]: ...

    async def call(
        self, context: TaskContext, name: str, arguments: JsonObject
    ) -> types.CallToolResult: ...


def gateway_server(provider: str, tools: Tools) -> Server[JsonObject]:
    async def list_tools(_: object, request: types.RequestParams | None) -> types.ListToolsResult:
        try:
            context = meta.context_with_meta(tools.context, request.meta if request else None)
            return types.ListToolsResult(tools=await tools.listed(context))
        except OncewardError as error:
            raise protocol_error(error) from None

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            context = meta.context_with_meta(tools.context, call.meta)
        except Invalid as error:
            return refusal(results.host_fault_text(error))
        try:
            return await tools.call(context, call.name, call.arguments or {})
        except OncewardError as error:
            refused = without_frames(error)
            # The model gives no key here, so it gets the advice for tasks, which mentions none.
            return refusal(results.refusal_text(refused, has_task=True, status_tool=STATUS_TOOL))

    return Server(
        provider,
        version=VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # Only the arguments in the body count here, so none has to be matched with a header.
        get_tool_input_schema=lambda _: None,
    )
