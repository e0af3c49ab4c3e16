"""The MCP server of one caller, and the strict check of each message that comes before it."""

import json
from importlib.metadata import version

import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import Server

from onceward.contract.frames import without_frames
from onceward.contract.primitives import MAX_BODY_BYTES, Json, JsonObject
from onceward.contract.problems import Invalid, OncewardError, TooLarge
from onceward.contract.strict_json import parse_json, storable
from onceward.mcp import meta
from onceward.toolkit import definitions, results, tools
from onceward.toolkit.backend import Backend

VERSION = version("onceward")


def server_for(backend: Backend) -> Server[JsonObject]:
    def backend_for(request: types.RequestParams | None) -> Backend:
        given = request.meta if request else None
        return backend.within(meta.context_with_meta(backend.context, given))

    async def list_tools(_: object, request: types.RequestParams | None) -> types.ListToolsResult:
        try:
            listed = await tools.list_tools(backend_for(request))
        except OncewardError as error:
            raise protocol_error(error) from None
        return types.ListToolsResult(tools=[_tool(each) for each in listed])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            confined = backend_for(call)
        except Invalid as error:
            return refusal(results.host_fault_text(error))
        try:
            return _answer(await tools.call_tool(confined, call.name, call.arguments or {}))
        except OncewardError as error:
            has_task = confined.context.task is not None
            return refusal(results.refusal_text(without_frames(error), has_task=has_task))

    return Server(
        "onceward",
        version=VERSION,
        instructions=definitions.instructions(has_task=backend.context.task is not None),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # The library would list all tools on each call, to learn whether an argument is sent
        # in a header. No tool here has such an argument.
        get_tool_input_schema=lambda _: None,
    )


def _tool(tool: definitions.Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.input_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.hints.read_only,
            destructive_hint=tool.hints.destructive,
            idempotent_hint=tool.hints.idempotent,
            open_world_hint=tool.hints.open_world,
        ),
    )


def _answer(content: JsonObject) -> types.CallToolResult:
    # Some clients show a model only the text, and others only the structure.
    text = types.TextContent(text=results.as_text(content))
    return types.CallToolResult(content=[text], structured_content=content)


def refusal(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def protocol_error(error: OncewardError) -> MCPError:
    code = types.INVALID_PARAMS if isinstance(error, Invalid) else types.INTERNAL_ERROR
    return MCPError(code, error.problem.detail)


def reply_if_invalid(
    message: bytes, *, takes_keys: bool
) -> types.JSONRPCResponse | types.JSONRPCError | None:
    """Returns the error reply to a message that the REST API would refuse, or None.

    The library's parser is too lenient. Given `amount` twice, it would keep the last, while a
    proxy or a person who checked the call may have seen the first.
    """
    if len(message) > MAX_BODY_BYTES:
        detail = f"A message can be at most {MAX_BODY_BYTES:,} bytes. Send less."
        return _reply(message, takes_keys, TooLarge(detail))
    try:
        parse_json(message)
    except Invalid as error:
        return _reply(
            message, takes_keys, Invalid(error.problem.detail.removeprefix("params.arguments."))
        )
    return None


def _reply(
    message: bytes, takes_keys: bool, error: OncewardError
) -> types.JSONRPCResponse | types.JSONRPCError:
    request_id: Json = None
    code = types.INVALID_REQUEST
    try:
        request = json.loads(message.decode(errors="replace"))
    except (ValueError, RecursionError):
        request, code = None, types.PARSE_ERROR
    if isinstance(request, dict) and type(request.get("id")) in (int, str):
        request_id = storable(request["id"]) if isinstance(request["id"], str) else request["id"]
        if request.get("method") == "tools/call":
            has_task = not takes_keys or _names_a_task(request)
            text = results.refusal_text(error, has_task=has_task)
            result = refusal(text).model_dump(by_alias=True, exclude_none=True)
            return types.JSONRPCResponse(jsonrpc="2.0", id=request_id, result=result)
    fault = types.ErrorData(code=code, message=error.problem.detail)
    return types.JSONRPCError(jsonrpc="2.0", id=request_id, error=fault)


def _names_a_task(request: JsonObject) -> bool:
    match request:
        case {"params": {"_meta": {meta.TASK: _}}}:
            return True
    return False
