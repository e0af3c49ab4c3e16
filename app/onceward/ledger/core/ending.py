"""Tells what lives outside the database whether a transaction has committed."""

import time
from collections.abc import Callable
from typing import NamedTuple


class _Waiting(NamedTuple):
    committed: Callable[[], None]
    failed: Callable[[], None]


class Ending:
    """It spans all the runs of one use case. The callbacks run on the transaction's thread."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        """This is before the transaction reads the time, so a lease counted from it ends early."""
        self._waiting: list[_Waiting] = []

    def then(self, *, committed: Callable[[], None], failed: Callable[[], None]) -> None:
        """Exactly one of the two is called. A commit whose result is unknown counts as failed."""
        self._waiting.append(_Waiting(committed, failed))

    def commit(self) -> None:
        while self._waiting:
            self._waiting.pop(0).committed()

    def fail(self) -> None:
        while self._waiting:
            self._waiting.pop().failed()
