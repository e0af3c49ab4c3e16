"""Made-up effects and answers, for trying a type with no database and no provider."""

from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from onceward.catalog.calls import call
from onceward.catalog.effect_type import EffectType
from onceward.catalog.spec.base import Spec
from onceward.contract.primitives import Duration, Json, JsonObject
from onceward.contract.problems import Invalid
from onceward.contract.strict_json import canonical
from onceward.contract.tenants import TenantName
from onceward.contract.vocabulary import Outcome
from onceward.domain.admission import proposals
from onceward.domain.effect.context import Context
from onceward.domain.effect.model import Attempt, Effect, Fate

REF = "ow_sample"
NOW = datetime(2030, 1, 1, tzinfo=UTC)


class Part(StrEnum):
    """Each way in which a type deals with its provider."""

    REQUEST = auto()
    LOOKUP = auto()
    EVIDENCE = auto()
    PRECONDITION = auto()
    EVENT = auto()


class Dependency(Spec):
    params: JsonObject = Field(default_factory=dict)
    result: JsonObject | None = None


class Sample(Spec):
    """An effect."""

    tenant: TenantName | None = None
    params: JsonObject = Field(default_factory=dict)
    result: JsonObject | None = None
    facts: JsonObject | None = None
    after: dict[str, Dependency] = Field(default_factory=dict)
    attempts: Annotated[int, Field(ge=1, le=1000, strict=True)] = 1
    earlier_in_doubt: StrictBool | None = None
    """By default, every attempt before the latest may have taken effect."""
    outcome: Outcome = Outcome.NOT_HAPPENED

    def context(self, effect_type: EffectType) -> Context:
        """Raises `Invalid` or `Unevaluable` where admission would refuse it."""
        for name in effect_type.spec.after.keys() - self.after.keys():
            raise Invalid.at(f"after.{name}", "give this dependency's params and result")
        after = {
            name: _effect(effect_type.spec.after.get(name, name), each.params, each.result)
            for name, each in self.after.items()
        }
        effect = replace(
            _effect(effect_type.name, effect_type.normalize(self.params), self.result),
            tenant=self.tenant,
            provider=effect_type.spec.provider,
            owner=effect_type.spec.owner,
            facts=self.facts,
            outcome=self.outcome,
            attempts=self._attempts(),
            doubted_by_verdict=bool(self.earlier_in_doubt),
        )
        context = Context(effect, NOW, after, effect_type.vars, effect_type.spec.currency_decimals)
        proposals.describe(effect, effect_type.describe(context))
        effect_type.check(context)
        return context

    def _attempts(self) -> tuple[Attempt, ...]:
        fate = Fate.NOT_DONE if self.earlier_in_doubt is False else Fate.UNKNOWN
        earlier = (Attempt(number, 1, REF, NOW, NOW, fate) for number in range(1, self.attempts))
        return *earlier, Attempt(self.attempts, 1, REF, NOW, NOW)


class Verdict(Spec):
    """What a type makes of an answer. As an expectation, only what is given is compared."""

    meaning: str = Field(alias="is")
    message: str | None = None
    resend: StrictBool | None = None
    retry_after: Duration | None = None
    result: JsonObject | None = None
    facts: JsonObject | None = None
    next_page: JsonObject | None = None

    def differences(self, expected: "Verdict") -> list[str]:
        ours = self.model_dump(mode="json")
        return [
            f"{name}: expected {canonical(value)}, got {canonical(ours[name])}"
            for name, value in expected.model_dump(mode="json", exclude_unset=True).items()
            if value != ours[name]
        ]


def _in_full(written: object) -> object:
    return {"is": written} if isinstance(written, str) else written


class Answer(Sample):
    """An effect, and what its provider says."""

    part: Part = Part.REQUEST
    status: Annotated[int, Field(ge=100, le=599, strict=True)] = 200
    headers: dict[str, str | bool | int] = Field(default_factory=dict)
    json_body: Json = Field(default=None, alias="json")
    text: str | None = None

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.json_body is not None and self.text is not None:
            raise ValueError("give json or text, not both")
        return self

    @property
    def body(self) -> str:
        return self.text or ("" if self.json_body is None else canonical(self.json_body))

    def given_to(self, effect_type: EffectType) -> call.Answer:
        headers = {
            name.lower(): value if isinstance(value, str) else canonical(value)
            for name, value in self.headers.items()
        }
        return effect_type.executor.sample_answer(effect_type.name, self.status, headers, self.body)


class Case(Answer):
    name: str
    expect: Annotated[Verdict, BeforeValidator(_in_full)]


class Cases(Sample):
    """A file of cases. What it says of the effect holds for each case that does not say its own."""

    cases: tuple[Case, ...]

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.cases:
            raise ValueError("add at least one case")
        return self

    def each(self) -> list[Case]:
        shared = {name: getattr(self, name) for name in Sample.model_fields}
        return [
            case.model_copy(update={n: shared[n] for n in shared.keys() - case.model_fields_set})
            for case in self.cases
        ]


def _effect(type: str, params: JsonObject, result: JsonObject | None) -> Effect:
    return Effect(
        id="eff_sample",
        key="sample",
        principal="agent",
        type=type,
        ref=REF,
        params=params,
        result=result,
        created_at=NOW,
        updated_at=NOW,
        admitted_at=NOW,
    )
