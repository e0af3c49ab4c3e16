"""How fast an account may be called: its rate, its `Retry-After` and its circuit breaker."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol

from onceward.contract.rates import Rate
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.calls import CredentialFault, Observation, Reading
from onceward.domain.delivery.health_signs import HealthSigns
from onceward.domain.tenants.accounts import Account, OfTenants

LONGEST_SHARED_WAIT = timedelta(hours=1)
MAX_COOLDOWN_DOUBLINGS = 4
# A first refusal may only mean that a token has run out, and the next call gets a new one.
FAILURES_FOR_CREDENTIALS = 2
COOLDOWN_FOR_CREDENTIALS = timedelta(seconds=5)
"""It applies with no breaker, since these attempts are not counted and must still be spaced."""
# Sends may run this far behind their slots, so that a late wake-up does not lower the rate.
RATE_SLACK = timedelta(milliseconds=50)


class Breaker(Protocol):
    @property
    def failures(self) -> int: ...
    @property
    def cooldown(self) -> timedelta: ...


@dataclass(slots=True)
class ProviderLimiter:
    """The state of one account's limits, which every dispatcher shares."""

    provider: str
    account_id: OfTenants = None
    tenant: OfTenants = None
    """Whose call last changed it."""
    next_slot_at: datetime | None = None
    spacing: timedelta = timedelta(0)
    """The time between two sends, at the rate that `next_slot_at` was worked out for."""
    shut_until: datetime | None = None
    """The provider asked us to wait before sending."""
    reads_shut_until: datetime | None = None
    """It asked us to wait before reading. Many providers limit reads apart from writes."""
    failures: int = 0
    """How many attempts in a row have failed."""
    probe_at: datetime | None = None
    """While the breaker is open: when one send may test the provider."""
    probes: int = 0
    refuses_credentials: bool = False
    """Whether the latest attempt failed for that reason, and so did not count."""
    signs: HealthSigns = field(default_factory=HealthSigns)

    @property
    def account(self) -> Account:
        return Account(self.provider, self.account_id)

    def adopt(self, rate: Rate | None, breaker: Breaker | None) -> None:
        """Applies the current settings at once, even to a wait that earlier settings began."""
        spacing = rate.spacing if rate else timedelta(0)
        if self.next_slot_at:
            self.next_slot_at = self.next_slot_at - self.spacing + spacing if rate else None
        self.spacing = spacing
        if self._cooldown(breaker) is None:
            self.probes, self.probe_at = 0, None

    def opens_at(self, now: datetime) -> datetime:
        return max(filter(None, (now, self.shut_until, self.probe_at, self.next_slot_at)))

    def reads_open_at(self, now: datetime) -> datetime:
        return max(now, self.reads_shut_until or now)

    def allowance(self, wanted: int, rate: Rate | None, now: datetime) -> int:
        if self.opens_at(now) > now:
            return 0
        if self.probe_at:
            return min(wanted, 1)
        if rate:
            return min(wanted, (now - first_free_slot(self.next_slot_at, now)) // rate.spacing + 1)
        return wanted

    def let_through(
        self, sends: int, rate: Rate | None, breaker: Breaker | None, now: datetime
    ) -> None:
        if rate and sends:
            self.next_slot_at = first_free_slot(self.next_slot_at, now) + sends * rate.spacing
        if self.probe_at and sends:
            self.probes += 1
            doublings = min(self.probes, MAX_COOLDOWN_DOUBLINGS)
            cooldown = self._cooldown(breaker)
            self.probe_at = None if cooldown is None else now + cooldown * 2**doublings

    def learn(self, seen: Observation, breaker: Breaker | None, now: datetime) -> None:
        self.refuses_credentials = seen.credentials is CredentialFault.REFUSED
        if not is_failure(seen):
            # Beside an acceptance, `Retry-After` only says when to poll for that one result.
            self.failures, self.probes, self.probe_at = 0, 0, None
            return
        if seen.retry_after:
            self.shut_until = _extended(self.shut_until, seen.retry_after, now)
        self.failures += 1
        is_down = breaker and self.failures >= breaker.failures
        is_locked = self.refuses_credentials and self.failures >= FAILURES_FOR_CREDENTIALS
        if (is_down or is_locked) and not self.probe_at:
            self.probe_at = now + (breaker.cooldown if breaker else COOLDOWN_FOR_CREDENTIALS)

    def hold_reads(self, wait: timedelta, now: datetime, *, precedes_send: bool) -> None:
        """A precondition read before an attempt is queued as a send, so sends must wait too."""
        self.reads_shut_until = _extended(self.reads_shut_until, wait, now)
        if precedes_send:
            self.shut_until = _extended(self.shut_until, wait, now)

    def _cooldown(self, breaker: Breaker | None) -> timedelta | None:
        if breaker:
            return breaker.cooldown
        return COOLDOWN_FOR_CREDENTIALS if self.refuses_credentials else None


def first_free_slot(next_slot_at: datetime | None, now: datetime) -> datetime:
    """Slots that have gone unused for longer than the slack are lost."""
    return next_slot_at if next_slot_at and next_slot_at >= now - RATE_SLACK else now


def is_failure(seen: Observation) -> bool:
    """A refusal shows that the provider is working, so it is no failure for the breaker."""
    return seen.kind in (ObservationKind.UNKNOWN, ObservationKind.RETRY)


def shared_wait(reading: Reading) -> timedelta | None:
    """The wait that applies to all reads. With other statuses it is about that one object."""
    status = reading.receipt.status if reading.receipt else None
    is_overloaded = status is not None and (status in (403, 429) or status >= 500)
    return reading.retry_after if is_overloaded else None


def _extended(shut_until: datetime | None, wait: timedelta, now: datetime) -> datetime:
    until = now + min(wait, LONGEST_SHARED_WAIT)
    return max(until, shut_until or until)
