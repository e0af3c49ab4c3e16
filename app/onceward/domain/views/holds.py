"""Why an effect waits right now. Most reasons are not stored, so each read works them out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from onceward.contract.views import Pause, Waiting
from onceward.contract.vocabulary import CauseCode, State
from onceward.domain.admin import restore
from onceward.domain.admin.pauses import is_paused
from onceward.domain.delivery import schedule
from onceward.domain.delivery.limiter import ProviderLimiter
from onceward.domain.delivery.schedule import Operation
from onceward.domain.effect.model import Effect
from onceward.domain.effect.states import UNSENT
from onceward.domain.effect.type_settings import TypeSettings
from onceward.domain.views.provider_health import AccountState


class Reason(StrEnum):
    """Clients get these as plain text, so that a new one breaks none of them."""

    FAILOVER = auto()
    PAUSE = auto()
    PACE = auto()
    PRECONDITION = auto()
    BUDGET = auto()
    DEPENDENCY = auto()
    UNAVAILABLE = auto()
    RETRY_AFTER = auto()
    BREAKER = auto()
    RATE = auto()
    NOT_BEFORE = auto()
    BACKOFF = auto()


@dataclass(frozen=True, slots=True)
class Conditions:
    """What can hold back a send from outside its effect."""

    now: datetime
    pauses: Sequence[Pause]
    failover: str | None
    """Why all sends are held, after a failover or a restore."""
    paced: Sequence[Pause] = ()
    account_of: Callable[[Effect], AccountState] = lambda effect: AccountState(
        ProviderLimiter(effect.provider)
    )
    """It may cost queries, so it is called only for a planned call."""


def longest_hold(effect: Effect, settings: TypeSettings, conditions: Conditions) -> Waiting | None:
    """A hold with no known end outlasts the others. Of equal ones, the first is named."""
    if conditions.failover and effect.state in restore.AT_RISK:
        return Waiting(reason=Reason.FAILOVER, message=conditions.failover)
    if effect.state.closed:
        return None
    holds = list(_own_holds(effect, conditions.now))
    operation = schedule.plan(effect, settings).operation
    if operation is Operation.SEND:
        holds[:0] = _holds_on_sending(effect, conditions)
    elif operation:
        holds += _holds_on_reading(effect, conditions)
    if operation and (why := conditions.account_of(effect).unavailable):
        holds.append(Waiting(reason=Reason.UNAVAILABLE, message=why))
    is_paced = is_paused(conditions.paced, effect)
    if operation is Operation.SEND and is_paced and not holds:
        return Waiting(reason=Reason.PACE, message="It waits its turn while sends are paced.")
    if open_ended := next((hold for hold in holds if hold.until is None), None):
        return open_ended
    return max(holds, key=lambda hold: hold.until or conditions.now, default=None)


def _own_holds(effect: Effect, now: datetime) -> Iterator[Waiting]:
    fault = effect.precondition_fault
    if effect.is_unjudged and not effect.awaits_dependencies:
        words = (fault, "Its limits cannot be judged until its facts are read at the provider.")
        yield Waiting(reason=Reason.PRECONDITION, message=" ".join(filter(None, words)))
    elif effect.state in UNSENT and fault:
        yield Waiting(reason=Reason.PRECONDITION, message=fault)
    if effect.state is State.AUTHORIZED and effect.awaits_dependencies:
        yield Waiting(reason=Reason.DEPENDENCY, message="Its dependencies are not all verified.")
    elif effect.state is State.AUTHORIZED and effect.cause.code is CauseCode.AWAITING_BUDGET:
        until = effect.room_at if effect.room_at and effect.room_at > now else None
        yield Waiting(reason=Reason.BUDGET, message=effect.cause.message, until=until)


def _holds_on_sending(effect: Effect, conditions: Conditions) -> Iterator[Waiting]:
    """Whatever makes a claim pass over a planned send needs an entry here."""
    provider = effect.provider
    if is_paused(conditions.pauses, effect):
        # The operator's reason is left out, since agents may not read pauses.
        yield Waiting(reason=Reason.PAUSE, message="An operator has paused its sending.")
    limiter = conditions.account_of(effect).limiter
    why_breaker_is_open = (
        f"The provider {provider} refuses the credentials. Only an occasional trial is sent."
        if limiter.refuses_credentials
        else f"Calls to {provider} keep failing: its breaker is open."
    )
    for reason, until, message in (
        (
            Reason.RETRY_AFTER,
            limiter.shut_until,
            f"{limiter.account.in_words} has asked for a wait.",
        ),
        (
            Reason.BREAKER,
            limiter.probe_at,
            why_breaker_is_open,
        ),
        (Reason.RATE, limiter.next_slot_at, f"Sends to {provider} are limited by its rate."),
        (Reason.NOT_BEFORE, effect.not_before, "It was proposed for a later time."),
        (Reason.BACKOFF, effect.retry_at, "Its next attempt is not due yet."),
    ):
        if until and until > conditions.now:
            yield Waiting(reason=reason, message=message, until=until)


def _holds_on_reading(effect: Effect, conditions: Conditions) -> Iterator[Waiting]:
    limiter = conditions.account_of(effect).limiter
    if (until := limiter.reads_shut_until) and until > conditions.now:
        message = f"{limiter.account.in_words} has asked for a wait before it is read again."
        yield Waiting(reason=Reason.RETRY_AFTER, message=message, until=until)
