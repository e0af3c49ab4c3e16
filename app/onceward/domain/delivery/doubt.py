"""Doubt: an attempt may have taken effect, and nothing has shown whether it did.

An effect in doubt is never closed as not happened, so the rules that would close one come through
`stop`. Except for `hand_over`, these functions only edit the draft: the caller records the event.
"""

from collections.abc import Callable
from dataclasses import replace

from onceward.contract.values import Cause
from onceward.contract.vocabulary import CauseCode, EventKind, Outcome, State
from onceward.domain.delivery import recovery
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Attempt, Effect, Fate
from onceward.domain.effect.states import UNSENT

_SENDING_IS_OVER = (CauseCode.ATTEMPTS_EXHAUSTED, CauseCode.RESEND_FORBIDDEN)
_HALT_RANK = {CauseCode.CANCELLED: 2, **dict.fromkeys(_SENDING_IS_OVER, 1)}


def stop(
    draft: Draft, state: State, code: CauseCode, message: str, rule: str | None = None
) -> None:
    """Closes the effect in `state`. Under doubt nothing closes, and only the sending ends."""
    effect = draft.effect
    if effect.outcome is Outcome.NOT_HAPPENED:
        draft.move(state, code, message, rule=rule)
        return
    halt(draft, code, message)
    message += " An earlier attempt may have happened."
    if effect.state in UNSENT:
        draft.move(State.DEAD_LETTER, code, message)
    elif effect.state is State.AMBIGUOUS:
        draft.move(State.AMBIGUOUS, code, message)


def halt(draft: Draft, code: CauseCode, message: str) -> None:
    """Forbids further attempts.

    A cancellation outranks having no attempts left, which outranks a lack of authority. Only the
    first two still stop the effect if it turns out not to have happened.
    """
    earlier = draft.effect.halt
    if not earlier or _HALT_RANK.get(code, 0) > _HALT_RANK.get(earlier.code, 0):
        draft.effect.halt = Cause(code=code, message=message)


def begin(draft: Draft, code: CauseCode, message: str) -> None:
    """Puts the effect in doubt: its latest attempt is over, and some attempt may have happened."""
    effect = draft.effect
    _count_attempts(draft)
    if effect.halt and effect.halt.code in _SENDING_IS_OVER and not draft.settings.has_lookup:
        draft.move(State.DEAD_LETTER, effect.halt.code, f"{effect.halt.message} {message}")
    else:
        draft.move(State.AMBIGUOUS, code, message)


def end(draft: Draft, code: CauseCode, message: str) -> None:
    """Ends the doubt, since no attempt took effect. The effect is queued again if it may be."""
    effect = draft.effect
    effect.outcome = Outcome.NOT_HAPPENED
    if len(effect.spent_at) + effect.held > 1:  # A duplicate was charged for, and there is none.
        effect.spent_at = () if effect.held else effect.spent_at[-1:]
    if effect.state is State.ABANDONED:
        draft.move(State.FAILED, code, message)
    if effect.state not in (State.DISPATCHED, State.AMBIGUOUS):
        return
    _count_attempts(draft)
    if effect.halt and effect.halt.code is CauseCode.CANCELLED:
        draft.move(State.CANCELLED, effect.halt.code, effect.halt.message)
    elif effect.halt and effect.halt.code in _SENDING_IS_OVER:
        draft.move(State.DEAD_LETTER, effect.halt.code, f"{effect.halt.message} {message}")
    else:
        # Any other halt was a lack of authority, which the next claim judges afresh.
        effect.halt = None
        draft.move(State.AUTHORIZED, code, message)


def rule_out(effect: Effect) -> None:
    set_fate(effect, Fate.RULED_OUT, lambda attempt: attempt.may_have_happened)
    effect.doubted_by_verdict = effect.twin_may_be_lost = False


def set_fate(effect: Effect, fate: Fate, which: Callable[[Attempt], bool]) -> None:
    effect.attempts = tuple(
        replace(attempt, fate=fate) if which(attempt) else attempt for attempt in effect.attempts
    )


def _count_attempts(draft: Draft) -> None:
    if (made := recovery.attempts_this_round(draft.effect)) >= draft.settings.max_attempts:
        halt(draft, CauseCode.ATTEMPTS_EXHAUSTED, f"No attempts are left, after {made}.")


def hand_over(draft: Draft, code: CauseCode, message: str) -> None:
    """Gives an open effect to its owner. A verified one stays so, and is no longer watched."""
    if draft.effect.state.closed:
        draft.effect.watch_until = None
    elif not draft.effect.disputed:
        draft.move(State.DEAD_LETTER, code, message)
    draft.record(EventKind.STOPPED, reason=message)
