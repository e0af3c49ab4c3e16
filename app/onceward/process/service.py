"""Puts one node together. Time, randomness and the transport come in here, and nowhere else."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from random import Random, SystemRandom
from typing import Self

import httpx

from onceward.audit.keys import AuditKey, audit_keys
from onceward.auth.authenticator import Authenticator
from onceward.auth.signing_key import signing_keys
from onceward.auth.tokens import Signer
from onceward.executors.provider_client import ProviderClient
from onceward.ledger.core.registry import Registry
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.time_budget import Stopwatch
from onceward.ledger.core.unit_of_work import Environment
from onceward.process.settings import Settings
from onceward.store.engine.database import Clock, Database, dialect_for
from onceward.store.engine.migrations import migrate


@dataclass(eq=False, repr=False)
class Service:
    """The parts of one node. `Service.open` makes one."""

    settings: Settings
    clock: Clock
    namespace: str
    database: Database
    ledger: Ledger
    provider_client: ProviderClient

    @classmethod
    def open(
        cls,
        settings: Settings,
        *,
        clock: Clock | None = None,
        stopwatch: Stopwatch | None = None,
        random: Random | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> Self:
        """Connects to the database and migrates it. Raises `SetupError` if it cannot."""
        database = Database(dialect_for(settings.database_url.get_secret_value()), clock)
        try:
            namespace = migrate(database, settings.namespace)
        except BaseException:
            database.close()
            raise
        environment = Environment(
            namespace=namespace,
            lease_grace=settings.lease_grace,
            public_url=settings.public_url.rstrip("/"),
            random=random or SystemRandom(),
            registry=Registry(),
            stopwatch=stopwatch or _stopwatch_for(clock),
        )
        return cls(
            settings=settings,
            clock=clock or partial(datetime.now, UTC),
            namespace=namespace,
            database=database,
            ledger=Ledger(database, environment),
            provider_client=ProviderClient(transport),
        )

    @cached_property
    def authenticator(self) -> Authenticator:
        """It is made on first use, because a node that only dispatches has no signing key."""
        signer = Signer(signing_keys(self.settings, self.database), self.namespace)
        return Authenticator(signer, self.ledger, self.clock)

    @cached_property
    def audit_keys(self) -> list[AuditKey]:
        return audit_keys(self.settings, self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()


def _stopwatch_for(clock: Clock | None) -> Stopwatch:
    """Under an injected clock, work takes no time unless that clock moves."""
    return (lambda: clock().timestamp()) if clock else time.monotonic
