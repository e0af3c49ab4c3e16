"""An agent proposes effects, or asks what would become of one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onceward.catalog.prepared import Prepared
from onceward.contract import views
from onceward.contract.problems import Invalid, OncewardError, OverQuota
from onceward.contract.requests import Proposal
from onceward.contract.tasks import as_twin
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential, Principal
from onceward.ledger.admission.admit import Result, admit, admit_some, record_refusals, store
from onceward.ledger.admission.intake import Submission
from onceward.ledger.admission.preparing import prepare
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import or_refusal, reads, unless_refused, writes
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.ledger.loaders.budget_totals import budgets_of
from onceward.process import traces


class ProposalRequest(NamedTuple):
    credential: Credential
    proposal: Proposal
    traceparent: str | None = None
    is_from_gateway: bool = False
    prepared: Prepared | None = None
    slots: CallSlots | None = None
    """Those of this node's dispatcher, if it has one. A batch uses its first request's."""


class Proposed(NamedTuple):
    effect: views.Effect
    is_new: bool


@writes
def propose(uow: UnitOfWork, requests: Sequence[ProposalRequest]) -> list[Proposed | OncewardError]:
    """Serves as many of the first requests as it has time for, each with a result of its own."""
    submitted = [or_refusal(_submission, uow, each) for each in requests]
    positions = [at for at, each in enumerate(submitted) if isinstance(each, Submission)]
    submissions = [each for each in submitted if isinstance(each, Submission)]
    results = admit_some(uow, submissions, uow.time_budget, requests[0].slots)
    if (decided := len(results)) < len(submissions):
        submitted, submissions = submitted[: positions[decided]], submissions[:decided]
    store(uow, results)
    record_refusals(uow, submissions, results)
    in_order = iter(results)
    return [
        _shown(uow, next(in_order), each.principal) if isinstance(each, Submission) else each
        for each in submitted
    ]


async def propose_many(
    ledger: Ledger,
    credential: Credential,
    proposals: Sequence[Proposal],
    *,
    is_from_gateway: bool = False,
) -> Sequence[Proposed | OncewardError]:
    """Admits one request's proposals in their order, taking turns with other senders'."""
    if not proposals:
        return []
    sender = ledger.sender_of(credential, proposals[0].tenant)
    if len(proposals) > 1:  # A flood of batches is refused before they are prepared.
        ledger.require_room(propose, len(proposals), sender)
    each_prepared, trace = await prepare(ledger, credential, proposals), traces.of_request.get()
    if slots := ledger.call_slots:
        await slots.catch_up.wait(_providers_of(ledger, proposals))
    requests = [
        ProposalRequest(credential, proposal, trace, is_from_gateway, prepared, slots)
        for proposal, prepared in zip(proposals, each_prepared, strict=True)
    ]
    results = await ledger.batched(propose, requests, sender)
    return _waiting_with_dependencies(proposals, results) if len(results) > 1 else results


async def propose_one(
    ledger: Ledger, credential: Credential, proposal: Proposal, *, is_from_gateway: bool = False
) -> Proposed:
    [result] = await propose_many(ledger, credential, [proposal], is_from_gateway=is_from_gateway)
    return unless_refused(result)


@reads
def check(
    uow: UnitOfWork, credential: Credential, proposal: Proposal, prepared: Prepared | None = None
) -> views.Decision:
    """Admits the proposal and stores nothing, so the answer is what `propose` would decide."""
    agent = uow.caller(credential, Role.AGENT)
    proposal = credential.context.applied_to(proposal)
    if not (proposal.key or proposal.task):
        proposal = proposal.model_copy(update={"key": uow.new_id("check")})
    [result] = admit(uow, [Submission.of_agent(agent, proposal, prepared=prepared)])
    if isinstance(result, OncewardError):
        explanation = f"It would be refused. {result.problem.detail}"
        return views.Decision(allowed=False, explanation=explanation, problem=result.problem)
    effect = uow.quick_view(result.effect, agent)
    verdict = "It would be" if result.is_new else f"It would replay {effect.id}, which is"
    unjudged = uow.limits_on_facts(result.effect) if result.effect.is_unjudged else ()
    standing = "admitted, and may yet need approval or be rejected" if unjudged else effect.state
    return views.Decision(
        allowed=True,
        explanation=f"{verdict} {standing}. {effect.cause.message}",
        unjudged=tuple(dict.fromkeys(limit.name for limit in unjudged)),
        state=effect.state,
        replay_of=None if result.is_new else effect.id,
        params=effect.params,
        summary=effect.summary,
        resource=effect.resource,
        charge=effect.charge,
        approval=effect.approval,
        budgets=budgets_of(uow, result.effect) if result.is_new else (),
    )


def _providers_of(ledger: Ledger, proposals: Sequence[Proposal]) -> Iterator[str]:
    types = ledger.registry.latest.catalog.types
    return (types[each.type].spec.provider for each in proposals if each.type in types)


def _submission(uow: UnitOfWork, request: ProposalRequest) -> Submission:
    agent = uow.caller(request.credential, Role.AGENT)
    proposal = request.credential.context.applied_to(request.proposal)
    return Submission.of_agent(
        agent,
        proposal,
        traceparent=request.traceparent,
        is_from_gateway=request.is_from_gateway,
        prepared=request.prepared or Prepared(proposal.params),
    )


def _waiting_with_dependencies(
    proposals: Sequence[Proposal], results: Sequence[Proposed | OncewardError]
) -> list[Proposed | OncewardError]:
    """A proposal whose dependency was told to wait is told the same, and not that it is invalid.

    A quota can get room again between two of a batch's transactions.
    """
    waiting: dict[tuple[str | None, str | None], OverQuota] = {}
    answers = []
    for proposal, result in zip(proposals, results, strict=True):
        answer = result
        for named in (proposal.after or {}).values() if isinstance(result, Invalid) else ():
            answer = waiting.get((proposal.tenant, named), answer)
        if isinstance(answer, OverQuota):
            waiting[proposal.tenant, proposal.key] = answer
        answers.append(answer)
    return answers


def _shown(uow: UnitOfWork, result: Result, agent: Principal) -> Proposed | OncewardError:
    if isinstance(result, OncewardError):
        return result
    # A new effect's view goes without the queries that would only explain a wait.
    view = (uow.quick_view if result.is_new else uow.view)(result.effect, agent)
    return Proposed(as_twin(view) if result.is_twin else view, result.is_new)
