"""The pacings under way, and what a pause holds."""

from datetime import timedelta
from math import ceil

from onceward.contract.operating.pacing import Forecast, Pace, Pacing
from onceward.contract.problems import Forbidden
from onceward.contract.requests import NewPause, Paging
from onceward.contract.views import Page, Pause
from onceward.contract.vocabulary import Role
from onceward.domain.admin.pauses import covers_type
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.delivery.pacing import HORIZON, Pacer
from onceward.domain.tenants import pausing
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.pacers import queues_of
from onceward.ledger.queries.pages import page_of
from onceward.store.queries import documents
from onceward.store.queries.delivery import queues, sends

_LONG_QUEUE = 10_000


@reads
def list_pacings(uow: UnitOfWork, credential: Credential, paging: Paging) -> Page[Pacing]:
    found = pacings_for(uow, uow.caller(credential, Role.OPERATOR))
    return page_of({each.pause.id: each for each in found}, paging)


@reads
def forecast(
    uow: UnitOfWork, credential: Credential, pause: Pause | NewPause, pace: Pace
) -> Forecast:
    """What would come of sending, at this pace, all that the pause covers."""
    operator = uow.caller(credential, Role.OPERATOR)
    if isinstance(pause, NewPause):
        pause = pausing.confined(operator, pause)
    require_reach(uow, operator, pause)
    return _forecast(uow, pause, pace.first, pace.per_second)


def pacings_for(uow: UnitOfWork, operator: Principal, *, quick: bool = False) -> list[Pacing]:
    """Only those within the operator's reach, since the figures count every effect.

    `quick` is for a page that refreshes itself. It leaves out what would expire in a long queue.
    """
    pacers = documents.pacers.all(uow.tx) if uow.paced else []
    within = [each for each in pacers if may_lift(uow, operator, each.pause)]
    return [view_of(uow, each, quick=quick) for each in sorted(within, key=lambda each: each.id)]


def view_of(uow: UnitOfWork, pacer: Pacer, *, quick: bool = False) -> Pacing:
    at_once = pacer.allowance(uow.now) if pacer.on_trial else 0
    return Pacing(
        pause=pacer.pause,
        first=pacer.pace.first,
        per_second=pacer.pace.per_second,
        by=pacer.by,
        at=pacer.at,
        sent=pacer.sent,
        accepted=pacer.accepted,
        left=_forecast(uow, pacer.pause, at_once, pacer.pace.per_second, quick=quick),
    )


def may_lift(uow: UnitOfWork, operator: Principal, pause: Pause) -> bool:
    is_for_staff = pausing.why_only_staff(operator, pause, uow.principals)
    return not (is_for_staff or type_beyond_reach(uow, operator, pause))


def require_reach(uow: UnitOfWork, operator: Principal, pause: Pause | NewPause) -> None:
    if why := pausing.why_only_staff(operator, pause, uow.principals):
        raise Forbidden(why)
    if name := type_beyond_reach(uow, operator, pause):
        raise Forbidden(f"This pause reaches all of {name}, which your scopes do not.")


def type_beyond_reach(uow: UnitOfWork, operator: Principal, pause: Pause | NewPause) -> str | None:
    """A pause covers every resource of its types, so the operator's scopes must too."""
    for name, effect_type in uow.catalog.types.items():
        if covers_type(pause, effect_type.spec.provider, name) and not operator.covers_all_of(name):
            return name
    return None


def _forecast(
    uow: UnitOfWork,
    pause: Pause | NewPause,
    at_once: int,
    per_second: float,
    *,
    quick: bool = False,
) -> Forecast:
    waiting, due_by = queues_of(uow, pause), uow.now + HORIZON
    # A rate is for each account, and each tenant is taken to have one of its own where it can.
    accounts = {(q.provider, uow.accounts.are_by_tenant(q.provider) and q.tenant) for q in waiting}
    providers = [uow.catalog.providers.get(name) for name, _ in accounts]
    rates = [each.rate for each in providers if each and each.rate]
    if rates and len(rates) == len(providers):
        per_second = min(per_second, sum(r.count / r.period.total_seconds() for r in rates))
    queued = sends.count(uow.tx, waiting, due_by)
    seconds = ceil(max(0, queued - at_once) / per_second)
    if quick and queued > _LONG_QUEUE:
        return Forecast(queued=queued, seconds=seconds, expiring=None)
    # Putting the queue in order is costly, and needless if nothing at all expires meanwhile.
    alarm = queues.next_alarm(uow.tx)
    at_risk = queued and alarm and alarm - uow.now < timedelta(seconds=seconds)
    expiring = sends.count_expiring(uow.tx, waiting, due_by, at_once, per_second) if at_risk else 0
    return Forecast(queued=queued, seconds=seconds, expiring=expiring)
