"""What a worker does with the tickets that it holds: it extends their leases, and reports.

Both take batches. A ticket is its principal's, so a new token can use what an old one claimed.
It exists only while that principal acts for its tenant.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import structlog

from onceward.contract.problems import NotFound, OncewardError, ReportConflict
from onceward.contract.vocabulary import Role
from onceward.contract.work import Lease
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.delivery import attempts
from onceward.domain.delivery.schedule import Operation
from onceward.domain.delivery.tickets import Ticket
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE
from onceward.executors.worker.answer import FunctionAnswer
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import or_refusal, writes
from onceward.ledger.delivery.availability import note_worker
from onceward.ledger.delivery.jobs import Report
from onceward.ledger.delivery.record import apply_reports, open_drafts
from onceward.ledger.work.calls import jobs_of, report_of
from onceward.ledger.work.offers import offer_attempt
from onceward.store.queries.delivery import tickets

log = structlog.get_logger()


class Presented(NamedTuple):
    credential: Credential
    ticket_id: str


class _Held(NamedTuple):
    worker: Principal
    ticket: Ticket


@writes
def extend(uow: UnitOfWork, asked: Sequence[Presented]) -> list[Lease | OncewardError]:
    held = _lock(uow, asked)
    found = {each.ticket.id: each.ticket for each in held if isinstance(each, _Held)}
    drafts = open_drafts(uow, {ticket.effect for ticket in found.values()})
    leases = [
        or_refusal(_extend, each, drafts[each.ticket.effect]) if isinstance(each, _Held) else each
        for each in held
    ]
    tickets.update(uow.tx, found.values())
    save(uow, [draft for draft in drafts.values() if draft.changes or draft.postponed_until])
    for provider in sorted({ticket.provider for ticket in found.values()}):
        note_worker(uow, provider)
    return leases


@writes
def report(
    uow: UnitOfWork, given: Sequence[tuple[Presented, FunctionAnswer]]
) -> list[Report | OncewardError | None]:
    """Gives what was recorded for each report, or None for a repeat.

    Scopes and leases are not looked at, since what a function did is evidence in any case.
    """
    # 1. Keep the first report of each ticket.
    results: list[Report | OncewardError | None] = []
    fresh: dict[int, Ticket] = {}
    held = _lock(uow, [presented for presented, _ in given])
    for position, (each, (_, answer)) in enumerate(zip(held, given, strict=True)):
        is_new = or_refusal(_take, uow, each.ticket, answer) if isinstance(each, _Held) else each
        results.append(is_new if isinstance(is_new, OncewardError) else None)
        if is_new is True and isinstance(each, _Held):
            fresh[position] = each.ticket
    tickets.update(uow.tx, fresh.values())

    # 2. Record the answers, as a dispatcher does.
    reported = list(fresh.values())
    drafts = open_drafts(uow, {ticket.effect for ticket in reported})
    jobs = jobs_of(uow, reported, {id: draft.original for id, draft in drafts.items()})
    reports = []
    for (position, ticket), job in zip(fresh.items(), jobs, strict=True):
        reports.append(report_of(job, given[position][1], uow.now - ticket.at))
        results[position] = reports[-1]
    for at, draft in apply_reports(uow, drafts, reports).items():
        offer_attempt(uow, draft, reported[at])
    save(uow, drafts.values())
    if reports:
        uow.wakeups.tickets_in = timedelta(0)  # Slots are free, and a breaker may have closed.
    return results


def _lock(uow: UnitOfWork, presented: Sequence[Presented]) -> list[_Held | OncewardError]:
    ids = {each.ticket_id for each in presented}
    found = {ticket.id: ticket for ticket in tickets.by_id(uow.tx, ids, lock=True)}

    def held_by(credential: Credential, ticket_id: str) -> _Held:
        worker, ticket = uow.caller(credential, Role.WORKER), found.get(ticket_id)
        if not (ticket and ticket.worker == worker.name and worker.acts_for(ticket.tenant)):
            raise NotFound("You hold no such ticket.")
        return _Held(worker, ticket)

    return [or_refusal(held_by, *each) for each in presented]


def _extend(held: _Held, draft: Draft) -> Lease:
    worker, ticket, effect = *held, draft.effect
    is_attempt = ticket.operation is Operation.SEND
    if ticket.reported:
        raise ticket.lease_lost("The ticket has been reported.")
    if not ticket.is_open(draft.now):
        raise ticket.lease_lost("The lease has run out.")
    if not worker.covers(effect.type, effect.resource):
        raise ticket.lease_lost(f"No scope of {worker.name} covers this effect any longer.")
    if is_attempt and not attempts.is_leased(draft, ticket.attempt):
        raise ticket.lease_lost("The attempt has been put in doubt.")
    if (until := ticket.renewed_until(draft.now)) > ticket.lease_until:
        ticket.lease_until = until
        if is_attempt:
            attempts.extend_lease(draft, until, worker.name)
        elif ticket.by == SERVICE and ticket.version == effect.version:
            draft.postponed_until = until  # The same read is not given to a second worker.
    return Lease(seconds_left=ticket.seconds_left(draft.now))


def _take(uow: UnitOfWork, ticket: Ticket, answer: FunctionAnswer) -> bool:
    try:
        return ticket.take_report(answer.kind, answer.returned, uow.now)
    except ReportConflict:
        said = {"first": ticket.reported, "second": answer.kind}
        log.warning("worker contradicts its report", effect=ticket.effect, **said)
        raise
