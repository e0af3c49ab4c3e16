"""An agent takes a run, and commits its state together with its proposals."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from onceward.catalog.prepared import Prepared
from onceward.contract import views
from onceward.contract.problems import FieldError, Invalid, NotFound, OncewardError
from onceward.contract.requests import Acquire, Commit
from onceward.contract.tasks import HEADERS, TaskContext
from onceward.contract.vocabulary import Role
from onceward.domain.admission import runs
from onceward.domain.admission.runs import Run
from onceward.domain.authority import authorization
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.effect.model import Effect
from onceward.domain.effect.states import UNSENT
from onceward.domain.tenants import acting
from onceward.ledger.admission.admit import Admitted, admit, record_refusals, store
from onceward.ledger.admission.intake import Submission
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.loaders.authority import authority_of
from onceward.ledger.steps.step import require_whole_history
from onceward.store.engine.dialect import Lock
from onceward.store.queries import configs, effects
from onceward.store.queries import runs as stored_runs


async def acquire(ledger: Ledger, credential: Credential, name: str, request: Acquire) -> views.Run:
    """A run may have thousands of effects, so they are read once its locks are released.

    The epoch is that of the takeover, so that a later one fences this instance all the same.
    """
    run = await ledger.call(take_over, credential, name, request)
    return await ledger.call(with_effects, credential, run)


@writes
def take_over(uow: UnitOfWork, credential: Credential, name: str, request: Acquire) -> Run:
    agent = uow.caller(credential, Role.AGENT)
    tenant = _tenant_of(agent)
    known = uow.tenants.get(tenant)
    if tenant and (not known or known.erased):
        raise acting.unknown(tenant)
    before = _locked(uow, agent, name) or Run(agent.name, name, tenant)
    run = runs.acquire(before, request.instance)
    if run is not before:
        stored_runs.put(uow.tx, run)
        _reject_on_takeover(uow, run)
    return run


@reads
def with_effects(uow: UnitOfWork, credential: Credential, run: Run) -> views.Run:
    agent = uow.caller(credential, Role.AGENT)
    return _view(uow, agent, run, stored_runs.effects_of(uow.tx, run))


@writes
def commit(
    uow: UnitOfWork,
    credential: Credential,
    name: str,
    request: Commit,
    traceparent: str | None = None,
    prepared: Sequence[Prepared] = (),
) -> views.Run:
    agent = uow.caller(credential, Role.AGENT)
    run = _existing(_locked(uow, agent, name))
    submissions = _submissions(agent, credential.context, run, request, traceparent)
    request = request.model_copy(update={"effects": [each.proposal for each in submissions]})
    if runs.is_replay(run, request):
        found = {each.effect.id: each.effect for each in effects.by_id(uow.tx, run.last_effects)}
        return _view(uow, agent, run, (found[id] for id in run.last_effects))
    for position, ahead in enumerate(prepared):
        submissions[position] = replace(submissions[position], prepared=ahead)
    results = admit(uow, submissions)
    for position, result in enumerate(results):
        if isinstance(result, OncewardError):
            record_refusals(uow, submissions, results)
            uow.commits_despite_refusal = True
            refusal = _with_fields_of_commit(_without_unstored_id(result, results), position)
            raise runs.refusal_at(refusal, position)
    store(uow, results)
    admitted = [result.effect for result in results if isinstance(result, Admitted)]
    run = runs.committed(run, request, tuple(effect.id for effect in admitted))
    stored_runs.put(uow.tx, run)
    return _view(uow, agent, run, admitted)


@reads
def get_run(uow: UnitOfWork, credential: Credential, name: str) -> views.Run:
    agent = uow.caller(credential, Role.AGENT)
    run = _existing(stored_runs.get(uow.tx, agent.name, name, _tenant_of(agent)))
    return _view(uow, agent, run, stored_runs.effects_of(uow.tx, run))


def _tenant_of(agent: Principal) -> str | None:
    if agent.tenants and not agent.only_tenant:
        fix = f"{agent.name} acts for tenants, and each has its own runs, so name one"
        raise Invalid.at(HEADERS["tenant"], fix)
    return acting.tenant_for(agent, None)


def _submissions(
    agent: Principal, context: TaskContext, run: Run, request: Commit, traceparent: str | None
) -> list[Submission]:
    """The run's tenant is the only one that the agent reaches here, so any other is refused."""
    found = []
    for position, proposal in enumerate(request.effects):
        try:
            within = context.applied_to(proposal)
            found.append(Submission.of_agent(agent, within, run=run, traceparent=traceparent))
        except OncewardError as error:
            raise runs.refusal_at(_with_fields_of_commit(error, position), position) from None
    return found


def _locked(uow: UnitOfWork, agent: Principal, name: str) -> Run | None:
    tenant = _tenant_of(agent)
    uow.tx.lock(Lock.RUN, ["/".join(filter(None, [tenant, agent.name, name]))])
    return stored_runs.get(uow.tx, agent.name, name, tenant)


def _existing(run: Run | None) -> Run:
    if not run:
        raise NotFound("You have no run of this name. Acquire it first.")
    return run


def _reject_on_takeover(uow: UnitOfWork, run: Run) -> None:
    """Rejects them now and not at dispatch, so that the new instance reads their true state."""
    types = [
        name
        for name in stored_runs.open_types(uow.tx, run)
        for version in configs.versions_of(uow.tx, name)
        if uow.type_version(version).settings.reject_on_takeover
    ]
    affected = [
        effect.id
        for effect in stored_runs.open_effects(uow.tx, run, types)
        if uow.type_of(effect).settings.reject_on_takeover
    ]
    if affected:
        require_whole_history(uow)
    drafts = [uow.open(stored) for stored in effects.by_id(uow.tx, affected, lock=True)]
    for draft in drafts:
        if draft.effect.state in UNSENT:
            authorization.reassess(draft, authority_of(uow, draft))
    save(uow, [draft for draft in drafts if draft.changes])


def _without_unstored_id(
    error: OncewardError, results: Sequence[Admitted | OncewardError]
) -> OncewardError:
    """The effect in a proposal's way may be of the same commit, and so will never exist."""
    problem = error.problem
    for position, rival in enumerate(results):
        if isinstance(rival, Admitted) and rival.is_new and rival.effect.id == problem.effect_id:
            update = {
                "effect_id": None,
                "detail": f"It does the same as effects.{position}, or has its key. Keep one.",
                "errors": tuple(
                    FieldError(field=each.field, message=f"differs from effects.{position}")
                    for each in problem.errors
                ),
            }
            return OncewardError.from_problem(problem.model_copy(update=update))
    return error


def _with_fields_of_commit(error: OncewardError, position: int) -> OncewardError:
    errors = tuple(
        FieldError(field=f"effects.{position}.{each.field}", message=each.message)
        for each in error.problem.errors
    )
    return OncewardError.from_problem(error.problem.model_copy(update={"errors": errors}))


def _view(uow: UnitOfWork, agent: Principal, run: Run, shown: Iterable[Effect]) -> views.Run:
    return views.Run(
        name=run.name,
        tenant=run.tenant,
        epoch=run.epoch,
        version=run.version,
        data=run.data,
        effects=uow.views(list(filter(agent.reaches_task_of, shown)), agent),
    )
