"""Records the answers that calls have brought back."""

from collections.abc import Collection, Mapping, Sequence

import structlog

from onceward.domain.delivery import attempts, evidence, waiting
from onceward.domain.delivery.calls import Finding, Inspection, Observation
from onceward.domain.effect.draft import Draft
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.delivery.isolation import isolating
from onceward.ledger.delivery.jobs import Job, Report
from onceward.ledger.delivery.judging import judge_new_facts
from onceward.ledger.delivery.sending import Sender
from onceward.ledger.loaders.limiters import update_limiters
from onceward.ledger.loaders.pacers import update_pacers
from onceward.store.queries import effects

log = structlog.get_logger()


@writes
def record(uow: UnitOfWork, reports: Sequence[Report]) -> list[Job | None]:
    """Gives, for each report, the attempt that follows from it, if any.

    Rules are judged only after every answer is applied, which is too late to leave some out. So if
    judging is slow this raises `OutOfTime`, and the batch is split.
    """
    # 1. Lock the effects. They may have changed while their calls were under way.
    drafts = open_drafts(uow, {report.job.context.effect.id for report in reports})

    # 2. Apply each answer to its effect, and to its account's limiter.
    cleared = apply_reports(uow, drafts, reports)

    # 3. Where a precondition holds, begin the attempt now, before the provider's state moves on.
    sender = Sender.load(uow, list(cleared.values()))
    jobs = {
        position: sender.job_for(cleared[position], inspected=True)
        for position in uow.time_budget.all_of(list(cleared))
    }
    save(uow, drafts.values())
    return [jobs.get(position) for position in range(len(reports))]


def open_drafts(uow: UnitOfWork, ids: Collection[str]) -> dict[str, Draft]:
    stored = effects.by_id(uow.tx, ids, lock=True)
    uow.tenants.load(each.effect.tenant for each in stored)
    return {each.effect.id: uow.open(each) for each in stored}


def apply_reports(
    uow: UnitOfWork, drafts: Mapping[str, Draft], reports: Sequence[Report]
) -> dict[int, Draft]:
    """Gives the effects that are cleared for an attempt, by the position of their report."""
    cleared: dict[int, Draft] = {}
    for position, report in enumerate(reports):
        if (draft := drafts.get(report.job.context.effect.id)) and not draft.effect.erased:
            with isolating(draft):
                if apply_report(uow, draft, report):
                    cleared[position] = draft
    update_pacers(uow, reports)
    update_limiters(uow, reports)
    judged = judge_new_facts(uow, drafts.values(), cleared.values())
    return {at: draft for at, draft in cleared.items() if draft.effect.id not in judged}


def apply_report(uow: UnitOfWork, draft: Draft, report: Report) -> bool:
    """Applies one answer, and says whether it clears the way for an attempt."""
    job, at_claim = report.job, report.job.context.effect
    match report.answer:
        case Observation() if not attempts.still_records_attempt(draft.effect, at_claim):
            log.error("answer to an attempt that the database has lost", effect=at_claim.id)
        case Observation() as seen:
            attempts.observe(draft, len(at_claim.attempts), seen, job.by)
        case Finding() as finding:
            inquiry = evidence.Inquiry(at_claim.ref, job.context.now, job.by, at_claim, job.reason)
            evidence.weigh(draft, finding, inquiry)
            if uow.is_paused(draft.effect):
                waiting.space_out_paused_lookups(draft)
            waiting.wait_as_asked(draft, finding)
        case Inspection() as inspection:
            holds = waiting.take_inspection(draft, inspection, at_claim.digest)
            waiting.wait_as_asked(draft, inspection)
            return holds and job.precedes_send and draft.now <= job.context.now + job.lease
    return False
