"""Which row of the backlog an effect is in.

Most of that follows from the effect alone, and is stored with it. The rest
changes while the effect does not, so each read applies it: the time, and the `Obstacle`s in force.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from onceward.contract.operating.situations import Situation
from onceward.contract.vocabulary import CauseCode, EvidenceKind, NextStep, Outcome, Source, State
from onceward.domain.admin.pauses import Extent, extents_of
from onceward.domain.effect import steps
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings
from onceward.domain.views import advice
from onceward.domain.views.holds import Conditions
from onceward.domain.views.provider_health import AccountState

GRACE = timedelta(minutes=1)
"""Work that nothing holds back is late only once it has been due for this long."""
SOON = timedelta(hours=1)

QUEUED = (Situation.LATE, Situation.RETRYING)
"""The lasting situations that an obstacle replaces."""
HELD = (
    *(Situation.FAILOVER, Situation.PAUSED, Situation.UNAVAILABLE),
    *(Situation.TOLD_TO_WAIT, Situation.BREAKER_OPEN, Situation.PACED),
)
ROUTINE = (Situation.NEEDS_CONFIRMATION, Situation.AWAITING_EVIDENCE)
"""These are shown, but are no sign that anything is wrong."""
EXPIRING = (*QUEUED, Situation.UNCHECKED, Situation.OVER_BUDGET, Situation.NEEDS_APPROVAL)
"""The lasting situations whose only deadline is the effect's expiry."""

_CLOSED_UNDONE = {
    State.FAILED: Situation.REFUSED,
    State.EXPIRED: Situation.EXPIRED,
    State.REJECTED: Situation.REJECTED,
    State.CANCELLED: Situation.DEPENDENCY_FAILED,
}


class Lasting(NamedTuple):
    """A situation as it follows from the effect alone."""

    situation: Situation
    since: datetime
    """The effect is not in the backlog before this."""


class Obstacle(NamedTuple):
    """It holds back the queued effects within its extent."""

    situation: Situation
    extent: Extent
    accounts: Sequence[str] = ()
    """If it has the ids of any accounts, it holds back only their effects."""


def lasting(effect: Effect, settings: TypeSettings) -> Lasting | None:
    if effect.state.closed:
        if not steps.awaits_acknowledgement(effect):
            return None
        return Lasting(_CLOSED_UNDONE[effect.state], effect.closed_at or effect.progressed_at)
    if effect.state is State.DISPATCHED and not effect.earlier_in_doubt:
        return Lasting(Situation.IN_DOUBT, effect.attempts[-1].lease_until)
    if next_step := advice.next_step(effect, settings):
        situation = _unresolved(effect, next_step)
        since = _trouble_began(effect)
        if situation is Situation.AWAITING_EVIDENCE and _awaits_first_read(effect, settings):
            since += GRACE
        return Lasting(situation, since)
    # One that waits for a dependency is not late. If the dependency is stuck, that one shows.
    if effect.state is State.AUTHORIZED and not effect.awaits_dependencies:
        due_at = max(filter(None, (_trouble_began(effect), effect.not_before)))
        return Lasting(_unsent(effect), due_at)
    return None


def obstacles(conditions: Conditions, accounts: Iterable[AccountState]) -> Iterator[Obstacle]:
    """The obstacles in force. Of those that match an effect, the first names its situation.

    Their number does not grow with that of the tenants, since a query tries each in turn.
    """
    if conditions.failover:
        yield Obstacle(Situation.FAILOVER, Extent())
    yield from (Obstacle(Situation.PAUSED, each) for each in extents_of(conditions.pauses))
    held = defaultdict[tuple[Situation, str], list[str]](list)
    for state in accounts:
        provider, account_id = state.limiter.account
        if (situation := _hold_on(state, conditions.now)) and account_id:
            held[situation, provider].append(account_id)
        elif situation:
            yield Obstacle(situation, Extent(provider))
    for (situation, provider), ids in held.items():
        yield Obstacle(situation, Extent(provider), ids)
    yield from (Obstacle(Situation.PACED, each) for each in extents_of(conditions.paced))


def _hold_on(state: AccountState, now: datetime) -> Situation | None:
    limiter = state.limiter
    if state.unavailable:
        return Situation.UNAVAILABLE
    if limiter.probe_at:
        return Situation.BREAKER_OPEN
    return Situation.TOLD_TO_WAIT if limiter.shut_until and limiter.shut_until > now else None


def _unresolved(effect: Effect, next_step: NextStep) -> Situation:
    undone = effect.outcome is Outcome.NOT_HAPPENED
    match next_step:
        case NextStep.RESOLVE if effect.disputed:
            return Situation.DISPUTED
        case NextStep.RESOLVE:
            return Situation.STOPPED if undone else Situation.NEEDS_VERDICT
        case NextStep.REDELIVER:
            return Situation.UNDELIVERED if undone else Situation.SAFE_TO_RESEND
        case NextStep.RECONCILE:
            return Situation.NEEDS_LOOKUP
        case NextStep.CONFIRM:
            return Situation.NEEDS_CONFIRMATION
    if effect.state is State.PENDING:
        return Situation.NEEDS_APPROVAL
    return Situation.AWAITING_EVIDENCE if effect.state is State.OBSERVED else Situation.IN_DOUBT


def _unsent(effect: Effect) -> Situation:
    if effect.precondition_fault:
        return Situation.UNCHECKED
    if effect.cause.code is CauseCode.AWAITING_BUDGET:
        return Situation.OVER_BUDGET
    return Situation.RETRYING if effect.attempts[effect.earlier_attempts :] else Situation.LATE


def _trouble_began(effect: Effect) -> datetime:
    """The first attempt that still matters, so that retries do not make an outage look new."""
    if effect.disputed:
        return effect.progressed_at
    doubted = (each for each in effect.attempts if each.may_have_happened)
    attempts = (*doubted, *effect.attempts[effect.earlier_attempts :])
    return min((each.at for each in attempts), default=effect.progressed_at)


def _awaits_first_read(effect: Effect, settings: TypeSettings) -> bool:
    was_read = effect.evidence is not None and effect.evidence.source is Source.READ_BACK
    return settings.evidence is EvidenceKind.READ_BACK and not was_read
