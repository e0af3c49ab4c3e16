"""What the rules made of one proposal."""

from enum import StrEnum, auto
from typing import Self

from onceward.contract.primitives import View
from onceward.contract.problems import Problem
from onceward.contract.values import Requirement
from onceward.contract.vocabulary import CauseCode, ErrorCode, State
from onceward.domain.effect.model import Effect


class Kind(StrEnum):
    ALLOWED = auto()
    NEEDS_APPROVAL = auto()
    DENIED = auto()
    OVER_BUDGET = auto()
    INVALID = auto()
    DUPLICATE = auto()
    PRECONDITION_FAILED = auto()
    WAITS_FOR_FACTS = auto()
    STOPPED = auto()

    @property
    def words(self) -> str:
        return self.replace("_", " ")


REFUSALS = {
    ErrorCode.POLICY_DENIED: Kind.DENIED,
    ErrorCode.OVER_BUDGET: Kind.OVER_BUDGET,
    ErrorCode.DUPLICATE_INTENT: Kind.DUPLICATE,
}
"""A proposal that is refused with any other code is invalid."""
_STOPS = {
    CauseCode.POLICY_DENIED: Kind.DENIED,
    CauseCode.FACTS_MISSING: Kind.DENIED,
    CauseCode.OVER_BUDGET: Kind.OVER_BUDGET,
    CauseCode.AWAITING_BUDGET: Kind.OVER_BUDGET,
    CauseCode.PRECONDITION_FAILED: Kind.PRECONDITION_FAILED,
    CauseCode.AWAITING_PRECONDITION: Kind.WAITS_FOR_FACTS,
}
_UNDER_WAY = (State.PENDING, State.AUTHORIZED, State.DISPATCHED)


class Decision(View):
    kind: Kind
    requirements: tuple[Requirement, ...] = ()
    rule: str | None = None
    """The rule that denied it."""
    budget: str | None = None
    """The budget that had no room."""
    fields: tuple[str, ...] = ()
    """The fields that were invalid."""
    message: str | None = None

    @classmethod
    def admitting(cls, requirements: tuple[Requirement, ...]) -> Self:
        kind = Kind.NEEDS_APPROVAL if requirements else Kind.ALLOWED
        return cls(kind=kind, requirements=requirements)

    @classmethod
    def refusing(cls, problem: Problem) -> Self:
        return cls(
            kind=REFUSALS.get(problem.code, Kind.INVALID),
            rule=problem.rule,
            budget=problem.budget_name,
            fields=tuple(error.field for error in problem.errors),
            message=problem.detail,
        )

    @classmethod
    def on(cls, effect: Effect) -> Self:
        """The decision that an effect stands under, until its first attempt is answered."""
        cause = effect.cause
        if kind := _STOPS.get(cause.code):
            return cls(kind=kind, rule=cause.rule, budget=cause.budget, message=cause.message)
        if effect.state not in _UNDER_WAY:
            return cls(kind=Kind.STOPPED, message=cause.message)
        if effect.precondition_fault:
            return cls(kind=Kind.WAITS_FOR_FACTS, message=effect.precondition_fault)
        return cls.admitting(effect.requirements)

    @property
    def admits(self) -> bool:
        return self.kind in (Kind.ALLOWED, Kind.NEEDS_APPROVAL)

    @property
    def rules(self) -> list[str]:
        return [self.rule] if self.rule else [each.rule for each in self.requirements]

    def __str__(self) -> str:
        asked = (approval_text(each.rule, each.approvals, each.group) for each in self.requirements)
        return summary(self.kind, [*asked, self.rule, self.budget, *self.fields])


def summary(kind: Kind, details: list[str | None]) -> str:
    return ": ".join(filter(None, [kind.words, ", ".join(filter(None, details))]))


def approval_text(rule: str | None, approvals: int | None, group: str | None) -> str:
    count = " ".join(filter(None, [str(approvals or ""), group and f"from {group}"]))
    return f"{rule} ({count})" if rule and count else rule or count
