"""How long a transaction waits for each lock, and how it gives up."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from enum import Enum
from time import monotonic
from typing import TypeVar

import structlog

from onceward.contract.problems import Unavailable

T = TypeVar("T")

PATIENCE_SECONDS = 10.0
"""Blocked work is tried for this long, which outlasts a frozen node's transaction."""
_BETWEEN_TRIES_SECONDS = 0.05
COME_BACK_IN = timedelta(milliseconds=250)
"""When a claim or a sweep returns to the work that it left out because of a held lock."""

log = structlog.get_logger()


class Wait(Enum):
    """The values are milliseconds."""

    LEAST = 3
    """The transaction has met a held lock before, and leaves out whatever needs one if it can."""
    SHORT = 100
    """Other callers are waiting for the transaction, or for its thread."""
    ASIDE = 300
    """Only callers who have met a held lock are waiting for it."""
    LONG = 15_000
    """The transaction has a thread of its own, as a command has."""


class Busy(Unavailable):
    """Another transaction held a lock for too long. Nothing was done, and the database is well."""

    def __init__(self) -> None:
        super().__init__("Other work holds a lock that this needs. Repeat the same request.")


class Blocked(Busy):
    """The lock was one that this work needs and other work may not, such as a budget's."""


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Goes on trying work that has just been blocked."""
    began = monotonic()
    while True:
        # The work may have held other locks while it waited, and their turn comes now.
        await asyncio.sleep(_BETWEEN_TRIES_SECONDS)
        try:
            return await attempt()
        except Blocked:
            if monotonic() - began > PATIENCE_SECONDS:
                log.warning("lock is held for too long")
                raise
