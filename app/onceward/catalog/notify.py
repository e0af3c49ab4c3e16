"""`notify`: the effects that the service itself proposes when another effect changes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field, PlainSerializer, PlainValidator, StrictBool, TypeAdapter, WithJsonSchema

from onceward.catalog.expressions.expression import Expression, Malformed
from onceward.catalog.expressions.templates import Template, Text
from onceward.catalog.expressions.variables import Variables
from onceward.catalog.faults import Key, Mistake, dotted, suggest
from onceward.catalog.spec.base import Cel, Identifier, Period, Spec, short_hash
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import Json, JsonObject, Name
from onceward.contract.rates import Rate, WrittenRate
from onceward.contract.views import Effect
from onceward.domain.authority import globs

_MEMBERS = {
    "effect": frozenset(Effect.model_fields),
    "notice": frozenset({"link", "last", "held_back"}),
    "params": None,
    "now": None,
    "tenant": frozenset({"name", "vars"}),
}
_CHANGING_UNRECORDED = (("now",), ("effect", "waiting"), ("effect", "compensation"))
"""These values change without an event, and a condition is tested only at an event."""
_CALLBACK_PARAMS = frozenset({"type", "data"})
_RATE = TypeAdapter[Rate](WrittenRate)


def _rate_or_none(written: object) -> Rate | Literal["none"]:
    if written == "none":
        return "none"
    try:
        return _RATE.validate_python(written)
    except ValueError:
        raise ValueError("write a count for each s, m or h, such as 30/h, or write none") from None


# The word is kept, since a null would be left out of the stored document and read as the default.
RateOrNone = Annotated[
    Rate | Literal["none"],
    PlainValidator(_rate_or_none),
    PlainSerializer(str, return_type=str),
    WithJsonSchema({"anyOf": [_RATE.json_schema(), {"const": "none"}]}),
]


class NotifySpec(Spec):
    """Proposes an effect, as the service, each time that `when` becomes true of another effect."""

    when: Cel
    """A condition on `effect`."""
    after: Period | None = None
    """Makes it a reminder, which is sent once `when` has held for this long without a break."""
    types: Annotated[tuple[Name, ...], Field(min_length=1)] = ("*",)
    """The types to watch, in which `*` stands for any text. Left out, it means all."""
    type: Identifier
    """The type to propose."""
    params: JsonObject
    """Its parameters, as a template."""
    tenant: StrictBool | None = None
    """Proposes it for the effect's tenant, who can then see it, and whose account it uses."""
    rate: RateOrNone = Field(default_factory=lambda: Rate(30, timedelta(hours=1)))
    """The most that this entry sends in a period about one tenant, so that an outage sends few.
    One more sums up the rest. With `none`, every one is sent."""


class Notifier:
    def __init__(self, position: int, spec: NotifySpec) -> None:
        self.position, self.type, self._types = position, spec.type, spec.types
        self.after, self._is_for_tenant = spec.after, spec.tenant
        self.rate = None if spec.rate == "none" else spec.rate
        self.key = short_hash(spec.document())
        self.timer_key = short_hash(
            spec.model_dump(mode="json", include={"when", "after", "types", "type"})
        )
        """It leaves out the wording and the rate, so that editing those restarts no wait."""
        self.when = Expression(f"notify.{position}.when", spec.when)
        self._params = Template(f"notify.{position}.params", spec.params)
        self.counts_held_back = any(
            each.reads("notice", "held_back") for each in _expressions_in(spec.params)
        )
        """Whether the entry's own text says how many notifications a summary stands for."""

    def covers(self, type_name: str) -> bool:
        return any(globs.matches(pattern, type_name) for pattern in self._types)

    def tenant_for(self, tenant: str | None) -> str | None:
        """Whose the notification is, if it is about an effect of this tenant."""
        return tenant if self._is_for_tenant else None

    def params(self, variables: Variables) -> JsonObject:
        return dict(self._params.value(variables))


@dataclass(frozen=True, slots=True)
class Timer:
    """Reminders that differ only in their parameters or rate, and so share each wait."""

    key: str
    after: timedelta
    when: Expression
    entries: list[Notifier]

    def covers(self, type_name: str) -> bool:
        return self.entries[0].covers(type_name)


def timers_of(notifiers: Sequence[Notifier]) -> dict[str, Timer]:
    timers: dict[str, Timer] = {}
    for entry in {each.key: each for each in notifiers}.values():
        if entry.after:
            new = Timer(entry.timer_key, entry.after, entry.when, [])
            timers.setdefault(new.key, new).entries.append(entry)
    return timers


def notify_mistakes(
    key: Key, spec: NotifySpec, types: Mapping[str, TypeSpec], providers: Mapping[str, Provider]
) -> Iterator[Mistake]:
    for at, pattern in enumerate(spec.types):
        if not any(globs.matches(pattern, name) for name in types):
            yield (*key, "types", at), f"no type matches {pattern}; {suggest(pattern, types)}"
    yield from _expression_mistakes((*key, "when"), f"${{{spec.when}}}")
    yield from _condition_mistakes((*key, "when"), spec.when)
    yield from _expression_mistakes((*key, "params"), spec.params)
    if not (target := types.get(spec.type)):
        fix = suggest(spec.type, types, "add it under types")
        yield (*key, "type"), f"there is no type {spec.type}; {fix}"
        return
    if target.after:
        yield (*key, "type"), f"{spec.type} needs dependencies; choose a type with no `after`"
    if spec.tenant and target.asks_approval:
        yield (*key, "tenant"), "remove it: approvals are asked for through your own Slack app"
    elif not spec.tenant and (provider := providers.get(target.provider)) and provider.reads_tenant:
        fix = "add `tenant: true`, or choose a type whose provider reads no tenant"
        yield (*key, "type"), f"{target.provider} has an account for each tenant; {fix}"
    declared = target.params.get("properties", {})
    for name in target.params.get("required", ()):
        if name not in spec.params and "default" not in declared.get(name, ()):
            yield (*key, "params"), f"{spec.type} requires {name}; add it"
    for name in spec.params:
        if declared and name not in declared and not target.params.get("additionalProperties"):
            yield (*key, "params", name), f"there is no parameter {name}; {suggest(name, declared)}"


def rates_on_callbacks(
    entries: Sequence[NotifySpec], types: Mapping[str, TypeSpec], providers: Mapping[str, Provider]
) -> Iterator[Mistake]:
    """Warns of a rate on callbacks. A summary is no use to a program that awaits each one."""
    for at, entry in enumerate(entries):
        target = types[entry.type]
        provider = providers[target.provider]
        like_webhook_send = target.params.get("properties", {}).keys() >= _CALLBACK_PARAMS
        if entry.rate != "none" and (like_webhook_send or provider.receives_callbacks):
            message = (
                f"{entry.type} is a callback, and its receiver misses those beyond {entry.rate}; "
                "write `rate: none` to send every one"
            )
            yield ("notify", at, "rate"), message


def _condition_mistakes(key: Key, condition: str) -> Iterator[Mistake]:
    # `now.getHours()` and the like only narrow the changes that count, and wait for nothing.
    condition = re.sub(r"\bnow(?=\.get[A-Z])", "timestamp(effect.updated_at)", condition)
    paths = {path for each in _expressions_in(f"${{{condition}}}") for path in each.paths}
    for unrecorded in _CHANGING_UNRECORDED:
        if any(path[: len(unrecorded)] == unrecorded for path in paths):
            message = (
                f"a condition is tested only when the effect changes, so it cannot wait for "
                f"{dotted(unrecorded)}; test what a change sets, such as effect.state, "
                "effect.cause.code or timestamp(effect.updated_at), and give `after` for a reminder"
            )
            yield key, message


def _expressions_in(written: Json) -> Iterator[Expression]:
    """Malformed expressions are left out. `_expression_mistakes` reports them."""
    if isinstance(written, dict | list):
        for each in written.values() if isinstance(written, dict) else written:
            yield from _expressions_in(each)
    elif isinstance(written, str):
        with suppress(Malformed):
            yield from Text("", written).expressions


def _expression_mistakes(key: Key, written: Json) -> Iterator[Mistake]:
    if isinstance(written, dict | list):
        for name, each in written.items() if isinstance(written, dict) else enumerate(written):
            yield from _expression_mistakes((*key, name), each)
        return
    try:
        expressions = Text(dotted(key), written).expressions if isinstance(written, str) else ()
    except Malformed as error:
        yield key, str(error)
        return
    for variable, *steps in sorted(path for each in expressions for path in each.paths):
        if variable not in _MEMBERS:
            fix = suggest(variable, _MEMBERS, "put text in quotes")
            yield key, f"there is no variable {variable} here; {fix}"
        elif (members := _MEMBERS[variable]) and steps and steps[0] not in members:
            yield key, f"there is no {variable}.{steps[0]}; {suggest(steps[0], members)}"
