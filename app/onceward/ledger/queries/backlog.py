"""One picture of an incident, for the console, the API and the command line."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onceward.contract.operating.backlog import (
    Backlog,
    BacklogQuery,
    BacklogRow,
    ProviderBacklog,
    TenantCount,
)
from onceward.contract.operating.providers import ProviderStatus
from onceward.contract.operating.situations import Situation
from onceward.contract.operating.sums import added
from onceward.contract.requests import Filters
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.views.guidance import GUIDANCE
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.queries.filters import normalized
from onceward.ledger.queries.providers import provider_statuses
from onceward.store.queries.lists import backlog

_WORST_FIRST = list(Situation)
_MOST_TENANTS = 10


class Choices(NamedTuple):
    """The names by which the viewer can narrow the backlog."""

    providers: list[str]
    owners: list[str]


@reads
def read_backlog(uow: UnitOfWork, credential: Credential, query: BacklogQuery) -> Backlog:
    viewer = uow.caller(credential)
    filters = normalized(uow, viewer, Filters.model_construct(**dict(query)))
    uow.load_obstacles()
    parts = defaultdict[str, dict[Situation, list[backlog.Part]]](dict)
    for part in backlog.parts(uow.tx, viewer, filters):
        parts[part.provider].setdefault(part.situation, []).append(part)
    statuses = {each.name: each for each in provider_statuses.work(uow, credential, filters.tenant)}
    providers = [_of_provider(name, statuses.get(name), parts[name]) for name in parts]
    providers.sort(key=_severity)
    return Backlog(**dict(added(providers)), at=uow.now, providers=tuple(providers))


def size_of_backlog(uow: UnitOfWork, viewer: Principal) -> backlog.Size:
    uow.load_obstacles()
    return backlog.size(uow.tx, viewer)


@reads
def choices(uow: UnitOfWork, credential: Credential) -> Choices:
    viewer, types = uow.caller(credential), uow.catalog.types
    specs = [types[name].spec for name in filter(viewer.sees_type, types)]
    owners = {spec.owner for spec in specs} | backlog.owners(uow.tx, viewer)
    return Choices(sorted({spec.provider for spec in specs}), sorted(owners))


def _of_provider(
    provider: str, status: ProviderStatus | None, parts: Mapping[Situation, Sequence[backlog.Part]]
) -> ProviderBacklog:
    rows = tuple(_row(parts[situation]) for situation in _WORST_FIRST if situation in parts)
    return ProviderBacklog(**dict(added(rows)), provider=provider, status=status, rows=rows)


def _row(parts: Sequence[backlog.Part]) -> BacklogRow:
    by_tenant = sum((part.by_tenant for part in parts), Counter[str]())
    most = heapq.nsmallest(_MOST_TENANTS, by_tenant, key=lambda name: (-by_tenant[name], name))
    return BacklogRow(
        **dict(added([part.figures for part in parts])),
        **GUIDANCE[parts[0].situation]._asdict(),
        provider=parts[0].provider,
        situation=parts[0].situation,
        tenant_count=len(by_tenant),
        tenants=tuple(TenantCount(name=name, count=by_tenant[name]) for name in most),
    )


def _severity(each: ProviderBacklog) -> tuple[int, int, str]:
    return _WORST_FIRST.index(each.rows[0].situation), -each.count, each.provider
