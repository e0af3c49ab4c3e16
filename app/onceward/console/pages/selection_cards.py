"""How the review of a selection shows each effect: ticked, not ticked, or left out."""

from collections.abc import Mapping
from dataclasses import dataclass

from onceward.console.effect.reading import Reading, reading
from onceward.contract.vocabulary import State, Step
from onceward.domain.admission import staged
from onceward.domain.views.cautions import caution_for
from onceward.ledger.queries.effect_detail import EffectDetail
from onceward.ledger.queries.selection import Selected


@dataclass(frozen=True, slots=True)
class Card:
    detail: EffectDetail
    shown: Reading
    staged: list[Reading]
    seen: str
    """What its tick holds, which says what the page showed."""
    is_ticked: bool
    has_changed: bool


def card_of(detail: EffectDetail, form: Mapping[str, str]) -> Card:
    """`form` is the one that was just refused, if there is one."""
    effect, dependants = detail.effect, detail.dependants
    shown = reading(effect, detail.review.preview)
    behind = [reading(each, detail.staged[each.id].preview) for each in dependants.items]
    seen = f"{effect.version} {effect.digest} {detail.review.follows}"
    has_warnings = any(each.warnings for each in (shown, *behind))
    needs_care = has_warnings or caution_for(effect) or dependants.next_cursor
    # A tick survives a refused form only if it was for the effect as it is shown now.
    is_ticked = form.get(effect.id) == seen if form else not needs_care
    return Card(detail, shown, behind, seen, is_ticked, form.get(effect.id, seen) != seen)


def why_left_out(selected: Selected) -> str | None:
    detail = selected.detail
    if Step.APPROVE not in detail.steps:
        is_pending = detail.effect.state is State.PENDING
        return (detail.barred if is_pending else None) or detail.effect.cause.message
    if selected.unchecked:
        amounts = staged.amounts_now(selected.unchecked)
        return f"It follows an amount that is now {amounts}. Open it to check that it still fits."
    return None
