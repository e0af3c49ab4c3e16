"""Keeps two effects from doing the same thing under different keys.

An effect's rivals are those with its `unique_by`, and for a compensation the earlier ones of the
same original. Admission refuses an effect that has a rival. Dispatch asks again, because a
corrected verdict or late evidence can revive a rival that had closed as not happened.
"""

from collections.abc import Iterable, Iterator

from onceward.contract.problems import DuplicateIntent, Invalid
from onceward.contract.vocabulary import CauseCode, Outcome
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery import doubt
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect

_COMPENSATION_KEY = "compensate/"


def require_no_rival(draft: Draft, rivals: Iterable[Effect], *, is_confined: bool) -> None:
    """Refuses an admission, an amendment or a redelivery of an effect that has a rival.

    A caller that `is_confined` to the effect's task is not told of a rival in another.
    """
    effect, before = draft.effect, draft.original
    same_identity = not before.version or before.identity_hash == effect.identity_hash
    if same_identity and effect.repeat_of:
        return
    held_it_throughout = same_identity and before.version and not before.closed_as_not_happened
    for rival in _unless_they_repeat(effect, rivals) if held_it_throughout else rivals:
        if is_confined and rival.task != effect.task:
            raise DuplicateIntent("An effect outside this task already does this. Do not retry.")
        raise DuplicateIntent(
            f"{rival.id} already does this. Follow that effect instead. "
            "Only if a second one is truly meant, propose it with `repeat_of`.",
            effect_id=rival.id,
        )


def stop_if_done_by_rival(draft: Draft, rivals: Iterable[Effect]) -> bool:
    """A deliberate repeat was admitted beside its rivals, so they do not stop it."""
    effect = draft.effect
    return not effect.repeat_of and stop_if_done(draft, _unless_they_repeat(effect, rivals))


def stop_if_done(draft: Draft, others: Iterable[Effect]) -> bool:
    """Hands the effect to its owner if one of the others may have happened, and says so."""
    for other in others:
        if other.outcome is not Outcome.NOT_HAPPENED:
            extent = "has" if other.outcome is Outcome.HAPPENED else "may have"
            message = (
                f"{other.id} does the same, and {extent} happened after all. This one was stopped."
            )
            doubt.hand_over(draft, CauseCode.POSSIBLE_DUPLICATE, message)
            return True
    return False


def require_repeatable(effect: Effect, first: Effect | None, proposer: Principal) -> None:
    """`first` is the effect that `repeat_of` names, if there is one."""
    same = first and (first.type, first.identity_hash) == (effect.type, effect.identity_hash)
    in_scope = first and (first.erased or proposer.covers(first.type, first.resource))
    in_reach = first and first.tenant == effect.tenant and proposer.reaches_task_of(first)
    if not (same and in_scope and in_reach):
        raise Invalid.at("repeat_of", "give the id of an earlier effect that does the same thing")


def require_latest_compensation(compensation: Effect, original: Effect) -> None:
    """A compensation that was replaced cannot be redelivered, or the original is undone twice."""
    if original.compensated_by != compensation.id:
        raise steps.wrong_state(compensation, f"{original.compensated_by} has taken its place.")


def compensation_key(original: Effect) -> str:
    """The key names the original, or the latest compensation if one has closed as not happened."""
    return _COMPENSATION_KEY + (original.compensated_by or original.id)


def earlier_compensation(effect: Effect) -> str | None:
    """The id of the compensation that this one replaced, which its key names."""
    keyed_by = effect.key.removeprefix(_COMPENSATION_KEY)
    return keyed_by if effect.compensates not in (None, keyed_by) else None


def _unless_they_repeat(effect: Effect, rivals: Iterable[Effect]) -> Iterator[Effect]:
    """A deliberate repeat that was proposed later knew of this effect, and wants both."""
    return (each for each in rivals if not each.repeat_of or each.created_at < effect.created_at)
