"""Turns jobs into tickets and back, and reads a report as the provider client reads any answer."""

from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, TypeVar, cast

from onceward.catalog.calls.call import Answer
from onceward.catalog.spec.providers import Provider
from onceward.domain.delivery.schedule import Operation
from onceward.domain.delivery.tickets import Ticket
from onceward.domain.effect import history
from onceward.domain.effect.model import Effect
from onceward.executors.base import CallScope, Transport
from onceward.executors.faults import NotSent
from onceward.executors.provider_client import ProviderClient
from onceward.executors.worker.answer import FunctionAnswer
from onceward.executors.worker.request import FunctionCall
from onceward.executors.worker.spec import WorkerProvider
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.jobs import Job, Report, perform
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.store.queries.history import events

T = TypeVar("T")

_ANY_WORKERS = WorkerProvider(kind="worker")
"""A ticket's provider may have changed or gone, which must not alter what a report says."""


def ticket_for(uow: UnitOfWork, job: Job) -> Ticket:
    """A new ticket, which is an offer until it is given a worker."""
    effect, at = job.context.effect, job.context.now
    if job.operation is Operation.SEND:
        at = effect.attempts[-1].at
    return Ticket(
        id=f"tkt_{uow.new_salt()}",
        provider=effect.provider,
        effect=effect.id,
        tenant=effect.tenant,
        account=job.provider.account,
        version=effect.version,
        attempt=len(effect.attempts),
        operation=job.operation,
        precedes_send=job.precedes_send,
        by=job.by,
        reason=job.reason,
        at=at,
        lease=job.lease,
        lease_until=at + job.lease,
        ends_by=at + uow.span_for(job.provider),
    )


def jobs_of(uow: UnitOfWork, tickets: Sequence[Ticket], effects: Mapping[str, Effect]) -> list[Job]:
    """Each ticket's job as it was claimed. `effects` has their effects as they are stored now."""
    at_claim = [_as_of(uow, effects[each.effect], each.version) for each in tickets]
    dependencies = Dependencies.load(uow, at_claim)
    uow.tenants.load(ticket.tenant for ticket in tickets)
    return [
        Job(
            ticket.operation,
            _ANY_WORKERS,
            uow.type_of(effect),
            replace(uow.context(effect, dependencies.of(effect)), now=ticket.at),
            lease=ticket.lease_until - ticket.at,
            by=ticket.by,
            reason=ticket.reason,
            precedes_send=ticket.precedes_send,
        )
        for ticket, effect in zip(tickets, at_claim, strict=True)
    ]


def call_of(job: Job) -> FunctionCall | Report:
    """The job's call. A read that cannot be rendered gives the report that says so."""
    if job.operation is Operation.SEND:
        return FunctionCall.model_validate(job.context.effect.call)
    exchange = _Exchange(None)
    report = _run(job, exchange)
    return exchange.asked or report


def report_of(job: Job, answer: FunctionAnswer, elapsed: timedelta) -> Report:
    said = _run(job, _Exchange(answer)).answer
    timing = {"elapsed_ms": max(elapsed // timedelta(milliseconds=1), 0)}
    receipt = said.receipt and said.receipt.model_copy(update=timing)
    return Report(job, replace(said, receipt=receipt))


class _Exchange(Transport[Provider, FunctionCall]):
    """Stands in for a worker. It notes the call, and gives the answer if there is one yet."""

    def __init__(self, answer: FunctionAnswer | None) -> None:
        self.asked: FunctionCall | None = None
        self._answer = answer

    async def call(self, call: FunctionCall, scope: CallScope[Provider], deadline: float) -> Answer:
        self.asked = call
        if self._answer is None:
            raise NotSent("no worker has answered")
        return self._answer

    async def aclose(self) -> None:
        """It holds nothing."""


def _run(job: Job, exchange: _Exchange) -> Report:
    provider_client = ProviderClient.through(_ANY_WORKERS.kind, exchange)
    if job.operation is not Operation.SEND:
        return _finished(perform(provider_client, job))
    # `perform` would say that a send with little time was never started. This one is over.
    sending = provider_client.send(job.provider, job.effect_type, job.context, seconds=0)
    return Report(job, _finished(sending))


def _finished(coroutine: Coroutine[Any, Any, T]) -> T:
    """Nothing waits behind an `_Exchange`, so the calls can be made inside the transaction."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    raise AssertionError("the provider client waited for something other than its transport")


def _as_of(uow: UnitOfWork, effect: Effect, version: int) -> Effect:
    if effect.version == version:
        return effect
    return history.rebuild(events.of_stream(uow.tx, effect.id)[:version])
