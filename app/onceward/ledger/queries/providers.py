"""How each provider is doing, and what holds back its sends."""

from onceward.contract.display import clipped
from onceward.contract.operating.providers import Health, ProviderError, ProviderStatus
from onceward.contract.views import Pause
from onceward.domain.admin.pauses import covers_type
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.delivery.health_signs import Streak
from onceward.domain.delivery.limiter import ProviderLimiter
from onceward.domain.views.provider_health import diagnose
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.limiters import ProviderLimiters
from onceward.store.queries import effects

_LONGEST_ERROR = 200


@reads
def provider_statuses(uow: UnitOfWork, credential: Credential) -> list[ProviderStatus]:
    """The status of each provider of the viewer's types. An agent is told of none."""
    viewer = uow.caller(credential)
    names = {
        effect_type.spec.provider
        for name, effect_type in uow.catalog.types.items()
        if viewer.sees_others and viewer.covers_type(name)
    }
    limiters = ProviderLimiters.load(uow, names)
    return [_status(uow, viewer, limiters[name]) for name in sorted(names)]


def _status(uow: UnitOfWork, viewer: Principal, limiter: ProviderLimiter) -> ProviderStatus:
    name, rate = limiter.provider, uow.catalog.providers[limiter.provider].rate
    types = [type for type, each in uow.catalog.types.items() if each.spec.provider == name]

    def reaches(pause: Pause) -> bool:
        agent = uow.principals.get(pause.principal or "")
        return any(
            covers_type(pause, name, type) and (not agent or agent.covers_type(type))
            for type in filter(viewer.covers_type, types)
        )

    of_everyone = [pause for pause in uow.pauses if not pause.principal]
    health, summary, streak, next_try_at = diagnose(limiter, uow.why_unavailable(name), uow.now)
    well_since = limiter.signs.well_since if health is Health.HEALTHY else None
    return ProviderStatus(
        name=name,
        health=health,
        summary=summary,
        since=streak.since if streak else well_since,
        last_error=_last_error(uow, viewer, streak, health) if streak else None,
        next_try_at=next_try_at,
        rate=str(rate) if rate else None,
        paused=all(any(covers_type(each, name, type) for each in of_everyone) for type in types),
        pauses=list(filter(reaches, uow.pauses)),
        paced=any(map(reaches, uow.paced)),
        held=uow.tx.hold is not None,
    )


def _last_error(
    uow: UnitOfWork, viewer: Principal, streak: Streak, health: Health
) -> ProviderError:
    """The answer's own words are read from its effect, so scopes and erasure apply to them."""
    for effect, _ in effects.by_id(uow.tx, [streak.effect]):
        if viewer.may_see(effect):
            if health is Health.READS_FAILING:
                said = effect.precondition_fault
            else:
                said = effect.cause.message if effect.updated_at == streak.at else None
            message = clipped(said if said and not effect.erased else streak.error, _LONGEST_ERROR)
            return ProviderError(at=streak.at, message=message, effect=effect.id)
    return ProviderError(at=streak.at, message=streak.error, effect=None)
