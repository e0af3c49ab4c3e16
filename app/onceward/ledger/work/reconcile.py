"""An operator's reconcile, where only a worker can read the provider."""

import asyncio
from datetime import timedelta

from onceward.contract.values import Evidence
from onceward.contract.views import Effect
from onceward.contract.vocabulary import EventKind, Role, Shows, Source
from onceward.domain.authority.principals import Credential
from onceward.domain.delivery.schedule import Operation
from onceward.domain.views.effect_view import with_no_news
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.delivery.jobs import Job
from onceward.ledger.steps.step import require_whole_history
from onceward.ledger.work.offers import offer_read
from onceward.store.queries.history import events

LONGEST_WAIT = timedelta(seconds=10)
POLL_SECONDS = 0.1


async def reconcile_by_worker(ledger: Ledger, credential: Credential, job: Job) -> Effect:
    """Waits a while for the report. One that comes later is recorded all the same."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + min(job.lease, LONGEST_WAIT).total_seconds()
    version = await ledger.call(ask_workers, credential, job)
    while loop.time() < deadline and not ledger.wakeup_bus.closing:
        if await ledger.call(_finding, job, version):
            break
        await asyncio.sleep(POLL_SECONDS)
    return await ledger.call(_outcome, credential, job, version)


@writes
def ask_workers(uow: UnitOfWork, credential: Credential, job: Job) -> int:
    """Gives the effect's version, after which the finding will be in its history."""
    operator = uow.caller(credential, Role.OPERATOR)
    require_whole_history(uow)
    offer_read(uow, job)
    return uow.find(operator, job.context.effect.id).effect.version


@reads
def _finding(uow: UnitOfWork, job: Job, version: int) -> Evidence | None:
    since = events.of_stream(uow.tx, job.context.effect.id)[version:]
    asked_for = (each for each in since if (each.kind, each.actor) == (EventKind.EVIDENCE, job.by))
    return next((each.view().data.evidence for each in asked_for), None)


@reads
def _outcome(uow: UnitOfWork, credential: Credential, job: Job, version: int) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)
    view = uow.view(uow.open(uow.find(operator, job.context.effect.id)).recorded, operator)
    found = _finding.work(uow, job, version) or Evidence(
        source=Source.LOOKUP if job.operation is Operation.LOOK_UP else Source.READ_BACK,
        shows=Shows.CANNOT_TELL,
        at=uow.now,
        message="No worker has answered yet. If one does, the history will have its answer.",
    )
    return with_no_news(view, found) if found.shows is Shows.CANNOT_TELL else view
