"""What a restore or a failover means for an effect: any part of its later history may be lost.

The calls that may have been made are entered as unanswered attempts, so the ordinary rules of
doubt apply to them: keys, lookups, `settle` and budgets.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from onceward.contract.values import Cause
from onceward.contract.vocabulary import CauseCode, EventKind, Outcome, State
from onceward.domain.admission import dependencies, proposals
from onceward.domain.delivery import doubt, recovery, schedule
from onceward.domain.effect import identity
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Attempt, Effect, Fate
from onceward.domain.effect.states import UNSENT

_REDELIVERABLE = frozenset({State.DEAD_LETTER, State.FAILED, State.EXPIRED})
AT_RISK = UNSENT | {State.DISPATCHED, State.AMBIGUOUS} | _REDELIVERABLE
"""The states from which a call may have followed."""
REDELIVERED_WITHIN = timedelta(days=7)
"""The default for `closed_since`. Reopening every old failure would bury the real doubts."""

_STATES_OF_A_SEND = (State.PENDING, State.AUTHORIZED, State.DISPATCHED, State.AMBIGUOUS)
_SENDING_EVENTS = (EventKind.DISPATCHED, EventKind.REDELIVERED, EventKind.RESTORED)
_MAY_HAVE_GONE = "The database was restored, and it may have been sent since the backup."
_TWIN_MAY_HAVE_GONE = (
    "It had no key, so the same may have been proposed again and sent under another ref. "
    "Search the provider by its content."
)


@dataclass(frozen=True, slots=True)
class Restore:
    """Who reports a restore, and what they know of it."""

    by: str
    at: datetime
    backup_at: datetime | None = None
    """Whatever is recorded after this was done on the restored database."""
    closed_since: datetime | None = None
    only_new: bool = False
    """Leaves out effects from before the backup, which an earlier run has put in doubt."""

    @property
    def oldest_redelivery(self) -> datetime:
        """Nobody is taken to have redelivered an effect that closed before this."""
        return self.closed_since or (self.backup_at or self.at) - REDELIVERED_WITHIN

    def is_new(self, effect: Effect) -> bool:
        """The backup never saw it, so it may replay a proposal that the lost history sent."""
        return self.backup_at is not None and effect.created_at > self.backup_at


def may_have_gone(effect: Effect, restore: Restore) -> bool:
    if effect.state not in AT_RISK or effect.erased:
        return False
    if effect.is_notification and (restore.only_new or effect.created_at >= restore.at):
        return False  # The restored database made it.
    if restore.only_new:
        never_sent = not effect.attempts and effect.state in UNSENT | {State.EXPIRED}
        return restore.is_new(effect) and never_sent
    is_for_later = effect.not_before and effect.not_before > restore.at
    if is_for_later and not (restore.is_new(effect) or effect.key_is_derived):
        return False  # Otherwise the lost history may have had it, or a twin, with another time.
    if effect.state.closed:
        return _expired_since(effect, restore) or effect.progressed_at >= restore.oldest_redelivery
    return effect.state in UNSENT or not _was_taken(effect)


def is_still_doubted(effect: Effect, history: Iterable[EventKind]) -> bool:
    """Whether its latest attempt is an earlier restore's, which nothing has settled."""
    sending = [kind for kind in history if kind in _SENDING_EVENTS]
    return sending[-1:] == [EventKind.RESTORED] and effect.attempts[-1].fate is Fate.UNKNOWN


def renew_doubt(draft: Draft, restore: Restore, lease: timedelta) -> None:
    """A second run cannot be told from a second restore, so `settle` starts again."""
    effect = draft.effect
    *earlier, latest = effect.attempts
    effect.attempts = (*earlier, replace(latest, at=draft.now, lease_until=draft.now + lease))
    draft.record(EventKind.RESTORED, restore.by, attempt=latest.number, reason=_MAY_HAVE_GONE)


def put_in_doubt(
    draft: Draft, restore: Restore, lease: timedelta, after: Mapping[str, Effect]
) -> None:
    """`draft` must not have caught up with time: what has expired by now may have gone before."""
    effect = draft.effect
    ref, message = effect.ref, _MAY_HAVE_GONE
    if _expired_since(effect, restore) or (effect.state in UNSENT and _was_taken(effect)):
        _hand_over(draft, message)
    elif effect.state in _REDELIVERABLE:
        ref = identity.next_ref(effect.ref)
        message = f"The database was restored, and it may have been redelivered since, as {ref}."
        if effect.outcome is Outcome.NOT_HAPPENED:
            _start_round(effect, ref)
        else:
            message += " A lookup does not search for that ref, so check it at the provider."
        _hand_over(draft, message)
    else:
        _make_ambiguous(draft, after)
    _enter_lost_attempts(draft, restore, ref, lease)
    if effect.key_is_derived:
        effect.twin_may_be_lost = True
        doubt.halt(draft, CauseCode.RESTORED, _TWIN_MAY_HAVE_GONE)
        message += f" {_TWIN_MAY_HAVE_GONE}"
    draft.record(EventKind.RESTORED, restore.by, attempt=len(effect.attempts), reason=message)


def needs_verdict(effect: Effect) -> bool:
    """Whether absence is no reason to send: it had closed, or a later ref is unaccounted for."""
    halt = effect.halt.code if effect.halt else CauseCode.RESTORED
    was_closed = effect.cause.code is CauseCode.RESTORED and halt is not CauseCode.RESTORED
    return was_closed or any(each.ref == identity.next_ref(effect.ref) for each in effect.attempts)


def _expired_since(effect: Effect, restore: Restore) -> bool:
    """The restored database expired it, so in the lost history it may have gone in time."""
    backup_at = restore.backup_at
    return (
        effect.state is State.EXPIRED and backup_at is not None and effect.progressed_at > backup_at
    )


def _was_taken(effect: Effect) -> bool:
    return effect.outcome in (Outcome.ACCEPTED, Outcome.HAPPENED)


def _start_round(effect: Effect, ref: str) -> None:
    """Resets the effect as a redelivery does, so that lookups and events are about the new ref."""
    effect.ref = ref
    effect.digest = identity.digest(effect)
    effect.call = effect.result = effect.evidence = effect.accepted_at = None
    effect.key_lapsed = effect.failure_seen = False
    effect.held, effect.spent_at = True, ()


def _hand_over(draft: Draft, message: str) -> None:
    """Only an operator could have sent it again, so only an operator will."""
    effect = draft.effect
    if effect.state.closed:
        effect.halt = effect.cause
        message += f" Before that it was {effect.state}: {effect.cause.message}"
    elif effect.cause.code is not CauseCode.RESTORED and not _is_cancelled(effect):
        effect.halt = Cause(code=CauseCode.RESTORED, message=message)
    if not _was_taken(effect):
        effect.outcome = Outcome.UNKNOWN
    # These causes tell the operator that a lookup will not do.
    if not effect.disputed and effect.cause.code is not CauseCode.TARGET_CHANGED:
        draft.move(State.DEAD_LETTER, CauseCode.RESTORED, message)


def _is_cancelled(effect: Effect) -> bool:
    return effect.halt is not None and effect.halt.code is CauseCode.CANCELLED


def _make_ambiguous(draft: Draft, after: Mapping[str, Effect]) -> None:
    effect = draft.effect
    if effect.state in UNSENT and not _was_cleared_to_go(draft):
        message = "It had not passed every check, so it is not resent while it is in doubt."
        doubt.halt(draft, CauseCode.RESTORED, message)
    if effect.awaits_dependencies:
        # A halted effect would miss its release. The next claim holds it again if need be.
        effect.awaits_dependencies = False
        proposals.start_expiry(draft)
        if dependencies.any_amended(after) and not effect.dependency_amended:
            effect.dependency_amended, effect.votes = True, ()
    # The lifecycle has no direct move, so it takes those that the lost history would have taken.
    for state in _STATES_OF_A_SEND[_STATES_OF_A_SEND.index(effect.state) :]:
        draft.move(state, CauseCode.RESTORED, _MAY_HAVE_GONE)
    effect.retry_at = draft.now


def _was_cleared_to_go(draft: Draft) -> bool:
    """A resend under doubt skips the checks that come before a first attempt."""
    effect = draft.effect
    return (
        effect.state is State.AUTHORIZED
        and not effect.awaits_dependencies
        and effect.cause.code is not CauseCode.AWAITING_BUDGET
        and not schedule.needs_inspection(effect, draft.settings)
    )


def _earliest_call(effect: Effect, restore: Restore) -> datetime:
    if restore.backup_at and restore.is_new(effect):
        return restore.backup_at
    floors = (effect.admitted_at, effect.not_before, *(each.at for each in effect.attempts))
    return max(filter(None, floors))


def _enter_lost_attempts(draft: Draft, restore: Restore, ref: str, lease: timedelta) -> None:
    """The earliest possible call starts the key's lifetime, and the latest starts `settle`."""
    effect = draft.effect
    known = [attempt for attempt in effect.attempts if attempt.ref == ref]
    moments, series = [draft.now], len(effect.attempts) + 1
    if not known:
        moments.insert(0, min(_earliest_call(effect, restore), draft.now))
    elif ref == effect.ref and recovery.key_is_live(effect, draft.settings, draft.now, lease):
        series = known[0].series
    for at in moments:
        effect.attempts += (Attempt(len(effect.attempts) + 1, series, ref, at, at + lease),)
    effect.earlier_attempts += len(moments)  # They use up none of `max_attempts`.
    effect.duplicate_accepted = False  # The one duplicate that was accepted may have been made.
    if effect.held:
        effect.held, effect.spent_at = False, (*effect.spent_at, draft.now)
