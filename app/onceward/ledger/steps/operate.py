"""An operator gives a verdict, hands an effect on, remarks on it, or has it sent again."""

from onceward.contract.requests import Assign, Reasoned, Redeliver, Resolve
from onceward.contract.views import Effect
from onceward.contract.vocabulary import EventKind, Outcome, Role, Step
from onceward.domain.admission import dependencies, duplicates, proposals
from onceward.domain.authority.principals import Credential
from onceward.domain.delivery import operators
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.ledger.admission.checks import admit_again
from onceward.ledger.admission.intake import adopt_type, describe, require_same_account
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps.step import act, lock_with_relatives
from onceward.store.queries import effects


@writes
def resolve(uow: UnitOfWork, credential: Credential, effect_id: str, request: Resolve) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)

    def judge(draft: Draft) -> None:
        outcome = Outcome(request.outcome)
        operators.resolve(draft, operator.name, outcome, request.reason, request.result)

    return act(uow, operator, effect_id, request, judge)


@writes
def assign(uow: UnitOfWork, credential: Credential, effect_id: str, request: Assign) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)

    def hand_on(draft: Draft) -> None:
        operators.assign(draft, operator.name, request.owner, request.reason)

    return act(uow, operator, effect_id, request, hand_on)


@writes
def note(uow: UnitOfWork, credential: Credential, effect_id: str, request: Reasoned) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)

    def write_down(draft: Draft) -> None:
        operators.note(draft, operator.name, request.reason)

    return act(uow, operator, effect_id, request, write_down)


@writes
def acknowledge(
    uow: UnitOfWork, credential: Credential, effect_id: str, request: Reasoned
) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)

    def mark_seen(draft: Draft) -> None:
        operators.acknowledge(draft, operator.name, request.reason)

    return act(uow, operator, effect_id, request, mark_seen)


@writes
def redeliver(
    uow: UnitOfWork, credential: Credential, effect_id: str, request: Redeliver
) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)

    def admit_afresh(draft: Draft) -> None:
        _redeliver(uow, draft, operator.name, request)

    lock_with_relatives(uow, effect_id, Step.REDELIVER)
    return act(uow, operator, effect_id, request, admit_afresh)


def _redeliver(uow: UnitOfWork, draft: Draft, by: str, request: Redeliver) -> None:
    effect = draft.effect
    steps.require(draft, Step.REDELIVER)
    if effect.compensates:
        [original] = effects.by_id(uow.tx, [effect.compensates], lock=True)
        duplicates.require_latest_compensation(effect, original.effect)
        require_same_account(uow, original.effect, effect)
    starts_over = effect.outcome is Outcome.NOT_HAPPENED
    if starts_over:
        _take_todays_type(uow, draft)
    if not (provider := uow.provider_of(effect)):
        raise steps.wrong_state(
            effect, "It may have happened at an account that is no longer configured. Resolve it."
        )
    operators.reopen(draft, uow.span_for(provider), request.accept_duplicate)
    after = dependencies_of(uow, effect)
    if starts_over:
        describe(uow, draft, after)
    effect.awaits_dependencies = dependencies.outstanding(after)
    proposals.start_expiry(draft)
    admit_again(uow, draft, after)
    draft.record(
        EventKind.REDELIVERED,
        by,
        reason=request.reason,
        accept_duplicate=effect.duplicate_accepted,
        digest=effect.digest,
        requirements=effect.requirements or None,
    )
    dependencies.follow(draft, after)


def _take_todays_type(uow: UnitOfWork, draft: Draft) -> None:
    effect = draft.effect
    if not (effect_type := uow.catalog.types.get(effect.type)):
        raise steps.wrong_state(effect, f"The type {effect.type} is no longer configured.")
    adopt_type(uow, draft, effect_type)
    proposals.replace_params(effect, effect_type.normalize(effect.params))
