"""One attempt: whether it may begin, and what its answer, or its silence, means."""

from dataclasses import replace
from datetime import datetime, timedelta

from onceward.contract.values import Evidence
from onceward.contract.vocabulary import (
    CauseCode,
    EventKind,
    ObservationKind,
    Outcome,
    Shows,
    Source,
    State,
)
from onceward.domain.delivery import doubt, evidence, recovery
from onceward.domain.delivery.calls import Observation, StoredCall
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE, Attempt, Effect, Fate
from onceward.domain.effect.states import UNSENT, IllegalMove

LONGEST_WAIT_FOR_CREDENTIALS = timedelta(hours=1)

_AUTOMATIC = (State.DISPATCHED, State.AMBIGUOUS)
_FATES = {
    ObservationKind.ACCEPTED: Fate.ACCEPTED,
    ObservationKind.REFUSED: Fate.NOT_DONE,
    ObservationKind.RETRY: Fate.NOT_DONE,
}


def is_safe(draft: Draft, span: timedelta) -> bool:
    """Whether an attempt now cannot repeat the effect, or someone has accepted that it might."""
    effect, settings = draft.effect, draft.settings
    return (
        not effect.in_doubt
        or recovery.key_is_live(effect, settings, draft.now, span)
        or recovery.risk_is_accepted(effect, settings)
    )


def lapse_key(draft: Draft) -> None:
    effect = draft.effect
    effect.key_lapsed = True
    message = "The provider's key no longer makes a resend safe."
    if effect.state in UNSENT:
        draft.move(State.DEAD_LETTER, CauseCode.KEY_LAPSED, message)
    elif effect.state is State.AMBIGUOUS and not effect.halt:
        draft.move(State.AMBIGUOUS, CauseCode.KEY_LAPSED, message)
    draft.record(EventKind.KEY_LAPSED)


def begin(
    draft: Draft,
    call: StoredCall,
    lease: timedelta,
    max_runtime: timedelta | None = None,
    by: str = SERVICE,
) -> None:
    effect, span = draft.effect, max_runtime or lease
    if effect.halt or not is_safe(draft, span):
        raise IllegalMove(f"{effect.id} may not be sent again")
    number = series = len(effect.attempts) + 1
    if recovery.key_is_live(effect, draft.settings, draft.now, span):
        series = next(attempt.series for attempt in effect.attempts if attempt.ref == effect.ref)
    times = draft.now, draft.now + lease
    effect.attempts += (Attempt(number, series, effect.ref, *times, max_runtime=max_runtime),)
    effect.call, effect.retry_at = call, None
    if effect.held:
        effect.held, effect.spent_at = False, (*effect.spent_at, draft.now)
    draft.move(State.DISPATCHED, CauseCode.IN_FLIGHT, f"Attempt {number} awaits its answer.")
    draft.record(EventKind.DISPATCHED, by, attempt=number)


def is_leased(draft: Draft, number: int) -> bool:
    """Whether attempt `number` is the latest, has no answer, and is within its lease."""
    latest = draft.effect.attempts[-1]
    return latest.number == number and not latest.answered and draft.now < latest.lease_until


def extend_lease(draft: Draft, until: datetime, by: str) -> None:
    """Only for a leased attempt, and within its `max_runtime`. A resend began only because its key
    outlasts that, so no extension can take it past the key's lifetime."""
    effect = draft.effect
    *earlier, latest = effect.attempts
    if until > latest.over_at:
        raise IllegalMove(f"{effect.id} may not be leased past its max_runtime")
    effect.attempts = (*earlier, replace(latest, lease_until=until))
    draft.record(EventKind.EXTENDED, by, attempt=latest.number)


def expire_lease(draft: Draft) -> None:
    number = len(draft.effect.attempts)
    draft.effect.retry_at = draft.now
    message = f"Attempt {number} was not answered before its lease ran out."
    doubt.begin(draft, CauseCode.LEASE_EXPIRED, message)
    draft.record(EventKind.LEASE_EXPIRED, attempt=number)


def still_records_attempt(effect: Effect, earlier: Effect) -> bool:
    """Whether the effect still records the latest attempt of an earlier copy of itself.

    It does unless a failover has lost that commit, and then the number may be another attempt's.
    """
    made = earlier.attempts[-1]
    return any((each.number, each.at) == (made.number, made.at) for each in effect.attempts)


def observe(draft: Draft, number: int, seen: Observation, by: str = SERVICE) -> None:
    """Applies the answer to attempt `number`. An earlier attempt's never undoes newer work."""
    effect = draft.effect
    attempt = effect.attempts[number - 1]
    if attempt.answered:
        return  # A commit that seemed to fail had gone through, and was repeated.
    holds_claim = effect.state is State.DISPATCHED and number == len(effect.attempts)
    fate = _fate_of(effect, attempt, seen)
    answered = replace(attempt, fate=fate, answered=True)
    if attempt.max_runtime:  # A function that is reported late has run until now.
        answered = replace(answered, lease_until=max(attempt.lease_until, draft.now))
    effect.attempts = tuple(answered if each is attempt else each for each in effect.attempts)
    if seen.credentials and fate is Fate.NOT_DONE:
        effect.uncounted_attempts += (number,)
    still_sending = effect.state in _AUTOMATIC and number > effect.earlier_attempts
    if still_sending and not seen.resend and fate is not Fate.ACCEPTED:
        doubt.halt(draft, CauseCode.RESEND_FORBIDDEN, "The type's rules forbid a resend.")
    if fate is Fate.ACCEPTED:
        _accept(draft, attempt, seen)
    elif holds_claim:
        _plan_retry(draft, seen)
    elif fate is Fate.NOT_DONE and effect.outcome is Outcome.UNKNOWN and not effect.in_doubt:
        _not_done(draft, seen)
    on_time = holds_claim or (number == len(effect.attempts) and draft.now < attempt.lease_until)
    draft.record(
        EventKind.ANSWERED if on_time else EventKind.ANSWERED_LATE,
        by,
        attempt=number,
        observation=seen.kind,
        receipt=seen.receipt,
        result=seen.result,
        reply=seen.reply,
    )
    evidence.verify_if_acceptance_suffices(draft)


def _fate_of(effect: Effect, attempt: Attempt, seen: Observation) -> Fate:
    """An answer does not outweigh evidence that the attempt failed, or that it was taken."""
    fate = _FATES.get(seen.kind, attempt.fate)
    others = any(each.may_have_happened for each in effect.attempts if each is not attempt)
    was_taken = effect.outcome in (Outcome.ACCEPTED, Outcome.HAPPENED) and not others
    overruled = attempt.fate is Fate.FAILED or (was_taken and fate is Fate.NOT_DONE)
    return attempt.fate if overruled else fate


def _accept(draft: Draft, attempt: Attempt, seen: Observation) -> None:
    effect = draft.effect
    if effect.outcome is not Outcome.HAPPENED:
        effect.evidence = Evidence(
            source=Source.ANSWER,
            shows=Shows.EXISTS,
            at=draft.now,
            message=seen.message,
            receipt=seen.receipt,
        )
    sent_again = any(
        each.may_have_happened and each.series != attempt.series for each in effect.attempts
    )
    if attempt.fate is Fate.RULED_OUT and sent_again:
        message = f"Attempt {attempt.number} was accepted after all, and another has been made."
        evidence.suspect_duplicate(draft, message)
    else:
        evidence.accept(draft, seen.result)


def _plan_retry(draft: Draft, seen: Observation) -> None:
    effect = draft.effect
    wait = max(recovery.backoff(effect, draft.settings), seen.retry_after or timedelta(0))
    if seen.credentials:
        wait = max(wait, _wait_for_credentials(draft))
    effect.retry_at = draft.now + wait
    if not effect.in_doubt:
        _not_done(draft, seen)
    elif seen.kind is ObservationKind.UNKNOWN:
        doubt.begin(draft, CauseCode.ANSWER_UNKNOWN, seen.message)
    else:
        message = f"{seen.message} That says nothing of an earlier attempt."
        doubt.begin(draft, CauseCode.ANSWER_UNKNOWN, message)


def _wait_for_credentials(draft: Draft) -> timedelta:
    """No count ends these attempts, and each is stored, so they come ever more rarely."""
    effect = draft.effect
    first = min((n for n in effect.uncounted_attempts if n > effect.earlier_attempts), default=0)
    waited = draft.now - effect.attempts[first - 1].at
    return min(waited / 10, LONGEST_WAIT_FOR_CREDENTIALS)


def _not_done(draft: Draft, seen: Observation) -> None:
    if seen.kind is ObservationKind.REFUSED and draft.effect.state in _AUTOMATIC:
        draft.move(State.FAILED, CauseCode.PROVIDER_REFUSED, seen.message)
    else:
        doubt.end(draft, CauseCode.RETRYING, seen.message)
