"""A principal's quota: how fast its effects are admitted, and how many may be open.

The rate is a token bucket that holds one period's effects. Each tenant has the whole quota to
itself, so that one cannot use up an agent that serves others too.
"""

from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import NamedTuple, Self

from onceward.contract.problems import OverQuota
from onceward.contract.rates import Rate
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect

_SECONDS_WHEN_FULL = 5
"""Nobody knows when an effect will close, so this only spaces the retries."""


class Holder(NamedTuple):
    principal: str
    tenant: str | None

    @classmethod
    def of(cls, effect: Effect) -> Self:
        return cls(effect.principal, effect.tenant)


@dataclass(slots=True)
class Usage:
    open: int = 0
    refilled_at: datetime | None = None
    """When the rate's bucket will be full again."""

    def require_room(self, principal: Principal, now: datetime) -> None:
        if principal.max_open and self.open >= principal.max_open:
            raise OverQuota(
                f"{principal.name} has as many open effects as it may have, which is "
                f"{principal.max_open}. Repeat the same request once some have closed.",
                retry_after=_SECONDS_WHEN_FULL,
            )
        if principal.rate and (seconds := self._seconds_to_wait(Rate.parse(principal.rate), now)):
            raise OverQuota(
                f"{principal.name} has reached its rate of {principal.rate} for new effects. "
                f"Repeat the same request in {seconds}s.",
                retry_after=seconds,
            )

    def take(self, principal: Principal, now: datetime) -> None:
        self.open += 1
        if principal.rate:
            start = max(now, self.refilled_at or now)
            self.refilled_at = start + Rate.parse(principal.rate).spacing

    def _seconds_to_wait(self, rate: Rate, now: datetime) -> int:
        has_one_at = (self.refilled_at or now) - rate.spacing * (rate.count - 1)
        return max(0, ceil((has_one_at - now).total_seconds()))


def is_limited(principal: Principal, effect: Effect) -> bool:
    """An operator must be able to undo what a flood did, so no compensation is refused."""
    return bool(principal.rate or principal.max_open) and not effect.compensates


def change_in_open(before: Effect, after: Effect) -> int:
    was_open = before.version > 0 and not before.state.closed
    return (not after.state.closed) - was_open
