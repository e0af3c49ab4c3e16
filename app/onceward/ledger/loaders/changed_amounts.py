"""What amended effects and their charges used to be, which only their histories say."""

from onceward.contract.vocabulary import EventKind
from onceward.domain.admission.dependencies import After
from onceward.domain.admission.staged import ChangedAmount
from onceward.domain.authority.principals import Principal
from onceward.domain.effect import history
from onceward.domain.effect.model import Effect
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries import events


def wordings_of(uow: UnitOfWork, effect: Effect) -> list[Effect]:
    """The effect as it stood before each amendment, and as it is now."""
    if not effect.amended:
        return [effect]
    entries = events.of_stream(uow.tx, effect.id)
    amendments = [at for at, entry in enumerate(entries) if entry.kind is EventKind.AMENDED]
    return [*(history.rebuild(entries[:at]) for at in amendments), effect]


def changed_amounts(uow: UnitOfWork, after: After, viewer: Principal) -> list[ChangedAmount]:
    found = []
    for dependency in filter(viewer.may_see, after.values()):
        now = dependency.charge
        charges = (each.charge for each in wordings_of(uow, dependency))
        earlier = tuple(each for each in charges if each and each != now)
        if now and earlier:
            charge_params = uow.type_of(dependency).charge_params
            found.append(ChangedAmount(dependency, earlier, now, charge_params))
    return found
