"""An effect staged behind another was written before anyone changed that one's amount.

An email may promise 140.00 of a refund that is now 120.00. This finds such places. They are always
found in what the agent proposed, so no figure that a person typed is ever taken for the amount.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from onceward.contract.problems import Invalid
from onceward.contract.values import Charge
from onceward.domain.admission.figures import Figure, figures_in, rewritten
from onceward.domain.admission.proposals import differing
from onceward.domain.effect.model import Effect


@dataclass(frozen=True, slots=True)
class ChangedAmount:
    """A dependency whose charge an amendment has changed."""

    dependency: Effect
    written_for: Charge
    """What it was when the staged effect was proposed."""
    now: Charge
    charge_params: frozenset[str]

    def restate(self, figure: Figure) -> str | None:
        is_amount = not figure.is_integer or figure.name in self.charge_params
        is_comparable = is_amount and self.now.unit == self.written_for.unit
        return figure.restated(self.written_for, self.now) if is_comparable else None


@dataclass(frozen=True, slots=True)
class Place:
    """Where the proposal stated a dependency's amount."""

    number: int
    change: ChangedAmount
    proposed: str
    figure: Figure
    """What stands there now."""
    right: str

    @property
    def is_rewritten(self) -> bool:
        return self.figure.text != self.proposed

    @property
    def is_right(self) -> bool:
        return self.figure.text == self.right

    @property
    def lowers(self) -> bool:
        return self.change.now.amount <= self.change.written_for.amount


def places(effect: Effect, changes: Sequence[ChangedAmount]) -> list[Place]:
    """There are none if the effect differs from its proposal anywhere else."""
    if not changes:
        return []
    proposed = effect.proposed_params or effect.params
    found, undone = list[Place](), {}
    for was, figure in zip(figures_in(proposed), figures_in(effect.params), strict=False):
        for change in changes:
            if was.is_integer == figure.is_integer and (right := change.restate(was)):
                found.append(Place(len(found), change, was.text, figure, right))
                undone[figure] = was.text
                break
    return [] if differing(proposed, rewritten(effect.params, undone)) else found


def is_only_corrected(effect: Effect, changes: Sequence[ChangedAmount]) -> bool:
    """All that differs from the proposal is that it states a dependency's lowered amount."""
    changed = [place for place in places(effect, changes) if place.is_rewritten]
    return bool(changed) and all(place.is_right and place.lowers for place in changed)


def unchecked(effect: Effect, changes: Sequence[ChangedAmount]) -> list[ChangedAmount]:
    """The changes that it may not reflect: it predates them, or still has the earlier amount."""

    def is_outdated(change: ChangedAmount) -> bool:
        if any(each.is_rewritten for each in places(effect, changes) if each.change is change):
            return False
        return any(
            change.restate(each) not in (None, each.text) for each in figures_in(effect.params)
        )

    return [
        change
        for change in changes
        if not effect.was_amended_after(change.dependency) or is_outdated(change)
    ]


def amounts_now(changes: Sequence[ChangedAmount]) -> str:
    return " and ".join(str(change.now) for change in changes)


def require_checked(effect: Effect, changes: Sequence[ChangedAmount], checked: str | None) -> None:
    """`checked` is `amounts_now` as the approver saw it when they said that the effect fits."""
    if (doubts := unchecked(effect, changes)) and checked != amounts_now(doubts):
        fix = f"it follows an amount that is now {amounts_now(doubts)}; check that it still fits"
        raise Invalid.at("checked", fix)
