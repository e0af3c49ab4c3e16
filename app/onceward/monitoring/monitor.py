"""Cached reads of the database, so that frequent probes and scrapes add little load."""

import asyncio
from datetime import timedelta
from typing import Generic, TypeVar

import structlog

from onceward.contract.problems import Unavailable
from onceward.ledger.core.use_case import UseCase
from onceward.ledger.queries import health
from onceward.process.service import Service

T = TypeVar("T")

PATIENCE_SECONDS = 4
FRESH_FOR = timedelta(seconds=1)

log = structlog.get_logger()


class CachedRead(Generic[T]):
    """Callers share one read at a time, so that a hanging database ties up only one thread."""

    def __init__(self, service: Service, use_case: UseCase[[], T]) -> None:
        self._service, self._use_case = service, use_case
        self._latest: asyncio.Task[T | None] | None = None
        self._ended = service.clock()

    async def get(self) -> T | None:
        """Returns None if the database did not answer in time."""
        stale = abs(self._service.clock() - self._ended) >= FRESH_FOR
        if not self._latest or (self._latest.done() and stale):
            self._latest = asyncio.create_task(self._read())
        read = self._latest
        await asyncio.wait([read], timeout=PATIENCE_SECONDS)
        return read.result() if read.done() else None

    async def _read(self) -> T | None:
        try:
            return await self._service.ledger.call(self._use_case)
        except Unavailable:  # The store has already logged the outage.
            return None
        except Exception:
            log.exception("database cannot be examined")
            return None
        finally:
            self._ended = self._service.clock()


class Monitor:
    def __init__(self, service: Service) -> None:
        self.probe = CachedRead(service, health.probe)
        self.health = CachedRead(service, health.read_health)
