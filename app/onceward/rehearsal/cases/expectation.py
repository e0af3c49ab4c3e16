"""The decision that a case expects. Only what it states is compared."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from onceward.catalog.faults import suggest
from onceward.catalog.spec.base import Spec
from onceward.contract.primitives import Name
from onceward.contract.values import Requirement
from onceward.rehearsal.decision import Decision, Kind, approval_text, summary

_KINDS = {
    "needs_approval": Kind.NEEDS_APPROVAL,
    "denied_by": Kind.DENIED,
    "over_budget": Kind.OVER_BUDGET,
    "invalid": Kind.INVALID,
}


class Approval(Spec):
    """What one rule asks for."""

    rule: Name | None = None
    approvals: Annotated[int, Field(ge=1, strict=True)] | None = None
    group: Name | None = Field(default=None, alias="from")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.rule or self.approvals or self.group):
            raise ValueError("give a rule, approvals or from")
        return self

    def is_met_by(self, asked: Requirement) -> bool:
        return (
            self.rule in (None, asked.rule)
            and self.approvals in (None, asked.approvals)
            and self.group in (None, asked.group)
        )


def _approvals(written: object) -> object:
    entries = written if isinstance(written, list) else [written]
    if written is None or not entries:
        raise ValueError("name at least one rule, or expect allowed")
    return [{"rule": each} if isinstance(each, str) else each for each in entries]


class Expectation(Spec):
    word: Kind | None = Field(default=None, alias="is")
    needs_approval: Annotated[tuple[Approval, ...], BeforeValidator(_approvals)] = ()
    """One entry for each rule that asks. A rule that asks and is not listed fails the case."""
    denied_by: Name | None = None
    over_budget: Name | None = None
    invalid: Name | None = None
    """A field that is refused, such as `params.amount`."""

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_word(cls, written: object) -> object:
        if not isinstance(written, str):
            return written
        if written not in list(Kind):
            raise ValueError(f"there is no such decision; {suggest(written, Kind)}")
        return {"is": written}

    @model_validator(mode="after")
    def _is_one_decision(self) -> Self:
        if sum(bool(value) for _, value in self) != 1:
            raise ValueError(f"write a decision such as allowed, or one of {', '.join(_KINDS)}")
        return self

    @property
    def kind(self) -> Kind:
        return self.word or next(kind for key, kind in _KINDS.items() if getattr(self, key))

    def is_met_by(self, got: Decision) -> bool:
        return (
            self.kind is got.kind
            and self.denied_by in (None, got.rule)
            and self.over_budget in (None, got.budget)
            and self.invalid in (None, *got.fields)
            and (not self.needs_approval or _pair_off(self.needs_approval, got.requirements))
        )

    def __str__(self) -> str:
        asked = (
            approval_text(each.rule, each.approvals, each.group) for each in self.needs_approval
        )
        return summary(self.kind, [*asked, self.denied_by, self.over_budget, self.invalid])


def _pair_off(expected: Sequence[Approval], asked: Sequence[Requirement]) -> bool:
    if len(expected) != len(asked):
        return False
    return not expected or any(
        expected[0].is_met_by(each) and _pair_off(expected[1:], [*asked[:at], *asked[at + 1 :]])
        for at, each in enumerate(asked)
    )
