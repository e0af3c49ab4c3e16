"""Many effects at a glance: what waits, how things turned out, and how providers are doing."""

from dataclasses import dataclass
from datetime import datetime

from onceward.contract.views import Identity
from onceward.domain.authority import globs
from onceward.domain.authority.directory import Directory
from onceward.domain.authority.principals import Credential
from onceward.domain.delivery.limiter import ProviderLimiter
from onceward.ledger.admin import principals
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.limiters import ProviderLimiters
from onceward.ledger.queries import inbox
from onceward.ledger.queries.backlog import size_of_backlog
from onceward.store.queries.backlog import Size
from onceward.store.queries.inbox import Count


@dataclass(frozen=True, slots=True)
class ViewerSummary:
    """Who is looking, and how much waits for people."""

    identity: Identity
    directory: Directory
    now: datetime
    to_decide: Count
    backlog: Size


@dataclass(frozen=True, slots=True)
class ProviderStatus:
    limiter: ProviderLimiter
    rate: str | None
    paused: bool
    """A pause stops some or all of the provider's sends."""
    unavailable: str | None
    """Why nothing takes its calls, if that is so."""


@reads
def viewer_summary(uow: UnitOfWork, credential: Credential) -> ViewerSummary:
    viewer = uow.caller(credential)
    return ViewerSummary(
        identity=principals.whoami.work(uow, credential),
        directory=Directory(uow.principals),
        now=uow.now,
        to_decide=inbox.to_decide(uow, viewer),
        backlog=size_of_backlog(uow, viewer),
    )


@reads
def provider_statuses(uow: UnitOfWork, credential: Credential) -> list[ProviderStatus]:
    """The status of each provider of the viewer's types. An agent is told of none."""
    viewer = uow.caller(credential)
    types = {
        name: effect_type.spec.provider
        for name, effect_type in uow.catalog.types.items()
        if viewer.sees_others and viewer.covers_type(name)
    }
    paused = {
        provider
        for type, provider in types.items()
        for pause in uow.pauses
        if pause.provider in (None, provider) and globs.matches(pause.type or "*", type)
    }
    rates = {name: uow.catalog.providers[name].rate for name in sorted(set(types.values()))}
    limiters = ProviderLimiters.load(uow, rates)
    return [
        ProviderStatus(
            limiters[name], str(rate) if rate else None, name in paused, uow.why_unavailable(name)
        )
        for name, rate in rates.items()
    ]
