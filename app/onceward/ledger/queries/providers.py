"""How each provider is doing, and what holds back its sends."""

from collections.abc import Sequence
from typing import NamedTuple

from onceward.contract.display import clipped
from onceward.contract.operating.providers import (
    AccountStatus,
    Health,
    ProviderError,
    ProviderStatus,
)
from onceward.contract.views import Pause
from onceward.domain.admin.pauses import covers_type
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.tenants import pausing
from onceward.domain.views import provider_health
from onceward.domain.views.provider_health import Diagnosis, diagnose
from onceward.ledger.core.account_reader import account_at
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.queries import effects

_LONGEST_ERROR = 200
_MOST_ACCOUNTS = 20
_WORST_FIRST = list(Health)


class Trouble(NamedTuple):
    """A tenant's own account that is not well."""

    tenant: str
    diagnosis: Diagnosis


@reads
def provider_statuses(
    uow: UnitOfWork, credential: Credential, tenant: str | None = None
) -> list[ProviderStatus]:
    """The status of each provider of the viewer's types. An agent is told of none.

    For a `tenant`, or a viewer who has only one, it is that of the tenant's account and pauses.
    """
    viewer = uow.caller(credential)
    names = {
        effect_type.spec.provider
        for name, effect_type in uow.catalog.types.items()
        if viewer.sees_others and viewer.covers_type(name)
    }
    tenant = viewer.tenant_meant(tenant if viewer.oversees(tenant) else None)
    return [_status(uow, viewer, name, tenant) for name in sorted(names)]


def troubles_at(uow: UnitOfWork, name: str, viewer: Principal | None = None) -> list[Trouble]:
    """The worst comes first. An account that its tenant has left, or cannot use, is none."""
    states = [
        (tenant, state)
        for state in uow.accounts.troubled
        if state.limiter.provider == name and (tenant := state.limiter.tenant)
        if not viewer or viewer.oversees(tenant)
    ]
    uow.tenants.load(tenant for tenant, _ in states)
    found = [
        Trouble(tenant, diagnose(state, uow.now))
        for tenant, state in states
        if (known := uow.tenants.get(tenant)) and not known.disabled
        if account_at(name, uow.provider_for(name, tenant)) == state.limiter.account
    ]
    return sorted(found, key=lambda each: (_WORST_FIRST.index(each.diagnosis.health), each.tenant))


def _status(uow: UnitOfWork, viewer: Principal, name: str, tenant: str | None) -> ProviderStatus:
    types = uow.catalog.types_at(name)
    rate = uow.catalog.providers[name].rate

    def reaching(pauses: Sequence[Pause]) -> list[Pause]:
        shown = pausing.shown_to(viewer, pauses, uow.principals)
        return [each for each in shown if reaches(each)]

    def reaches(pause: Pause) -> bool:
        agent = uow.principals.get(pause.principal or "")
        return (not tenant or pause.tenant in (None, tenant)) and any(
            covers_type(pause, name, type) and (not agent or agent.covers_type(type))
            for type in filter(viewer.covers_type, types)
        )

    of_everyone = [
        each for each in uow.pauses if not each.principal and each.tenant in (None, tenant)
    ]
    diagnosis, troubles = _diagnosis(uow, viewer, name, tenant)
    return ProviderStatus(
        name=name,
        health=diagnosis.health,
        summary=diagnosis.summary,
        since=diagnosis.since,
        last_error=_last_error(uow, viewer, diagnosis),
        next_try_at=diagnosis.next_try_at,
        rate=str(rate) if rate else None,
        paused=all(any(covers_type(each, name, type) for each in of_everyone) for type in types),
        pauses=reaching(uow.pauses),
        paced=bool(reaching(uow.paced)),
        held=uow.tx.hold is not None,
        accounts_in_trouble=len(troubles),
        accounts=tuple(_of_account(uow, viewer, each) for each in troubles[:_MOST_ACCOUNTS]),
    )


def _diagnosis(
    uow: UnitOfWork, viewer: Principal, name: str, tenant: str | None
) -> tuple[Diagnosis, list[Trouble]]:
    whole = uow.accounts.of_providers[name]
    if whole.unavailable or not uow.accounts.are_by_tenant(name):
        found = diagnose(whole, uow.now)
        return provider_health.for_one_of_its_users(found) if viewer.bound_to else found, []
    if tenant:
        [state] = uow.accounts.states([account_at(name, uow.provider_for(name, tenant))]).values()
        return diagnose(state, uow.now), []
    troubles = troubles_at(uow, name, viewer)
    return provider_health.of_accounts([each.diagnosis for each in troubles]), troubles


def _of_account(uow: UnitOfWork, viewer: Principal, trouble: Trouble) -> AccountStatus:
    tenant, diagnosis = trouble
    return AccountStatus(
        tenant=tenant,
        health=diagnosis.health,
        summary=diagnosis.summary,
        since=diagnosis.since,
        last_error=_last_error(uow, viewer, diagnosis),
        next_try_at=diagnosis.next_try_at,
    )


def _last_error(uow: UnitOfWork, viewer: Principal, diagnosis: Diagnosis) -> ProviderError | None:
    """The answer's own words are read from its effect, so scopes and erasure apply to them."""
    if not (streak := diagnosis.streak):
        return None
    for effect, _ in effects.by_id(uow.tx, [streak.effect]):
        if viewer.may_see(effect):
            if diagnosis.health is Health.READS_FAILING:
                said = effect.precondition_fault
            else:
                said = effect.cause.message if effect.updated_at == streak.at else None
            message = clipped(said if said and not effect.erased else streak.error, _LONGEST_ERROR)
            return ProviderError(at=streak.at, message=message, effect=effect.id)
    return ProviderError(at=streak.at, message=streak.error, effect=None)
