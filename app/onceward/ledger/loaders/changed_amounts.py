"""What amended effects and their charges used to be, which only their histories say."""

from datetime import datetime

from onceward.contract.vocabulary import EventKind
from onceward.domain.admission.dependencies import After
from onceward.domain.admission.staged import ChangedAmount
from onceward.domain.authority.principals import Principal
from onceward.domain.effect import history
from onceward.domain.effect.model import Effect
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries.history import events


def as_proposed(uow: UnitOfWork, effect: Effect) -> Effect:
    return _wordings(uow, effect)[0][1]


def changed_amounts(
    uow: UnitOfWork, effect: Effect, after: After, viewer: Principal
) -> list[ChangedAmount]:
    found = []
    for dependency in filter(viewer.may_see, after.values()):
        wordings, now = _wordings(uow, dependency), dependency.charge
        earlier = [each for since, each in wordings if since < effect.created_at]
        written_for = (earlier[-1] if earlier else wordings[0][1]).charge
        if now and any(each.charge not in (None, now) for _, each in wordings):
            charge_params = uow.type_of(dependency).charge_params
            found.append(ChangedAmount(dependency, written_for or now, now, charge_params))
    return found


def mark_of(uow: UnitOfWork, after: After) -> str:
    """It changes whenever one of these dependencies is amended, and tells nothing of them."""
    return str(sum(len(_wordings(uow, each)) - 1 for each in after.values()))


def _wordings(uow: UnitOfWork, effect: Effect) -> list[tuple[datetime, Effect]]:
    """The effect as it stood before each amendment and as it is now, each with when that began."""
    entries = events.of_stream(uow.tx, effect.id) if effect.amended else []
    amendments = [at for at, entry in enumerate(entries) if entry.kind is EventKind.AMENDED]
    times = [effect.created_at, *(entries[at].at for at in amendments)]
    wordings = [*(history.rebuild(entries[:at]) for at in amendments), effect]
    return list(zip(times, wordings, strict=True))
