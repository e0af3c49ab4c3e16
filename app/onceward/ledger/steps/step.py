"""What every step on one effect has in common."""

from collections.abc import Callable

from onceward.contract import views
from onceward.contract.problems import OncewardError, Unavailable, VersionConflict
from onceward.contract.requests import StepRequest
from onceward.contract.vocabulary import Step
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries import effects


def act(
    uow: UnitOfWork,
    caller: Principal,
    effect_id: str,
    request: StepRequest,
    decide: Callable[[Draft], object],
) -> views.Effect:
    """Locks the effect, lets `decide` change its draft, and saves it.

    Events that were recorded before a refusal are kept. The effect may have expired on being
    opened, and a cancel that comes too late still stops further sends.
    """
    draft = uow.open(uow.find(caller, effect_id, lock=True))
    require_whole_history(uow)
    settings = draft.settings
    try:
        require_version(draft.original, request)
        decide(draft)
    except OncewardError:
        if draft.changes:
            draft.settings = settings  # A refused redelivery may have taken a newer type's.
            save(uow, [draft])
            uow.commits_despite_refusal = True
        raise
    if draft.changes:
        save(uow, [draft])
    return uow.view(draft.recorded, caller)


def lock_with_relatives(uow: UnitOfWork, effect_id: str, step: Step) -> None:
    """These steps may need an effect and its compensation, which must be locked in one go."""
    if step in (Step.REDELIVER, Step.COMPENSATE):
        for effect, _ in effects.by_id(uow.tx, [effect_id]):
            if relatives := [id for id in (effect.compensates, effect.compensated_by) if id]:
                effects.by_id(uow.tx, [effect_id, *relatives], lock=True)


def require_whole_history(uow: UnitOfWork) -> None:
    """During a hold an effect may be further on than it seems, so nothing is decided about it."""
    if hold := uow.tx.hold:
        raise Unavailable(f"{hold} Until then no effect can be changed. Repeat the request later.")


def require_version(effect: Effect, request: StepRequest) -> None:
    if request.version not in (None, effect.version):
        raise VersionConflict(
            f"It has changed since version {request.version}, and is now {effect.state}. "
            f"{effect.cause.message} Read it again, then decide.",
            effect_id=effect.id,
            state=effect.state,
        )
