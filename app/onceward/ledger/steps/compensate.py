"""An operator undoes a verified effect with a new one, which has its own authority and evidence."""

from onceward.catalog import results
from onceward.catalog.expressions.references import value_at
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.requests import Proposal, Reasoned
from onceward.contract.views import Effect
from onceward.contract.vocabulary import EventKind, Role, Step
from onceward.domain.admission import duplicates
from onceward.domain.authority.principals import Credential
from onceward.domain.effect import steps
from onceward.domain.effect.context import Unevaluable
from onceward.domain.effect.draft import Draft
from onceward.ledger.admission.admit import admit, store
from onceward.ledger.admission.intake import Submission, require_same_account
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import unless_refused, writes
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps.step import lock_with_relatives, require_version, require_whole_history
from onceward.store.queries import effects


@writes
def compensate(
    uow: UnitOfWork, credential: Credential, effect_id: str, request: Reasoned
) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)
    lock_with_relatives(uow, effect_id, Step.COMPENSATE)
    draft = uow.open(uow.find(operator, effect_id, lock=True))
    require_whole_history(uow)
    effect = draft.effect
    if effect.compensated_by and not _has_closed_as_not_happened(uow, effect.compensated_by):
        # Whoever asks, and however often, there is one compensation while it may still happen.
        return uow.view(uow.find(operator, effect.compensated_by).effect, operator)
    require_version(effect, request)
    steps.require(draft, Step.COMPENSATE)
    require_same_account(uow, effect)
    submission = Submission(operator, _proposal(uow, draft, request), compensates=effect.id)
    result = unless_refused(admit(uow, [submission])[0])
    if result.effect.compensates != effect.id:
        raise steps.wrong_state(effect, f"{result.effect.id} has taken its compensation's key.")
    store(uow, [result])
    effect.compensated_by = result.effect.id
    draft.record(
        EventKind.COMPENSATED, operator.name, reason=request.reason, effect=result.effect.id
    )
    save(uow, [draft])
    return uow.view(result.effect, operator)


def _has_closed_as_not_happened(uow: UnitOfWork, compensation_id: str) -> bool:
    [stored] = effects.by_id(uow.tx, [compensation_id], lock=True)
    draft = uow.open(stored)
    if draft.changes:  # It has expired, and no sweep has noticed.
        save(uow, [draft])
    return draft.effect.closed_as_not_happened


def _proposal(uow: UnitOfWork, draft: Draft, request: Reasoned) -> Proposal:
    effect, effect_type = draft.effect, uow.type_of(draft.effect)
    assert effect_type.spec.compensation
    try:
        params = effect_type.compensation_params(uow.context(effect, dependencies_of(uow, effect)))
    except Unevaluable as fault:
        why = _missing_result(draft, effect_type.spec) or fault
        raise steps.wrong_state(effect, f"Its compensation cannot be made: {why}") from None
    return Proposal(
        type=effect_type.spec.compensation.type,
        key=duplicates.compensation_key(effect),
        task=effect.task,
        tenant=effect.tenant,
        params=params,
        subject=effect.subject,
        reason=request.reason,
    )


def _missing_result(draft: Draft, spec: TypeSpec) -> str | None:
    read = results.read_by_compensation(spec)
    missing = [".".join(path) for path in read if value_at(draft.effect.result, path) is None]
    if not missing:
        return None
    lack = f"its result has no {' or '.join(missing)}."
    if Step.RESOLVE in steps.permitted(draft.effect, draft.settings):
        return f"{lack} Resolve it again as happened, with that filled in, and then compensate."
    return f"{lack} Undo it at the provider."
