"""How the new decision on each proposal differs from the real one, and the sums of that."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from onceward.contract.operating import sums
from onceward.contract.values import Charge
from onceward.domain.effect.model import Effect
from onceward.rehearsal.decision import Decision, Kind

EXAMPLES = 3


class Change(Enum):
    REFUSED = auto()
    HELD = auto()
    LET_THROUGH = auto()
    HELD_NOT_REFUSED = auto()
    OTHER_APPROVALS = auto()
    REPEAT = auto()
    NONE = auto()


class Gap(Enum):
    """Why a proposal could not be judged."""

    ERASED = auto()
    TYPE_GONE = auto()
    NO_FACTS = auto()
    NOT_KEPT = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    effect: Effect
    was: Decision
    now: Decision | Gap
    repeats: str | None = None

    @property
    def change(self) -> Change | Gap:
        was, now = self.was, self.now
        if isinstance(now, Gap):
            return now
        if self.repeats:
            return Change.REPEAT
        if not now.admits:
            return Change.REFUSED if was.admits else Change.NONE
        if now.kind is Kind.ALLOWED:
            return Change.NONE if was.kind is Kind.ALLOWED else Change.LET_THROUGH
        if was.kind is not Kind.NEEDS_APPROVAL:
            return Change.HELD if was.admits else Change.HELD_NOT_REFUSED
        return Change.NONE if _asked(was) == _asked(now) else Change.OTHER_APPROVALS

    @property
    def causes(self) -> list[str]:
        """The rules and budgets that the change comes from: new ones, or old ones that gave way."""
        was, now, change = self.was, self.now, self.change
        if isinstance(now, Gap) or change in (Change.NONE, Change.REPEAT):
            return []
        if change is Change.OTHER_APPROVALS:
            differing = set(was.requirements) ^ set(now.requirements)
            return sorted({f"rule {each.rule}" for each in differing})
        cause = now if change in (Change.REFUSED, Change.HELD) else was
        if cause.budget:
            return [f"budget {cause.budget}"]
        return [f"rule {name}" for name in cause.rules] or [cause.kind.words]


@dataclass(slots=True)
class Tally:
    count: int = 0
    examples: list[str] = field(default_factory=list)
    _amounts: dict[tuple[str, int | None], int] = field(default_factory=dict)

    def add(self, effect: Effect) -> None:
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(effect.id)
        if charge := effect.charge:
            scale = charge.unit, charge.decimals
            self._amounts[scale] = self._amounts.get(scale, 0) + charge.amount

    @property
    def totals(self) -> tuple[Charge, ...]:
        return sums.totals_of_amounts(self._amounts)


class Summary:
    def __init__(self) -> None:
        self.has_tenants = False
        self.by_change = defaultdict[Change | Gap, Tally](Tally)
        self.by_cause = defaultdict[Change | Gap, defaultdict[str, Tally]](
            lambda: defaultdict(Tally)
        )

    def add(self, finding: Finding) -> None:
        change = finding.change
        self.has_tenants |= bool(finding.effect.tenant)
        self.by_change[change].add(finding.effect)
        for cause in finding.causes:
            self.by_cause[change][cause].add(finding.effect)


def _asked(decision: Decision) -> set[tuple[int, str | None, bool]]:
    """A rule that is only renamed asks for the same."""
    return {(each.approvals, each.group, each.not_subject) for each in decision.requirements}
