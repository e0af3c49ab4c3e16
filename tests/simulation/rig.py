"""The real service on a database as new. Opening a service costs more than a whole run."""

import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from random import Random
from unittest.mock import patch

import httpx

from onceward.catalog.catalog import Catalog
from onceward.executors.mcp import upstream
from onceward.ledger.core.use_case import governs
from onceward.process.service import Service
from onceward.process.settings import Settings
from tests.simulation.configuration import KEYS
from tests.simulation.rules import GRACE
from tests.simulation.scheduler import START
from tests.simulation.tool_server import WITHOUT_TASKS

_MEMORY = Path("/dev/shm")
_parsed_once = cache(Catalog.from_document)


class Rig(httpx.AsyncBaseTransport):
    """Hands the service's clock and network to whichever run is current."""

    def __init__(self, database_url):
        self.start_over = lambda: None
        self._run, self._random = None, Random()
        settings = Settings(
            database_url=database_url, namespace="simulation", lease_grace=timedelta(seconds=GRACE)
        )
        self.service = Service.open(
            settings,
            clock=self._now,
            stopwatch=self._stopwatch,
            random=self._random,
            transport=self,
        )

    def begin(self, run, furnish):
        self.start_over()
        self._run = run
        self._random.seed(run.seed)
        self.service.ledger.run(governs(furnish))

    async def handle_async_request(self, request):
        server = self._run.tool_server if request.url.path == "/mcp" else self._run.provider
        return await server.handle(request)

    def _stopwatch(self):
        return self._run.stopwatch() if self._run else 0

    def _now(self):
        return self._run.scheduler.now if self._run else START


@contextmanager
def single_use_rig(database_url):
    rig = Rig(database_url)
    with (
        rig.service,
        patch.dict(os.environ, KEYS),
        patch.object(Catalog, "from_document", _parsed_once),
        patch.object(upstream, "asyncio", WITHOUT_TASKS),
    ):
        yield rig


@contextmanager
def open_rig():
    """SQLite, migrated once and copied back before each seed, in memory where that is possible."""
    with (
        tempfile.TemporaryDirectory(dir=_MEMORY if _MEMORY.is_dir() else None) as folder,
        single_use_rig(f"sqlite:///{folder}/onceward.db") as rig,
        closing(sqlite3.connect(f"{folder}/onceward.db")) as live,
        closing(sqlite3.connect(":memory:")) as migrated,
    ):
        live.backup(migrated)
        rig.start_over = lambda: migrated.backup(live)
        yield rig
