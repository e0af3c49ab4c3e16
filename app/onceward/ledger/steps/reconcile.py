"""An operator has the lookup or the evidence check run now."""

from onceward.contract.requests import StepRequest
from onceward.contract.views import Effect
from onceward.contract.vocabulary import Role, Shows, Step
from onceward.domain.authority.principals import Credential
from onceward.domain.delivery import evidence
from onceward.domain.delivery.calls import Finding
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.domain.views.effect_view import with_no_news
from onceward.executors.provider_client import ProviderClient
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.delivery.jobs import Job, Report, perform
from onceward.ledger.delivery.record import apply_report
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps.step import act, require_version
from onceward.ledger.work.reconcile import reconcile_by_worker


async def reconcile(
    ledger: Ledger,
    provider_client: ProviderClient,
    credential: Credential,
    effect_id: str,
    request: StepRequest,
    reason: str | None = None,
) -> Effect:
    job = await ledger.call(inquire, credential, effect_id, request, reason)
    if job.provider.pulls_work:
        return await reconcile_by_worker(ledger, credential, job)
    return await ledger.call(conclude, credential, await perform(provider_client, job))


@reads
def inquire(
    uow: UnitOfWork,
    credential: Credential,
    effect_id: str,
    request: StepRequest,
    reason: str | None = None,
) -> Job:
    operator = uow.caller(credential, Role.OPERATOR)
    draft = uow.open(uow.find(operator, effect_id))
    effect = draft.effect
    require_version(draft.original, request)
    steps.require(draft, Step.RECONCILE)
    operation, provider = steps.way_to_reconcile(effect, draft.settings), uow.provider_of(effect)
    if not (operation and provider):
        raise steps.wrong_state(effect, "Its provider is gone, or is now another account.")
    context = uow.context(effect, dependencies_of(uow, effect))
    lease = uow.lease_for(provider)
    effect_type = uow.type_of(effect)
    return Job(operation, provider, effect_type, context, lease, by=operator.name, reason=reason)


@writes
def conclude(uow: UnitOfWork, credential: Credential, report: Report) -> Effect:
    operator = uow.caller(credential, Role.OPERATOR)

    def weigh(draft: Draft) -> None:
        steps.require(draft, Step.RECONCILE)
        apply_report(uow, draft, report)

    effect = act(uow, operator, report.job.context.effect.id, StepRequest(), weigh)
    if isinstance(report.answer, Finding) and report.answer.shows is Shows.CANNOT_TELL:
        return with_no_news(effect, evidence.of_finding(report.answer, uow.now, operator.name))
    return effect
