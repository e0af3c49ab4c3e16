"""The arguments of each tool. A model reads the docstrings of the fields."""

from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from onceward.contract.primitives import Json, Name, Reason, Request
from onceward.contract.problems import Invalid
from onceward.contract.vocabulary import State

# Some hosts give up on a call after five seconds, so a model is offered less than that.
_OFFERED_WAIT_SECONDS = 4
# A program that knows its own timeout may ask for more.
_LONGEST_WAIT_SECONDS = 20


def _effect_id(text: object) -> object:
    if not isinstance(text, str) or not text.strip().lower().startswith("eff_"):
        raise ValueError("give an id, which starts with eff_; list_effects finds one")
    return text.strip().lower()


def _as_states(given: object) -> object:
    states = [given] if isinstance(given, str) else given
    if not isinstance(states, list):
        return given
    return [each.strip().lower() if isinstance(each, str) else each for each in states]


def _as_named(given: object) -> object:
    """Names the effects of a list, in an order that does not depend on how they were listed."""
    if not isinstance(given, list):
        return given
    if not all(isinstance(each, str) for each in given):
        raise ValueError("list the ids of effects")
    effects = sorted({each for each in given if not _is_blank(each)})
    return {f"step_{number}": each for number, each in enumerate(effects, 1)} or None


def _short_enough(seconds: float) -> float:
    if seconds > _LONGEST_WAIT_SECONDS:
        raise ValueError(
            f"use {_OFFERED_WAIT_SECONDS} or less, since your host may time out; "
            f"more than {_LONGEST_WAIT_SECONDS} is never taken"
        )
    return seconds


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


EffectId = Annotated[Name, BeforeValidator(_effect_id)]
# A map with free names has no strict schema, so a model is offered a list. Both are accepted.
Dependencies = Annotated[
    dict[str, str] | None,
    BeforeValidator(_as_named),
    WithJsonSchema({"type": "array", "items": {"type": "string"}}),
]
Wait = Annotated[
    float,
    Field(ge=0),
    AfterValidator(_short_enough),
    WithJsonSchema({"type": "number", "minimum": 0, "maximum": _OFFERED_WAIT_SECONDS}),
]


class Arguments(Request):
    ignored: ClassVar[tuple[str, ...]] = ()
    """Arguments that the tool does not have, but that a model may send from habit."""

    @model_validator(mode="before")
    @classmethod
    def _blank_means_left_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Models fill in every argument, and write null or "" where they have nothing to say."""
        if not _is_blank(given.get("tenant")):
            # If the tenant were ignored, the call would act at an account that was not meant.
            fix = "leave out tenant, which the program that runs you sets; params may have its own"
            raise Invalid.at("arguments", fix)
        return {
            name: value
            for name, value in given.items()
            if not _is_blank(value) and name not in cls.ignored
        }


class ProposeInTask(Arguments):
    ignored: ClassVar[tuple[str, ...]] = ("key", "subject")

    # The parameters are nested, so that a type may have a `key` or a `reason` of its own.
    params: Json = {}
    reason: str | None = None
    """Why, in a sentence, for whoever approves or audits it."""
    after: Dependencies = None
    """The ids of effects that must be verified before this one is sent, if any. If one of them
    does not happen, this one is cancelled."""
    repeat_of: Name | None = None
    """Leave this out, unless you were asked to do the very same thing a second time. Then give
    the id of the first effect. A person must approve the repeat."""


class ProposeWithKey(ProposeInTask):
    ignored = ()

    key: Name
    """Names this one action for good. Build it from the task and the step, such as
    `ticket-4182/refund`, so that you would write the same key after a restart. Never use a random
    value, the time or a tool call's id."""
    subject: Name | None = None
    """The person or account that you are acting for."""


class GetArguments(Arguments):
    id: EffectId
    """The effect's id, which starts with `eff_`."""
    wait: Wait = 0
    """Seconds to wait for the effect to close or to need an operator, at most 4."""


class ListInTask(Arguments):
    ignored: ClassVar[tuple[str, ...]] = ("key", "subject", "task")

    type: Name | None = None
    """The name of a type of effect, not of its tool. `*` stands for any text."""
    state: Annotated[list[State], BeforeValidator(_as_states)] = []
    """An effect matches if it is in any of these states."""
    limit: Annotated[int, Field(ge=1, le=100)] = 20
    cursor: str | None = None
    """The `next_cursor` of the previous page."""


class ListAcrossTasks(ListInTask):
    ignored = ()

    key: Name | None = None
    """One whole key, exactly as it was proposed. It is not a pattern."""
    task: Name | None = None
    """The `task` that an effect shows."""
    subject: Name | None = None


class CancelArguments(Arguments):
    id: EffectId
    """The effect's id, which starts with `eff_`."""
    reason: Reason | None = None
