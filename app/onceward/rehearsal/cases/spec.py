"""The file of cases."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from onceward.catalog.spec.base import Period, Sentence, Spec
from onceward.contract.primitives import DayOrTime, Json, JsonObject, Name, Task
from onceward.contract.tenants import TenantName
from onceward.domain.effect.model import SERVICE
from onceward.rehearsal.cases.expectation import Expectation

DEFAULT_TIME = datetime(2030, 1, 16, 12, tzinfo=UTC)
"""A Wednesday at noon, far from the start of a day or a month."""
MOST_EARLIER = 1000

_E = TypeVar("_E", bound="Example")


def _of_an_agent(name: str) -> str:
    if name == SERVICE:
        raise ValueError("this name is the service's own; choose another")
    return name


class Example(Spec):
    """A proposal, and what its provider says of it."""

    type: Name | None = None
    params: JsonObject = Field(default_factory=dict)
    principal: Annotated[Name, AfterValidator(_of_an_agent)] = "agent"
    tenant: TenantName | None = None
    subject: Name | None = None
    task: Task | None = None
    reason: Sentence | None = None
    facts: JsonObject | None = None
    """What the precondition finds. It then holds."""
    answer: Json = None
    """The body of the provider's answer, which the precondition reads."""

    @model_validator(mode="after")
    def _has_one_source_of_facts(self) -> Self:
        if self.facts is not None and self.answer is not None:
            raise ValueError("give facts or answer, not both")
        return self

    def lent_to(self, other: _E, *kept_back: str) -> _E:
        """The other example, with this one's value for each key that it does not give."""
        own = other.model_fields_set | set(kept_back)
        if own & {"facts", "answer"} or other.type not in (None, self.type):
            own |= {"facts", "answer"}
        lent = Example.model_fields.keys() - own
        return other.model_copy(update={name: getattr(self, name) for name in lent})


class Step(Example):
    key: Name | None = None
    after: dict[Name, Name] | None = None
    """The `key` of an earlier effect, for each dependency."""


class Ending(StrEnum):
    DONE = auto()
    WAITING = auto()
    REJECTED = auto()


class Earlier(Step):
    """An effect that was admitted before the case's own, whatever the rules say of it."""

    ago: Period = timedelta(seconds=1)
    times: Annotated[int, Field(ge=1, le=MOST_EARLIER, strict=True)] = 1
    state: Ending = Ending.DONE
    result: JsonObject | None = None

    @model_validator(mode="after")
    def _has_a_key_of_its_own(self) -> Self:
        if self.key and self.times > 1:
            raise ValueError("remove key or times: one key names one effect")
        return self


class Raised(Spec):
    """A raise that is in force at the case's time."""

    budget: Name
    per: Name | None = None
    tenant: TenantName | None = None
    limit: Annotated[int, Field(ge=1, lt=2**63, strict=True)]


class Declared(Spec):
    """A tenant that exists in a case."""

    vars: JsonObject = Field(default_factory=dict)


_Tenants = dict[TenantName, Annotated[Declared, BeforeValidator(lambda written: written or {})]]


class Case(Step):
    name: Sentence
    at: DayOrTime | None = None
    earlier: tuple[Earlier, ...] = ()
    raised: tuple[Raised, ...] = ()
    tenants: _Tenants = Field(default_factory=dict)
    expect: Expectation


class Cases(Example):
    """What the top of the file says holds for each case that does not say its own."""

    at: DayOrTime = DEFAULT_TIME
    tenants: _Tenants = Field(default_factory=dict)
    cases: tuple[Case, ...]

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.cases:
            raise ValueError("add at least one case")
        return self

    def each(self) -> list[Case]:
        """The cases in full. An earlier effect is like its case, but is from another task."""
        cases = [self.lent_to(case) for case in self.cases]
        return [
            case.model_copy(
                update={
                    "at": case.at or self.at,
                    "tenants": self.tenants | case.tenants,
                    "earlier": tuple(case.lent_to(each, "task") for each in case.earlier),
                }
            )
            for case in cases
        ]
