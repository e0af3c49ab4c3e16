"""Keeps a transaction short, however slow its items are, since others wait for its locks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import structlog

T = TypeVar("T")
Stopwatch = Callable[[], float]
"""Gives seconds since some fixed moment."""

SECONDS_FOR_A_PASS = 0.025
_WORTH_A_WARNING_SECONDS = 1.0

log = structlog.get_logger()


class OutOfTime(Exception):
    """A batch was too slow and could not stop midway. A part of it must be tried in its place."""


@dataclass(frozen=True, slots=True)
class TimeBudget:
    """The time for each pass that a transaction makes over its items.

    A pass is timed from its own start. Otherwise a wait for a lock, or a slow pass, would leave the
    next pass a single item, and most of the work before it would be thrown away.
    """

    stopwatch: Stopwatch
    seconds: float = SECONDS_FOR_A_PASS

    def some_of(self, items: Iterable[T]) -> Iterator[T]:
        """Gives the first item, and then more for as long as there is time."""
        began = self.stopwatch()
        for item in items:
            yield item
            if (spent := self.stopwatch() - began) > self.seconds:
                if spent > self.seconds + _WORTH_A_WARNING_SECONDS:
                    what = "deciding one effect was slow; check its rules and templates"
                    log.warning(what, seconds=round(spent, 1))
                return

    def all_of(self, items: Sequence[T]) -> Iterator[T]:
        """Gives every item, or raises `OutOfTime`. It never raises for a single item."""
        left = len(items)
        for item in self.some_of(items):
            left -= 1
            yield item
        if left:
            raise OutOfTime
