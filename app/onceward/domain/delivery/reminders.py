"""When a reminder's wait begins: as its condition becomes true, and again with new content."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from onceward.domain.effect.model import Effect


class Wait(NamedTuple):
    """One effect's wait for the reminders that share a `timer`."""

    effect: str
    timer: str


def held_since(newest_first: Iterable[Effect], holds: Callable[[Effect], bool]) -> Effect | None:
    """The version from which the condition has held without a break. None if it does not hold.

    An amendment or a redelivery changes the digest, and counts as a break.
    """
    earliest = None
    for version in newest_first:
        if (earliest and version.digest != earliest.digest) or not holds(version):
            break
        earliest = version
    return earliest


Deadlines = dict[Wait, datetime | None]
"""When each wait ends. With None its reminder has been made, and must not be made again."""
