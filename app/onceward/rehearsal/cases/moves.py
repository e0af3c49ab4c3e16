"""What an agent, an approver and a provider do in a case. The ledger does the rest."""

from collections.abc import Collection
from datetime import timedelta

from onceward.catalog.samples.samples import Answer
from onceward.contract.budgets import NewBudgetRaise
from onceward.contract.problems import OncewardError
from onceward.contract.requests import Approve, Proposal, Reasoned
from onceward.contract.tenants import TenantChange
from onceward.contract.vocabulary import ObservationKind, Role, Shows, Source, State
from onceward.domain.authority.principals import EVERYTHING, Credential, Principal
from onceward.domain.delivery.calls import Finding, Inspection, Observation
from onceward.domain.delivery.schedule import Operation
from onceward.domain.effect.model import Effect
from onceward.ledger.admin import principals
from onceward.ledger.admin.raises import raise_budget
from onceward.ledger.admin.tenants import put_tenant
from onceward.ledger.admission.admit import admit, store
from onceward.ledger.admission.intake import Submission
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, reads, unless_refused, writes
from onceward.ledger.delivery.jobs import Job, Report
from onceward.ledger.delivery.record import open_drafts, record
from onceward.ledger.delivery.sending import Sender
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps.decide import approve, reject
from onceward.rehearsal.cases.spec import Case, Declared, Earlier, Ending, Raised, Step
from onceward.rehearsal.decision import Decision, Kind
from onceward.store.queries import effects

ACTOR = "cli:policy-test"
_APPROVER, _ADMIN = "policy-test:approver", "policy-test:admin"
_WHY = "The case says so."


@governs
def enrol_staff(uow: UnitOfWork) -> None:
    """Scopes are no part of a configuration, so everyone has them all."""
    for name, role in {_APPROVER: Role.APPROVER, _ADMIN: Role.ADMIN}.items():
        principals.put(uow, ACTOR, Principal(name, (role,), (EVERYTHING,)))


@governs
def enrol_agent(uow: UnitOfWork, step: Step) -> None:
    """No principal acts both for a tenant and for none, so each step sets what its own needs."""
    tenants = (step.tenant,) if step.tenant else ()
    principals.put(
        uow, ACTOR, Principal(step.principal, (Role.AGENT,), (EVERYTHING,), tenants=tenants)
    )


@governs
def add_tenant(uow: UnitOfWork, name: str, declared: Declared) -> None:
    admin = Credential(_ADMIN, None, uow.now + timedelta(days=1))
    put_tenant.work(uow, admin, name, TenantChange(vars=declared.vars))


@governs
def lift(uow: UnitOfWork, raised: Raised) -> None:
    until = uow.now + timedelta(days=1)
    request = NewBudgetRaise(**raised.model_dump(), until=until, reason=_WHY)
    raise_budget.work(uow, Credential(_ADMIN, None, until), request)


@writes
def decide(uow: UnitOfWork, case: Case) -> Decision:
    key = case.key or (None if case.task else "case")
    [result] = admit(uow, [_submission(uow, case, key)])
    if isinstance(result, OncewardError):
        return Decision.refusing(result.problem)
    if not result.is_new:
        return Decision(kind=Kind.DUPLICATE, message=f"It would replay {result.effect.key}.")
    store(uow, [result])
    if uow.type_of(result.effect).spec.precondition:
        _inspect(uow, result.effect, case, then_send=True)
    return Decision.on(_stored(uow, result.effect))


@writes
def enact(uow: UnitOfWork, earlier: Earlier) -> Effect:
    """Takes an earlier effect as far as it is said to have gone."""
    results = admit(uow, [_submission(uow, earlier, earlier.key)])
    effect = unless_refused(results[0]).effect
    store(uow, results)
    has_precondition = uow.type_of(effect).spec.precondition
    if has_precondition:
        _inspect(uow, effect, earlier, then_send=False)
    approver = Credential(_APPROVER, None, uow.now + effect.expires_in)
    if earlier.state is Ending.REJECTED:
        reject.work(uow, approver, effect.id, Reasoned(reason=_WHY))
    elif earlier.state is Ending.DONE:
        if _stored(uow, effect).state is State.PENDING:
            approve.work(uow, approver, effect.id, Approve(digest=effect.digest))
        if has_precondition:
            job = _inspect(uow, _stored(uow, effect), earlier, then_send=True)
        else:
            job = _begin(uow, effect)
        if job:
            _succeed(uow, job, earlier)
    return _stored(uow, effect)


@reads
def as_stored(uow: UnitOfWork, ids: Collection[str]) -> list[Effect]:
    return [each.effect for each in effects.by_id(uow.tx, ids)]


def _submission(uow: UnitOfWork, step: Step, key: str | None) -> Submission:
    given = step.model_dump(include={"type", "params", "subject", "task", "reason", "after"})
    return Submission(
        uow.principals[step.principal], Proposal(key=key, tenant=step.tenant, **given)
    )


def _inspect(uow: UnitOfWork, effect: Effect, step: Step, *, then_send: bool) -> Job | None:
    job = _job(uow, effect, Operation.INSPECT, then_send)
    # A precondition leaves out a fact that is null.
    facts = {name: value for name, value in (step.facts or {}).items() if value is not None}
    found = Inspection(holds=True, message=_WHY, facts=facts)
    if step.answer is not None:
        answer = Answer.model_validate({"json": step.answer}).given_to(job.effect_type)
        found = job.effect_type.inspect(job.context, answer)
    elif step.facts is None and uow.limits_on_facts(effect):
        found = Inspection(holds=None, message="A limit needs its facts. Give facts or answer.")
    return record.work(uow, [Report(job, found)])[0]


def _begin(uow: UnitOfWork, effect: Effect) -> Job | None:
    [draft] = open_drafts(uow, [effect.id]).values()
    job = Sender.load(uow, [draft]).job_for(draft, inspected=True)
    save(uow, [draft])
    return job


def _succeed(uow: UnitOfWork, send: Job, earlier: Earlier) -> None:
    accepted = Observation(kind=ObservationKind.ACCEPTED, message=_WHY, result=earlier.result)
    record.work(uow, [Report(send, accepted)])
    read = _job(uow, _stored(uow, send.context.effect), Operation.READ_BACK)
    verified = Finding(source=Source.READ_BACK, shows=Shows.VERIFIED, message=_WHY)
    record.work(uow, [Report(read, verified)])


def _job(uow: UnitOfWork, effect: Effect, operation: Operation, precedes_send: bool = False) -> Job:
    provider = uow.catalog.provider_for(effect.provider, uow.tenants.get(effect.tenant))
    context, lease = uow.context(effect, dependencies_of(uow, effect)), uow.lease_for(provider)
    return Job(
        operation, provider, uow.type_of(effect), context, lease, precedes_send=precedes_send
    )


def _stored(uow: UnitOfWork, effect: Effect) -> Effect:
    return effects.by_id(uow.tx, [effect.id])[0].effect
