"""What the adapters share: calling a tool within one task, and reading a paused call's effect."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from onceward.adapters._blocking import AnyClient
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Invalid, OncewardError
from onceward.contract.strict_json import parse_json
from onceward.contract.tasks import as_twin, is_twin
from onceward.contract.views import Effect, EffectType
from onceward.contract.vocabulary import State
from onceward.toolkit.backend import ClientBackend
from onceward.toolkit.definitions import GET, Tool
from onceward.toolkit.names import tool_name
from onceward.toolkit.results import as_text, brief, refusal_text
from onceward.toolkit.tools import call_tool, list_tools, propose

WAIT_SECONDS = 4.0
# Saved runs hold this name, so it must never change.
EFFECT_ID = "onceward_effect"


@dataclass(frozen=True)
class Answer:
    """What a tool call came to."""

    text: str
    """What the model is told, unless the run pauses."""
    refused: bool = False
    unsettled: str | None = None
    """The id of the call's effect, if it is not known to have settled."""


@dataclass(frozen=True)
class Toolbox:
    """The tools of one task. Whatever Onceward refuses is an `Answer`, and no exception."""

    tools: list[Tool]
    types: dict[str, EffectType]
    """The type that each tool proposes, by the tool's name. The other tools are not in here."""
    backend: ClientBackend
    wait: float

    @classmethod
    async def load(cls, client: AnyClient, wait: float) -> Self:
        backend = _backend_for(client)
        if not wait >= 0:
            raise Invalid.at("wait", "give a number of seconds, 0 or more")
        tools = await list_tools(backend)
        types = {tool_name(each.name): each for each in await backend.types()}
        return cls(tools, types, backend, wait)

    async def call(self, name: str, arguments: Json) -> Answer:
        """Runs a tool. `arguments` is what the model wrote, as JSON text or already parsed."""
        try:
            given = _as_object(arguments)
            if name not in self.types:
                return Answer(as_text(_without_context(await call_tool(self.backend, name, given))))
            effect = await propose(self.backend, self.types[name], given)
        except OncewardError as error:
            return Answer(refusal_text(error, has_task=True), refused=True)
        # The proposal is stored, so a wait that fails must not look like a refusal.
        with suppress(OncewardError):
            later = await _after_waiting(self.backend, effect, self.wait)
            effect = as_twin(later) if is_twin(effect) and not is_twin(later) else later
        return _answer(effect)

    async def read(self, effect_id: str) -> Answer:
        """Answers a call that paused, with its effect as it is now."""
        try:
            return _resumed(await self.backend.get(effect_id, 0))
        except OncewardError as error:
            return Answer(
                f"It was proposed as {effect_id}, which cannot be read now: {error.problem.detail}"
                f"\nDo not say that it is done, and do not propose it again. Try {GET} later.",
                unsettled=effect_id,
            )


async def outcomes(client: AnyClient, effect_ids: Iterable[str]) -> dict[str, str] | None:
    """What the model is to be told of each effect, or None if one of them has not settled."""
    backend = _backend_for(client)
    texts = {}
    for effect_id in effect_ids:
        effect = await backend.get(effect_id, 0)
        answer = _resumed(await _after_waiting(backend, effect, WAIT_SECONDS))
        if answer.unsettled:
            return None
        texts[effect_id] = answer.text
    return texts


def _backend_for(client: AnyClient) -> ClientBackend:
    if client.task is None:
        raise Invalid.at(
            "client",
            "give it a task, as in client.for_task(ticket_id), so that a retry is done only once",
        )
    return ClientBackend(client)


def _as_object(arguments: Json) -> JsonObject:
    if isinstance(arguments, str):
        arguments = parse_json(arguments.strip() or "{}", "arguments")
    if not isinstance(arguments, dict):
        raise Invalid.at("arguments", "send one JSON object")
    return arguments


async def _after_waiting(backend: ClientBackend, effect: Effect, seconds: float) -> Effect:
    # A person takes longer to approve than any wait here lasts.
    if effect.state is State.PENDING or not _id_if_unsettled(effect) or not seconds:
        return effect
    return await backend.get(effect.id, seconds)


def _resumed(effect: Effect) -> Answer:
    # The parameters are shown because an approver may have amended them during the pause.
    return _answer(effect, "params")


def _answer(effect: Effect, *more_fields: str) -> Answer:
    shown = _without_context(brief(effect, *more_fields, has_task=True))
    return Answer(as_text(shown), unsettled=_id_if_unsettled(effect))


def _without_context(result: JsonObject) -> JsonObject:
    """Hides the task and tenant of an effect or a list. They are the host's, and do not vary."""
    if "items" in result:
        return result | {"items": [_without_context(each) for each in result["items"]]}
    return {name: value for name, value in result.items() if name not in ("task", "tenant")}


def _id_if_unsettled(effect: Effect) -> str | None:
    return None if effect.state.closed or effect.needs_operator else effect.id
