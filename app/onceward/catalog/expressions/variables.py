"""The values that expressions read, each worked out only when one asks for it."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import attrgetter
from typing import Any

from onceward.contract.primitives import JsonObject
from onceward.domain.effect.context import Context
from onceward.domain.effect.model import Effect

Variables = Mapping[str, Any]


class SharedVariables(dict[str, Any]):
    """Variables that no longer change, so one conversion serves all that read the same values."""

    def __init__(self, variables: Variables) -> None:
        super().__init__(variables)
        self.converted: dict[str, Any] = {}


class Record(Mapping[str, Any]):
    """A map whose members are read from an object on demand."""

    __slots__ = ("_given", "_readers", "_source")

    def __init__(
        self, source: object, readers: Mapping[str, Callable[[Any], Any]], /, **given: Any
    ) -> None:
        self._source, self._readers, self._given = source, readers, given

    def __getitem__(self, name: str) -> Any:
        return self._given[name] if name in self._given else self._readers[name](self._source)

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)


EFFECT_FIELDS: dict[str, Callable[[Effect], Any]] = {
    **{
        name: attrgetter(name)
        for name in (
            *("id", "type", "key", "ref", "params", "summary", "principal", "subject", "reason"),
            *("provider", "resource", "digest", "facts", "result", "owner", "version", "erased"),
            *("tenant", "task", "run", "after", "repeat_of", "compensates", "compensated_by"),
            *("created_at", "updated_at", "not_before", "expires_at"),
        )
    },
    "state": attrgetter("state.value"),
    "outcome": attrgetter("outcome.value"),
    "cause": lambda effect: effect.cause.model_dump(mode="json"),
    "charge": lambda effect: effect.charge and effect.charge.model_dump(),
    "attempts": lambda effect: len(effect.attempts),
    "first_attempt_at": attrgetter("first_attempt_at"),
    "earlier_in_doubt": attrgetter("earlier_in_doubt"),
}


def variables_of(context: Context, constants: JsonObject, **described: Any) -> dict[str, Any]:
    """`described` stands in for fields of the effect that admission has yet to fill."""
    effect = context.effect
    first_attempt_at = effect.first_attempt_at or context.now
    return {
        "params": effect.params,
        "facts": effect.facts or {},
        "vars": constants,
        "tenant": context.tenant and {"name": context.tenant.name, "vars": context.tenant.vars},
        "now": context.now,
        "scale": context.scale,  # For the functions about money. No expression may name it.
        "effect": Record(effect, EFFECT_FIELDS, first_attempt_at=first_attempt_at, **described),
        "after": Record(
            context.after, {name: partial(_dependency, name) for name in context.after}
        ),
        "result": effect.result or {},
    }


def _dependency(name: str, dependencies: Mapping[str, Effect]) -> Record:
    return Record(dependencies[name], EFFECT_FIELDS)
