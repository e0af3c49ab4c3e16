"""Whether the configured and built-in rules deny an effect, and which approvals they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from onceward.contract.values import Requirement
from onceward.domain.effect.context import Context, Recent, Unevaluable
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings
from onceward.domain.limits import recent
from onceward.domain.limits.recent import NeighboursOf, Split

REJECTION_LASTS = timedelta(hours=24)

Memo = dict[Recent | None, Any]
"""What the rules of one decision keep for each other, so that they prepare their variables once."""


class BuiltIn(StrEnum):
    """The rules that need no writing. Each asks for one approval."""

    CHECKPOINT = "checkpoint"
    REPEAT = "repeat"
    AFTER_REJECTION = "after-rejection"
    AMENDED = "amended"


class Rule(Split, Protocol):
    @property
    def name(self) -> str: ...
    @property
    def deny(self) -> str | None: ...
    @property
    def requirement(self) -> Requirement | None: ...
    @property
    def reads_recent(self) -> bool: ...
    @property
    def has_per(self) -> bool: ...
    @property
    def window(self) -> timedelta | None: ...
    def applies(self, context: Context, recent: Recent | None, memo: Memo) -> bool: ...


class Rejection(NamedTuple):
    """A person's rejection of an effect of the same type on the same resource."""

    at: datetime
    hashes: frozenset[str]
    """The rejected effect's `rejection_hashes`."""

    def holds(self, effect: Effect) -> bool:
        """Whether it applies to the effect. Without `rejection_by`, the resource decides."""
        own = effect.rejection_hashes
        return not (self.hashes and own and self.hashes.isdisjoint(own))


@dataclass(frozen=True, slots=True)
class Denial:
    rule: str
    message: str


@dataclass(frozen=True, slots=True)
class PolicyDecision:
    denial: Denial | None = None
    requirements: tuple[Requirement, ...] = ()
    rejected_at: datetime | None = None
    """The rejection on the same type and resource that still counts."""


def evaluate(
    context: Context,
    settings: TypeSettings,
    rules: Sequence[Rule],
    neighbours_of: NeighboursOf,
    rejections: Sequence[Rejection],
) -> PolicyDecision:
    """A rule on facts that have not been read is left out. `authorization` makes it wait."""
    if context.effect.is_notification:
        return PolicyDecision()
    requirements, memo = [], Memo()
    totals: dict[tuple[str, timedelta | None], Recent | None] = {}
    for rule in rules:
        if rule.facts and context.effect.facts is None:
            continue
        try:
            total = None
            if rule.reads_recent and not (total := totals.get((rule.per_key, rule.window))):
                total = totals[rule.per_key, rule.window] = _recent(rule, context, neighbours_of)
            if not rule.applies(context, total, memo):
                continue
        except Unevaluable as fault:
            message = f"The rule {rule.name} could not be evaluated, so it denies: {fault}"
            return PolicyDecision(Denial(rule.name, message))
        if rule.deny is not None:
            return PolicyDecision(Denial(rule.name, f"The rule {rule.name} denies it: {rule.deny}"))
        if rule.requirement:
            requirements.append(rule.requirement)
    effect = context.effect
    lasting = (each for each in rejections if context.now < each.at + REJECTION_LASTS)
    last_rejection = max((each.at for each in lasting if each.holds(effect)), default=None)
    built_in = {
        BuiltIn.CHECKPOINT: settings.checkpoint,
        BuiltIn.REPEAT: effect.repeat_of,
        BuiltIn.AFTER_REJECTION: last_rejection,
        BuiltIn.AMENDED: effect.amended or effect.dependency_amended,
    }
    requirements += [Requirement(rule=name, approvals=1) for name, on in built_in.items() if on]
    return PolicyDecision(requirements=tuple(requirements), rejected_at=last_rejection)


def _recent(rule: Rule, context: Context, neighbours_of: NeighboursOf) -> Recent | None:
    if rule.has_per:
        recent.require_within_cost_limit(rule, context)
    if not (counted := recent.counted_in(rule if rule.has_per else None, context)):
        return None
    own, groups = counted
    neighbours = [each for group in groups for each in neighbours_of(group, own, rule.window)]
    return recent.total(own, neighbours, rule.window)
