"""Lists and runs the tools of one caller. No tool can approve an effect."""

from collections.abc import Sequence

from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, NotFound
from onceward.contract.requests import Cancel, EffectQuery, Proposal
from onceward.contract.spelling import closest
from onceward.contract.validation import validated
from onceward.contract.views import Effect, EffectType
from onceward.contract.vocabulary import Role
from onceward.toolkit import definitions
from onceward.toolkit.arguments import (
    CancelArguments,
    GetArguments,
    ListAcrossTasks,
    ListInTask,
    ProposeInTask,
    ProposeWithKey,
)
from onceward.toolkit.backend import Backend
from onceward.toolkit.definitions import Tool
from onceward.toolkit.names import full_tool_name, tool_name
from onceward.toolkit.results import brief


async def list_tools(backend: Backend) -> list[Tool]:
    roles, has_task = await backend.roles(), _has_task(backend)
    tools = [definitions.get_tool(), definitions.list_tool(has_task=has_task)]
    if Role.AGENT in roles or Role.OPERATOR in roles:
        tools.append(definitions.cancel_tool())
    effect_types = await _proposable_types(backend, roles)
    return tools + [definitions.proposal_tool(each, has_task=has_task) for each in effect_types]


async def call_tool(backend: Backend, name: str, arguments: JsonObject) -> JsonObject:
    """Runs any tool, and returns what the model is told. A refusal raises `OncewardError`."""
    # The fixed tools are authorized by their use cases, and need no list of types.
    if name in _FIXED_TOOLS:
        return await _FIXED_TOOLS[name](backend, arguments)
    effect = await propose(backend, await _type_of_tool(backend, name), arguments)
    return brief(effect, has_task=_has_task(backend))


async def propose(backend: Backend, effect_type: EffectType, arguments: JsonObject) -> Effect:
    """Runs a type's tool, for a caller that needs the effect itself."""
    return await backend.propose(proposal_from(effect_type, arguments, has_task=_has_task(backend)))


def proposal_from(effect_type: EffectType, arguments: JsonObject, *, has_task: bool) -> Proposal:
    shape = ProposeInTask if has_task else ProposeWithKey
    for name in arguments:
        is_reserved = name in (*ProposeWithKey.model_fields, "tenant")
        if not is_reserved and name in effect_type.params["properties"]:
            raise Invalid.at(name, "put it inside params")
    if not (has_task or str(arguments.get("key") or "").strip()):
        fix = "it is required, unless the program that runs you sets a task, which is safer"
        raise Invalid.at("key", fix)
    return validated(Proposal, {"type": effect_type.name, **dict(validated(shape, arguments))})


def _has_task(backend: Backend) -> bool:
    return backend.context.task is not None


async def _proposable_types(backend: Backend, roles: Sequence[Role]) -> Sequence[EffectType]:
    return await backend.types() if Role.AGENT in roles else ()


async def _type_of_tool(backend: Backend, name: str) -> EffectType:
    effect_types = await _proposable_types(backend, await backend.roles())
    for effect_type in effect_types:
        if name in (tool_name(effect_type.name), full_tool_name(effect_type.name)):
            return effect_type
    meant = closest(name, [*_FIXED_TOOLS, *(tool_name(each.name) for each in effect_types)])
    hint = f"Did you mean {meant}?" if meant else "List the tools again."
    raise NotFound(f"You have no tool of this name. {hint}")


async def _get(backend: Backend, arguments: JsonObject) -> JsonObject:
    given = validated(GetArguments, arguments)
    return brief(await backend.get(given.id, given.wait), "params", has_task=_has_task(backend))


async def _list(backend: Backend, arguments: JsonObject) -> JsonObject:
    has_task = _has_task(backend)
    given = validated(ListInTask if has_task else ListAcrossTasks, arguments)
    query = validated(EffectQuery, {"order": "desc", "strict": True, **dict(given)})
    page = await backend.find(query)
    items = [brief(effect, has_task=has_task) for effect in page.items]
    return {"items": items, "next_cursor": page.next_cursor}


async def _cancel(backend: Backend, arguments: JsonObject) -> JsonObject:
    given = validated(CancelArguments, arguments)
    effect = await backend.cancel(given.id, Cancel(reason=given.reason))
    return brief(effect, has_task=_has_task(backend))


_FIXED_TOOLS = {definitions.GET: _get, definitions.LIST: _list, definitions.CANCEL: _cancel}
