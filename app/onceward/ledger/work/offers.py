"""An offer is a call that a dispatcher would make at once, and that must wait for a worker.

One is the attempt that follows a precondition that holds, and the other is the read that an
operator asks for. The next claim takes it ahead of the queues. It has been counted against the
provider's rate and breaker already, or is exempt from them. If nobody claims it within the
provider's `timeout`, it lapses, and has used no attempt.
"""

from datetime import timedelta

from onceward.domain.delivery.schedule import Operation
from onceward.domain.delivery.tickets import Ticket
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.claim import Demand
from onceward.ledger.delivery.jobs import Job
from onceward.ledger.delivery.record import open_drafts
from onceward.ledger.delivery.sending import Sender
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.work.calls import ticket_for
from onceward.store.queries import effects
from onceward.store.queries.delivery import tickets


def offer_attempt(uow: UnitOfWork, draft: Draft, inspection: Ticket) -> None:
    """The effect stays out of its queue meanwhile, or its precondition would be read again."""
    draft.postponed_until = until = draft.now + inspection.lease
    offer = Ticket(
        id=f"tkt_{uow.new_salt()}",
        provider=inspection.provider,
        effect=inspection.effect,
        tenant=inspection.tenant,
        version=draft.recorded.version,
        attempt=len(draft.recorded.attempts),
        operation=Operation.SEND,
        at=draft.now,
        lease=inspection.lease,
        lease_until=until,
        ends_by=until,
    )
    _add(uow, offer)


def offer_read(uow: UnitOfWork, job: Job) -> None:
    _add(uow, ticket_for(uow, job))


def take_offers(uow: UnitOfWork, demand: Demand, only: str | None) -> list[Job]:
    """Only a holder of the provider's lock may call this."""
    offers = [
        each
        for each in tickets.offers(uow.tx, demand.provider)
        if only in (None, each.effect) and demand.worker.acts_for(each.tenant)
    ]
    covered = {
        effect.id
        for effect, _ in effects.by_id(uow.tx, {each.effect for each in offers})
        if demand.worker.covers(effect.type, effect.resource)
    }
    if not (offers := [each for each in offers if each.effect in covered][: demand.most]):
        return []
    tickets.forget(uow.tx, [each.id for each in offers])
    drafts = open_drafts(uow, {each.effect for each in offers})
    uow.tx.suspects.extend(drafts)
    # A precondition says nothing of an effect that has changed since it was read.
    cleared = {
        each.effect: drafts[each.effect]
        for each in offers
        if each.operation is Operation.SEND and each.version == drafts[each.effect].effect.version
    }
    sender = Sender.load(uow, list(cleared.values()), demand.worker.name)
    jobs = [sender.job_for(draft, inspected=True) for draft in cleared.values()]
    jobs += [
        _read_job(uow, drafts[each.effect], each)
        for each in offers
        if each.operation is not Operation.SEND
    ]
    save(uow, [draft for id, draft in drafts.items() if id in cleared or draft.changes])
    return list(filter(None, jobs))


def _read_job(uow: UnitOfWork, draft: Draft, offer: Ticket) -> Job | None:
    effect = draft.recorded
    operation, provider = steps.way_to_reconcile(effect, draft.settings), uow.provider_of(effect)
    if effect.erased or not (operation and provider):
        return None
    context = uow.context(effect, dependencies_of(uow, effect))
    effect_type, lease = uow.type_of(effect), uow.lease_for(provider)
    return Job(operation, provider, effect_type, context, lease, offer.by, reason=offer.reason)


def _add(uow: UnitOfWork, offer: Ticket) -> None:
    tickets.add(uow.tx, [offer])
    uow.wakeups.tickets_in = timedelta(0)
