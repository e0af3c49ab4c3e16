"""What this node lacks for calling a provider, which may differ from one tenant to the next."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.tenant_slots import Unrenderable
from onceward.contract.tenants import Tenant
from onceward.executors.readiness import setup_faults
from onceward.executors.secrets_fetching import reader_for
from onceward.executors.secrets_remote import MOST_AT_ONCE

MOST_TENANTS = 10_000
MOST_SECONDS = 10
"""No more tenants are begun after this long, for one provider."""

_T = TypeVar("_T")


@dataclass(slots=True)
class Survey:
    checked: int = 0
    faults: dict[str, list[str]] = field(default_factory=dict)
    """By the name of each tenant that has any."""


def faults_of(provider: Provider) -> list[str]:
    return _finished(_faults_of(provider, None))


def survey(provider: Provider, tenants: Sequence[Tenant]) -> Survey:
    return _finished(_survey(provider, tenants))


def _finished(work: Coroutine[None, None, _T]) -> _T:
    """Runs it on a thread of its own, since the caller's may have an event loop already."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


async def _faults_of(provider: Provider, tenant: Tenant | None) -> list[str]:
    try:
        rendered = provider.for_tenant(tenant)
    except Unrenderable as fault:
        return [str(fault)]
    return setup_faults(rendered, await reader_for(rendered))


async def _survey(provider: Provider, tenants: Sequence[Tenant]) -> Survey:
    found, deadline = Survey(), time.monotonic() + MOST_SECONDS
    while found.checked < len(tenants) and time.monotonic() < deadline:
        batch = tenants[found.checked : found.checked + MOST_AT_ONCE]
        faults = await asyncio.gather(*(_faults_of(provider, tenant) for tenant in batch))
        found.faults |= {each.name: why for each, why in zip(batch, faults, strict=True) if why}
        found.checked += len(batch)
    return found
