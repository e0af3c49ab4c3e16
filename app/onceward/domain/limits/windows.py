"""Which spending counts towards a budget at a given moment, and when it stops counting.

Spending is stored by period. A calendar window is one period. A rolling window is cut into slices,
and a slice counts for as long as any part of it is in the window. So a charge never stops counting
early, and it counts for at most one slice too long.
"""

from collections.abc import Hashable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Protocol
from zoneinfo import ZoneInfo

from onceward.contract.primitives import format_time
from onceward.contract.vocabulary import Window

SLICES = 120
"""Stored totals depend on this number, so it is part of a rolling budget's key."""
SINCE = "since "
"""With a slice's name after it, the sum of that slice and all later ones. It is never stored."""

_SECOND = timedelta(seconds=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Windowed(Hashable, Protocol):
    @property
    def window(self) -> Window | timedelta: ...
    @property
    def zone(self) -> ZoneInfo: ...


def is_rolling(budget: Windowed) -> bool:
    return isinstance(budget.window, timedelta)


@lru_cache(maxsize=256)  # A batch asks about the same few moments again and again.
def period_of(budget: Windowed, moment: datetime) -> str:
    """Where a charge that is spent at this moment is stored. Periods' names sort by time."""
    start = window_of(budget, moment)[0]
    return format_time(start) if start else Window.TOTAL


def counted_from(budget: Windowed, now: datetime) -> datetime | None:
    """The start of the oldest period that counts."""
    return window_of(budget, now - _reach(budget))[0]


@lru_cache(maxsize=256)
def oldest_period(budget: Windowed, now: datetime) -> str:
    return period_of(budget, now - _reach(budget))


@lru_cache(maxsize=256)
def present_window(budget: Windowed, now: datetime) -> str:
    """The name under which all the spending that counts is read."""
    return SINCE * is_rolling(budget) + oldest_period(budget, now)


def counts(budget: Windowed, period: str, now: datetime) -> bool:
    # A transaction that began later may have committed first, so later slices count too.
    oldest = oldest_period(budget, now)
    return period >= oldest if is_rolling(budget) else period == oldest


def present_periods(budget: Windowed, now: datetime) -> list[str]:
    """Oldest first."""
    start, end = window_of(budget, now - _reach(budget))
    if not (start and end and is_rolling(budget)):
        return [period_of(budget, now)]
    width = end - start
    return [format_time(start + at * width) for at in range((now - start) // width + 1)]


def counts_until(budget: Windowed, period: str) -> datetime | None:
    """None if what was spent in the period counts for ever."""
    if budget.window is Window.TOTAL:
        return None
    end = window_of(budget, datetime.fromisoformat(period))[1]
    return end and end + _reach(budget)


def window_of(budget: Windowed, moment: datetime) -> tuple[datetime | None, datetime | None]:
    """The start and end of the period that the moment is in.

    Days and months follow the local calendar, so a day can be 23 or 25 hours long.
    """
    if isinstance(budget.window, timedelta):
        width = budget.window // (SLICES * _SECOND) * _SECOND
        start = _EPOCH + (moment - _EPOCH) // width * width
        return start, start + width
    if budget.window is Window.TOTAL:
        return None, None
    local = moment.astimezone(budget.zone)
    start = local.replace(minute=0, second=0, microsecond=0)
    if budget.window is Window.HOUR:
        # Counted back from the moment, since a clock that shifts by half an hour skips this start.
        start = moment.astimezone(UTC) - (local - start)
        return start, start + timedelta(hours=1)
    start = start.replace(hour=0, fold=0)
    if budget.window is Window.DAY:
        end = start + timedelta(days=1)
    else:
        start = start.replace(day=1)
        end = (start + timedelta(days=32)).replace(day=1)
    return start.astimezone(UTC), end.astimezone(UTC)


def _reach(budget: Windowed) -> timedelta:
    return budget.window if isinstance(budget.window, timedelta) else timedelta(0)
