"""Reconciles a group's members a few at a time, with no transaction open during a call.

A call is only a read, so after a crash it is simply made again. Its finding and the member's result
are stored together, once.
"""

import asyncio
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from onceward.contract import views
from onceward.contract.operating.group_steps import Action, Item
from onceward.contract.problems import OncewardError
from onceward.contract.requests import StepRequest
from onceward.domain.groups import results
from onceward.domain.groups.model import Group, Member
from onceward.executors.provider_client import ProviderClient
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.delivery.jobs import Job, Report, perform
from onceward.ledger.groups import turns
from onceward.ledger.steps.reconcile import conclude, inquire
from onceward.ledger.work.reconcile import reconcile_by_worker
from onceward.store.queries import group_steps
from onceward.store.queries.history import events

CALLS_AT_ONCE = 8
_TIME_TO_RECORD = timedelta(seconds=5)

log = structlog.get_logger()


class Inquiry(NamedTuple):
    group: Group
    member: Member
    job: Job


async def reconcile_next(ledger: Ledger, provider_client: ProviderClient, id: str) -> bool:
    """Says whether the group may have more to do now."""

    async def ask(inquiry: Inquiry) -> None:
        group, _, job = inquiry
        answer: Report | views.Effect
        if job.provider.pulls_work:
            answer = await reconcile_by_worker(ledger, group.credential, job)
        else:
            answer = await perform(provider_client, job)
        await ledger.call_unthrottled(record, inquiry, answer)

    inquiries = await ledger.call_unthrottled(claim, id)
    if not inquiries:
        return inquiries is not None
    outcomes = await asyncio.gather(*map(ask, inquiries), return_exceptions=True)
    for inquiry, error in zip(inquiries, outcomes, strict=True):
        if error and not isinstance(error, OncewardError):
            log.error("group step failed on an effect", group_step=id, exc_info=error)
            await ledger.call_unthrottled(record, inquiry, None)
    await ledger.call_unthrottled(release, id, inquiries[0].group.leased_until)
    # A member that met an outage or a hold is still untried, and can wait for the next poll.
    return not any(outcomes)


@writes
def claim(uow: UnitOfWork, id: str) -> list[Inquiry] | None:
    """Leases the group, so that other nodes leave its providers alone meanwhile."""
    group = turns.ready(uow, id)
    if not group or (group.leased_until and uow.now < group.leased_until):
        return None
    inquiries = []
    for member in group_steps.untried(uow.tx, id, CALLS_AT_ONCE):
        prepared = turns.if_barred(uow, group, member) or _prepare(uow, group, member)
        if isinstance(prepared, Item):
            turns.finish(uow, group, member, prepared)
        else:
            inquiries.append(Inquiry(group, member, prepared))
    if inquiries:
        group.leased_until = uow.now + max(each.job.lease for each in inquiries) + _TIME_TO_RECORD
        group_steps.put(uow.tx, group)
    return inquiries


@writes
def record(uow: UnitOfWork, inquiry: Inquiry, answer: Report | views.Effect | None) -> None:
    """`answer` is the effect itself if a worker has reported on it, or None after a fault."""
    id, member = inquiry.group.id, inquiry.member
    group = turns.ready(uow, id)
    if not group or not group_steps.is_untried(uow.tx, id, member.number):
        return
    item = results.of_fault(member.seen.id)
    try:
        if isinstance(answer, Report):
            answer = conclude.work(uow, group.credential, answer)
        if answer:
            item = results.of_step(Action.RECONCILE, inquiry.job.context.effect, answer)
    except OncewardError as refusal:
        item = turns.after_refusal(uow, group, member.seen, refusal)
    turns.finish(uow, group, member, item)


@writes
def release(uow: UnitOfWork, id: str, leased_until: datetime | None) -> None:
    group = group_steps.get(uow.tx, id)
    if group and group.leased_until == leased_until:
        group.leased_until = None
        group_steps.put(uow.tx, group)


def _prepare(uow: UnitOfWork, group: Group, member: Member) -> Job | Item:
    seen, reason = member.seen, group.instruction_for(member).reason
    try:
        effect = uow.find(uow.caller(group.credential), seen.id).effect
        entries = events.of_stream(uow.tx, seen.id) if effect.version != seen.version else []
        since = [entry.view() for entry in entries[seen.version :]]
        done = results.if_reconciled(group.by, effect, since)
        return done or inquire.work(uow, group.credential, seen.id, StepRequest(), reason)
    except OncewardError as refusal:
        return turns.after_refusal(uow, group, seen, refusal)
