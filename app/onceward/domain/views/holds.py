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
    if operation := schedule.plan(effect, settings).operation:
        account, sends = conditions.account_of(effect), operation is Operation.SEND
        if sends:
            holds[:0] = _holds_on_sending(effect, account.limiter, conditions)
        else:
            holds += _holds_on_reading(account.limiter, conditions.now)
        if why := account.unavailable:
            holds.append(Waiting(reason=Reason.UNAVAILABLE, message=why))
        if sends and not holds and is_paused(conditions.paced, effect):
            return Waiting(reason=Reason.PACE, message="It waits its turn while sends are paced.")
    if not holds:
        return None
    if open_ended := next((hold for hold in holds if hold.until is None), None):
        return open_ended
    return max(holds, key=lambda hold: hold.until or conditions.now)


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


def _holds_on_sending(
    effect: Effect, limiter: ProviderLimiter, conditions: Conditions
) -> Iterator[Waiting]:
    """Whatever makes a claim pass over a planned send needs an entry here."""
    provider, now = effect.provider, conditions.now
    if is_paused(conditions.pauses, effect):
        # The operator's reason is left out, since agents may not read pauses.
        yield Waiting(reason=Reason.PAUSE, message="An operator has paused its sending.")
    if (until := limiter.shut_until) and until > now:
        message = f"{limiter.account.in_words} has asked for a wait."
        yield Waiting(reason=Reason.RETRY_AFTER, message=message, until=until)
    if (until := limiter.probe_at) and until > now:
        message = (
            f"The provider {provider} refuses the credentials. Only an occasional trial is sent."
            if limiter.refuses_credentials
            else f"Calls to {provider} keep failing: its breaker is open."
        )
        yield Waiting(reason=Reason.BREAKER, message=message, until=until)
    if (until := limiter.next_slot_at) and until > now:
        message = f"Sends to {provider} are limited by its rate."
        yield Waiting(reason=Reason.RATE, message=message, until=until)
    if (until := effect.not_before) and until > now:
        message = "It was proposed for a later time."
        yield Waiting(reason=Reason.NOT_BEFORE, message=message, until=until)
    if (until := effect.retry_at) and until > now:
        message = "Its next attempt is not due yet."
        yield Waiting(reason=Reason.BACKOFF, message=message, until=until)


def _holds_on_reading(limiter: ProviderLimiter, now: datetime) -> Iterator[Waiting]:
    if (until := limiter.reads_shut_until) and until > now:
        message = f"{limiter.account.in_words} has asked for a wait before it is read again."
        yield Waiting(reason=Reason.RETRY_AFTER, message=message, until=until)
