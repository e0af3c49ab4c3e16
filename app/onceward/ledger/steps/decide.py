"""An approver approves, rejects, revokes or confirms, or an agent cancels."""

from onceward.contract.requests import Approve, Cancel, Confirm, Reasoned
from onceward.contract.views import Effect
from onceward.contract.vocabulary import Role
from onceward.domain.authority import votes
from onceward.domain.authority.principals import Credential
from onceward.domain.effect.draft import Draft
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.loaders.authority import authority_of
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps.step import act


@writes
def approve(
    uow: UnitOfWork,
    credential: Credential,
    effect_id: str,
    request: Approve,
    saw_facts: bool = True,
) -> Effect:
    voter = uow.caller(credential, Role.APPROVER)

    def vote(draft: Draft) -> None:
        authority, after = authority_of(uow, draft), dependencies_of(uow, draft.effect)
        votes.approve(draft, voter, request.digest, request.reason, authority, after, saw_facts)

    return act(uow, voter, effect_id, request, vote)


@writes
def reject(uow: UnitOfWork, credential: Credential, effect_id: str, request: Reasoned) -> Effect:
    approver = uow.caller(credential, Role.APPROVER)

    def say_no(draft: Draft) -> None:
        votes.reject(draft, approver, request.reason, saw_latest=request.version is not None)

    return act(uow, approver, effect_id, request, say_no)


@writes
def revoke(uow: UnitOfWork, credential: Credential, effect_id: str, request: Reasoned) -> Effect:
    voter = uow.caller(credential, Role.APPROVER)

    def take_back(draft: Draft) -> None:
        votes.revoke(draft, voter, request.reason, authority_of(uow, draft))

    return act(uow, voter, effect_id, request, take_back)


@writes
def confirm(uow: UnitOfWork, credential: Credential, effect_id: str, request: Confirm) -> Effect:
    witness = uow.caller(credential, Role.APPROVER)

    def testify(draft: Draft) -> None:
        votes.confirm(draft, witness, request.outcome == "happened", request.reason)

    return act(uow, witness, effect_id, request, testify)


@writes
def cancel(uow: UnitOfWork, credential: Credential, effect_id: str, request: Cancel) -> Effect:
    caller = uow.caller(credential, Role.AGENT, Role.OPERATOR)

    def withdraw(draft: Draft) -> None:
        votes.cancel(draft, caller, request.reason)

    return act(uow, caller, effect_id, request, withdraw)
