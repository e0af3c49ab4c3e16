"""A count of notifications that starts afresh with each period, and of those held back."""

from dataclasses import dataclass, replace
from datetime import datetime

from onceward.contract.rates import Rate
from onceward.domain.effect.model import Effect


@dataclass(frozen=True, slots=True)
class HeldBack:
    """The notifications that are yet to be summed up."""

    count: int
    until: datetime
    """The end of the period in which the first was held back."""
    effect_id: str
    """The effect that caused the latest of them, and was then at `version`."""
    version: int


def key_of(entry: str, tenant: str | None) -> str:
    """Each tenant has an entry's rate to itself, so that one's outage silences no other."""
    return f"{entry}/{tenant}" if tenant else entry


def entry_of(key: str) -> str:
    return key.partition("/")[0]


@dataclass(slots=True)
class Throttle:
    key: str
    period_ends_at: datetime | None = None
    sent: int = 0
    held_back: HeldBack | None = None

    def take(self, rate: Rate, cause: Effect, now: datetime) -> int:
        """Counts a notification, and returns how many the rate still allowed. At 0 it is held."""
        if not self.period_ends_at or now >= self.period_ends_at:
            self.period_ends_at, self.sent = now + rate.period, 0
        if left := max(rate.count - self.sent, 0):
            self.sent += 1
        else:
            held = self.held_back or HeldBack(0, self.period_ends_at, cause.id, cause.version)
            self.held_back = replace(
                held, count=held.count + 1, effect_id=cause.id, version=cause.version
            )
        return left
