"""How long a transaction waits for each lock, and how it gives up."""

from datetime import timedelta
from enum import Enum

from onceward.contract.problems import Unavailable

COME_BACK_IN = timedelta(milliseconds=250)
"""When a claim returns to the work that it left out because of a held lock."""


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
