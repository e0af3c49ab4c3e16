"""Whether work is moving, and how much of it there is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from onceward.contract.views import Pause
from onceward.contract.vocabulary import State
from onceward.domain.delivery.limiter import ProviderLimiter
from onceward.domain.delivery.slots import pool_of
from onceward.domain.views.provider_health import AccountState, Diagnosis, diagnose
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.queries.providers import Trouble, troubles_at
from onceward.store.engine import continuity
from onceward.store.queries import meters
from onceward.store.queries.delivery import queue_heads, queues
from onceward.store.queries.lists import overview
from onceward.store.queries.meters import Meter
from onceward.store.times import from_micros, to_micros

SILENT_AFTER = timedelta(seconds=30)
"""A working dispatcher beats several times in this long."""
_HEARTBEAT, _PROBES = ("heartbeat",), ("probes",)


@dataclass(frozen=True, slots=True)
class Heartbeat:
    age: timedelta | None
    """The age of the latest heartbeat of any dispatcher. None if there has never been one."""

    hold: str | None
    """Why no dispatcher may send, after a failover or a restore."""

    @property
    def silent(self) -> bool:
        return self.age is None or self.age > SILENT_AFTER


@dataclass(frozen=True, slots=True)
class ProviderHealth:
    oldest_due: timedelta
    """How long its oldest call has been due, paused sends and `troubles` apart."""
    breaker_open: bool
    unavailable: str | None
    """Why nothing takes its calls, if that is so."""
    diagnosis: Diagnosis
    troubles: Sequence[Trouble] | None
    """Those of tenants' own accounts, of which the other fields say nothing, if it has any."""


@dataclass(frozen=True, slots=True)
class ServiceHealth:
    now: datetime
    heartbeat: Heartbeat
    timers_late: timedelta
    """How long ago the earliest expiry or lease that has not been applied ran out."""
    providers: Mapping[str, ProviderHealth]
    pauses: Sequence[Pause]
    open: Mapping[State, int]
    unresolved: overview.Unresolved
    counts: Mapping[Meter, int]


@writes
def report(
    uow: UnitOfWork, counts: Mapping[Meter, int], *, dispatching: bool, stopping: bool = False
) -> None:
    continuity.record_heartbeat(uow.tx, stopping=stopping)
    meters.add(uow.tx, counts)
    if dispatching:
        meters.put(uow.tx, _HEARTBEAT, to_micros(uow.now) or 0)


@writes
def probe(uow: UnitOfWork) -> Heartbeat:
    """Only a commit that changes something shows that the database takes records."""
    meters.add(uow.tx, {_PROBES: 1})
    return _heartbeat(uow, meters.read(uow.tx))


@reads
def read_health(uow: UnitOfWork) -> ServiceHealth:
    now, counts = uow.now, meters.read(uow.tx)
    return ServiceHealth(
        now=now,
        heartbeat=_heartbeat(uow, counts),
        timers_late=max(timedelta(0), now - (queues.next_alarm(uow.tx) or now)),
        providers=_providers(uow),
        pauses=uow.pauses,
        open=overview.by_open_state(uow.tx),
        unresolved=overview.unresolved(uow.tx),
        counts=counts,
    )


def _heartbeat(uow: UnitOfWork, counts: Mapping[Meter, int]) -> Heartbeat:
    at = counts.get(_HEARTBEAT)
    return Heartbeat(None if at is None else uow.now - from_micros(at), uow.tx.hold)


def _providers(uow: UnitOfWork) -> dict[str, ProviderHealth]:
    by_tenant = filter(uow.accounts.are_by_tenant, uow.catalog.providers)
    troubles = {name: troubles_at(uow, name) for name in by_tenant}
    # One tenant's revoked key must not look like a stalled provider, or hide one.
    troubled = {(name, each.tenant) for name in troubles for each in troubles[name]}
    waits = dict.fromkeys(uow.catalog.providers, timedelta(0))
    for queue, due_at in queue_heads.every(uow.tx).items():
        if (queue.provider, queue.tenant) not in troubled and pool_of(queue, uow.pauses):
            waits[queue.provider] = max(waits.get(queue.provider, timedelta(0)), uow.now - due_at)
    found = {}
    for name, wait in waits.items():
        state = uow.accounts.of_providers.get(name) or AccountState(ProviderLimiter(name))
        found[name] = ProviderHealth(
            oldest_due=wait,
            breaker_open=bool(state.limiter.probe_at),
            unavailable=state.unavailable,
            diagnosis=diagnose(state, uow.now),
            troubles=troubles.get(name),
        )
    return found
