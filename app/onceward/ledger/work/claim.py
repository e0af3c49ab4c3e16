"""A worker takes tickets. For a send, the claim is the attempt."""

from dataclasses import dataclass, replace
from datetime import timedelta

from onceward.contract import work
from onceward.contract.problems import NotFound, OutOfScope
from onceward.contract.vocabulary import Role, State
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.delivery import attempts
from onceward.domain.delivery.schedule import Operation
from onceward.domain.delivery.tickets import Ticket, claim_key
from onceward.domain.effect.draft import Draft
from onceward.executors.worker.request import FunctionCall
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.delivery.availability import note_worker
from onceward.ledger.delivery.claim import Demand, claim
from onceward.ledger.delivery.jobs import Job, Report
from onceward.ledger.delivery.record import record
from onceward.ledger.work.calls import call_of, jobs_of, ticket_for
from onceward.ledger.work.offers import take_offers
from onceward.store.engine.dialect import Lock
from onceward.store.queries import effects
from onceward.store.queries.delivery import tickets


@dataclass(frozen=True, slots=True)
class Taken:
    items: list[work.Ticket]
    again_in: timedelta | None = None
    """When there may be work. It is None once the claim has its tickets, and can take no more."""


@writes
def claim_tickets(
    uow: UnitOfWork, credential: Credential, request: work.WorkClaim, only: str | None = None
) -> Taken:
    """`only` narrows the claim to one effect."""
    worker = uow.caller(credential, Role.WORKER)
    _require_provider(uow, worker, request.provider)
    taken = _serve(uow, worker, request, only)
    note_worker(uow, request.provider)
    return taken


def _require_provider(uow: UnitOfWork, worker: Principal, name: str) -> None:
    """A worker that could never be given anything is told so, and not left to wait."""
    if not uow.is_for_workers(name):
        raise NotFound(f"The configuration has no provider of kind worker named {name}.")
    types = uow.catalog.types_at(name)
    if types and not any(map(worker.covers_type, types)):
        raise OutOfScope(f"No scope of {worker.name} covers a type of {name}. Ask an admin.")


def _serve(uow: UnitOfWork, worker: Principal, request: work.WorkClaim, only: str | None) -> Taken:
    if uow.tx.hold:  # Commits may have been lost, so not even a ticket that is stored may run.
        return Taken([], timedelta.max)

    # One claim at a time counts the provider's slots, and a second copy sees the first's tickets.
    uow.tx.lock(Lock.WORK, [request.provider])
    key = claim_key(worker.name, request.provider, request.claim_id)
    if earlier := tickets.of_claim(uow.tx, key):
        return Taken(_still_runnable(uow, worker, earlier))

    jobs, again_in = _take_jobs(uow, Demand(request.provider, worker, request.max), only)
    items = _issue(uow, worker, key, jobs)
    return Taken(items, None if items else again_in)


def _take_jobs(uow: UnitOfWork, demand: Demand, only: str | None) -> tuple[list[Job], timedelta]:
    if offered := take_offers(uow, demand, only):
        return offered, timedelta(0)
    claimed = claim.work(uow, tickets.count_open(uow.tx, demand.provider), only, demand=demand)
    return claimed.jobs, claimed.again_in


def _issue(uow: UnitOfWork, worker: Principal, key: str, jobs: list[Job]) -> list[work.Ticket]:
    issued, items, unrenderable = list[Ticket](), list[work.Ticket](), list[Report]()
    for job in jobs:
        if isinstance(call := call_of(job), Report):
            unrenderable.append(call)
        else:
            issued.append(replace(ticket_for(uow, job), worker=worker.name, claim=key))
            items.append(_view(uow, issued[-1], call))
    tickets.add(uow.tx, issued)
    if unrenderable:
        record.work(uow, unrenderable)
    return items


def _still_runnable(uow: UnitOfWork, worker: Principal, earlier: list[Ticket]) -> list[work.Ticket]:
    unreported = [
        ticket for ticket in earlier if ticket.is_open(uow.now) and worker.acts_for(ticket.tenant)
    ]
    stored = effects.by_id(uow.tx, {ticket.effect for ticket in unreported})
    drafts = {each.effect.id: uow.open(each) for each in stored}
    runnable = [each for each in unreported if _may_start(worker, each, drafts[each.effect])]
    jobs = jobs_of(uow, runnable, {id: draft.original for id, draft in drafts.items()})
    return [
        _view(uow, ticket, call)
        for ticket, job in zip(runnable, jobs, strict=True)
        if isinstance(call := call_of(job), FunctionCall)
    ]


def _may_start(worker: Principal, ticket: Ticket, draft: Draft) -> bool:
    effect = draft.effect
    if effect.erased or not worker.covers(effect.type, effect.resource):
        return False
    if ticket.operation is not Operation.SEND:
        return True
    return effect.state is State.DISPATCHED and attempts.is_leased(draft, ticket.attempt)


def _view(uow: UnitOfWork, ticket: Ticket, call: FunctionCall) -> work.Ticket:
    return work.Ticket(
        ticket=ticket.id,
        kind=work.TicketKind.SEND if ticket.operation is Operation.SEND else work.TicketKind.READ,
        function=call.function,
        arguments=call.arguments,
        ref=call.ref,
        effect_id=ticket.effect,
        tenant=ticket.tenant,
        account=ticket.account,
        attempt=ticket.attempt,
        seconds_left=ticket.seconds_left(uow.now),
    )
