"""A step that a person takes from a page, which showed the effect at `request.version`.

The API refuses a step whenever the version has moved. This refuses it only if what the person
relied on has changed, and answers a step that they have already taken as done.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from onceward.contract import views
from onceward.contract.problems import Invalid, VersionConflict
from onceward.contract.requests import Amend, Approve, StepRequest
from onceward.contract.vocabulary import State, Step
from onceward.domain.admission import staged
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.effect import history, seen
from onceward.domain.effect.history import Entry
from onceward.domain.effect.model import Effect
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import UseCase, reads, writes
from onceward.ledger.loaders.changed_amounts import changed_amounts, mark_of
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps import amend, compensate, decide, operate
from onceward.ledger.steps.step import lock_with_relatives
from onceward.store.queries.history import events

USE_CASES: dict[Step, UseCase[Any, views.Effect]] = {
    Step.APPROVE: decide.approve,
    Step.REJECT: decide.reject,
    Step.REVOKE: decide.revoke,
    Step.AMEND: amend.amend,
    Step.CONFIRM: decide.confirm,
    Step.CANCEL: decide.cancel,
    Step.RESOLVE: operate.resolve,
    Step.REDELIVER: operate.redeliver,
    Step.ASSIGN: operate.assign,
    Step.COMPENSATE: compensate.compensate,
    Step.ACKNOWLEDGE: operate.acknowledge,
    Step.NOTE: operate.note,
}
"""`reconcile` is missing, because it calls the provider and so is not a single transaction."""


@dataclass(frozen=True, slots=True)
class Taken:
    effect: views.Effect
    """As the step's own use case answers: for `compensate`, it is the compensation."""
    is_repeat: bool


@writes
def take_as_seen(
    uow: UnitOfWork,
    credential: Credential,
    effect_id: str,
    step: Step,
    request: StepRequest,
    follows: str | None = None,
    checked: str | None = None,
) -> Taken:
    """The effect is locked first, so of two requests that race, the second sees the first.

    `follows` and `checked` are for an approval: see `Review` and `staged.require_checked`.
    """
    person = uow.caller(credential)
    lock_with_relatives(uow, effect_id, step)
    stored = uow.find(person, effect_id, lock=True)
    effect = then = stored.effect
    if request.version is not None and request.version != effect.version:
        if not 0 < request.version < effect.version:
            raise VersionConflict("It is not as you saw it. Read it again, then decide.")
        entries = events.of_stream(uow.tx, effect.id)
        if _is_repeat(step, _normalized(uow, effect, request), person, entries, effect):
            if step is Step.COMPENSATE and effect.compensated_by:
                effect = uow.find(person, effect.compensated_by).effect
            return Taken(uow.view(effect, person), is_repeat=True)
        then = history.rebuild(entries[: request.version])
        since = (entry.view() for entry in entries[request.version :])
        # It is opened, because it may have expired without a sweep having noticed.
        seen.require_unchanged(step, person.name, then, since, uow.open(stored).effect)
        request = request.model_copy(update={"version": effect.version})
    if step is Step.APPROVE and effect.state is State.PENDING:
        after = dependencies_of(uow, effect)
        if follows not in (None, mark_of(uow, after)):
            raise seen.refusal(seen.Changed.DEPENDENCY, effect)
        staged.require_checked(effect, changed_amounts(uow, effect, after, person), checked)
    if isinstance(request, Approve):
        saw_facts = then.facts is not None
        return Taken(
            decide.approve.work(uow, credential, effect_id, request, saw_facts), is_repeat=False
        )
    return Taken(USE_CASES[step].work(uow, credential, effect_id, request), is_repeat=False)


@reads
def has_taken(
    uow: UnitOfWork, credential: Credential, effect_id: str, step: Step, request: StepRequest
) -> bool:
    """For `reconcile`, which only reads at the provider, and so needs no lock."""
    person = uow.caller(credential)
    effect = uow.find(person, effect_id).effect
    return _is_repeat(step, request, person, events.of_stream(uow.tx, effect.id), effect)


def _is_repeat(
    step: Step, request: StepRequest, person: Principal, entries: list[Entry], effect: Effect
) -> bool:
    since = (entry.view() for entry in entries[request.version :])
    return seen.already_taken(step, request, person.name, since, effect)


def _normalized(uow: UnitOfWork, effect: Effect, request: StepRequest) -> StepRequest:
    if isinstance(request, Amend):
        with suppress(Invalid):  # The amendment itself says what is wrong with them.
            params = uow.type_of(effect).normalize(request.params)
            return request.model_copy(update={"params": params})
    return request
