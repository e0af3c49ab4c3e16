"""Admission: from a list of proposals to an effect, a replay or a refusal for each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from onceward.contract.problems import OncewardError, OverBudget, OverQuota, PolicyDenied, TooLarge
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.admission import dependencies, proposals, refusals
from onceward.domain.effect import identity
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.tenants import streams
from onceward.ledger.admission import intake, twin_search
from onceward.ledger.admission.checks import AdmissionChecks
from onceward.ledger.admission.first_attempts import begin_first_attempts
from onceward.ledger.admission.intake import KnownEffects, Submission
from onceward.ledger.core import journal
from onceward.ledger.core.save import save
from onceward.ledger.core.time_budget import TimeBudget
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import or_refusal, unless_refused
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.ledger.loaders.quotas import Quotas
from onceward.store.engine.database import LostRace
from onceward.store.queries import effects


class Admitted(NamedTuple):
    effect: Effect
    """As it was admitted, even if the draft goes on to its first attempt."""
    draft: Draft | None = None
    """What there is to store. A replay has nothing."""
    is_twin: bool = False
    """It is a replay by its content, and not by a key."""

    @property
    def is_new(self) -> bool:
        return self.draft is not None


Result = Admitted | OncewardError

SECONDS_FOR_ALL = 2
"""It is well below the time after which PostgreSQL takes a silent node to be frozen."""


def admit(uow: UnitOfWork, submissions: Sequence[Submission]) -> list[Result]:
    """Decides all of them, for a caller that cannot leave some for another transaction."""
    results = admit_some(uow, submissions, replace(uow.time_budget, seconds=SECONDS_FOR_ALL))
    if len(results) < len(submissions):
        raise TooLarge(
            f"Deciding these {len(submissions)} proposals together takes more than "
            f"{SECONDS_FOR_ALL} seconds. Nothing was stored. Commit fewer at a time."
        )
    return results


def admit_some(
    uow: UnitOfWork,
    submissions: Sequence[Submission],
    time: TimeBudget,
    slots: CallSlots | None = None,
) -> list[Result]:
    """Decides the first proposal, and as many more as there is time for.

    It goes in order, and each proposal sees those before it. Nothing is stored until `store`.
    With a dispatcher's `slots`, effects that can go at once have their first attempts begun.
    """
    uow.tenants.load(each.proposal.tenant for each in submissions)

    # 1. Lock the effects that the proposals name. Rows come before the locks below.
    known = _lock_named_effects(uow, submissions)

    # 2. Lock and read the proposals' twins, from which a missing key is derived.
    submissions, twins = twin_search.identify(uow, time.some_of(submissions), known)
    refs = [_own_ref(uow, each) for each in submissions]

    # 3. Make a draft of each proposal, which says what else has to be locked.
    drafts = _draft_each(uow, time.some_of(zip(submissions, refs, strict=True)), known)

    # 4. Lock the resources and budgets, and read what competes for them.
    valid = [each.effect for each in drafts if isinstance(each, Draft)]
    checks = AdmissionChecks.lock_and_load(uow, valid, twins)
    quotas = Quotas(uow, valid)

    # 5. Read the keys under those locks, so that the loser of a race for one is a replay.
    _read_keys(uow, submissions, refs, known)

    # 6. Decide.
    results = [
        or_refusal(_decide, uow, submission, draft, known, checks, quotas)
        for submission, draft in time.some_of(zip(submissions, drafts, strict=False))
    ]
    if slots:
        begin_first_attempts(uow, _new_drafts(results), checks, slots)
    return results


def store(uow: UnitOfWork, results: Sequence[Result]) -> None:
    save(uow, _new_drafts(results))


def record_refusals(
    uow: UnitOfWork, submissions: Sequence[Submission], results: Sequence[Result]
) -> None:
    notes = [
        _refusal_note(uow, submission, result)
        for submission, result in zip(submissions, results, strict=True)
        if isinstance(result, OncewardError) and not isinstance(result, OverQuota)
    ]
    journal.write(uow, *notes)


def _new_drafts(results: Sequence[Result]) -> list[Draft]:
    return [each.draft for each in results if isinstance(each, Admitted) and each.draft]


def _own_ref(uow: UnitOfWork, submission: Submission) -> str:
    # Whichever operator asks for a compensation again after a restore must get the same ref.
    owner = SERVICE if submission.compensates else submission.principal.name
    return identity.first_ref(uow.namespace, owner, submission.proposal.tenant, submission.key)


def _lock_named_effects(uow: UnitOfWork, submissions: Sequence[Submission]) -> KnownEffects:
    """A dependency is locked so that it cannot close without seeing its new dependant."""
    ids, known = set[str](), KnownEffects()
    for submission in submissions:
        proposal = submission.proposal
        ids.update((proposal.after or {}).values(), filter(None, [proposal.repeat_of]))
    # One statement locks them all, so that they are locked in the order of their ids.
    ids.update(each.effect.id for each in effects.by_first_ref(uow.tx, _named(uow, submissions)))
    known.add_all(effects.by_id(uow.tx, ids, lock=True))
    return known


def _read_keys(
    uow: UnitOfWork, submissions: Sequence[Submission], refs: Sequence[str], known: KnownEffects
) -> None:
    """It is too late to lock a dependency that another node has admitted since the first step."""
    found = effects.by_first_ref(uow.tx, set(refs))
    unlocked = {identity.first_ref_of(each.ref) for each, _ in found if not known.by_id(each.id)}
    if unlocked and unlocked & _named(uow, submissions):
        raise LostRace
    known.add_all(found)


def _named(uow: UnitOfWork, submissions: Sequence[Submission]) -> set[str]:
    """The refs of the dependencies, each of which is named by its id or its key."""
    return {
        identity.first_ref(uow.namespace, each.principal.name, each.proposal.tenant, key)
        for each in submissions
        for key in (each.proposal.after or {}).values()
    }


def _draft_each(
    uow: UnitOfWork, with_refs: Iterable[tuple[Submission, str]], known: KnownEffects
) -> list[Draft | OncewardError]:
    """A refusal is kept for later, since it does not count if the proposal is a replay."""
    with_earlier_drafts, drafts = known.copy(), []
    for submission, ref in with_refs:
        drafts.append(
            draft := or_refusal(intake.draft_of, uow, submission, ref, with_earlier_drafts)
        )
        if isinstance(draft, Draft) and not with_earlier_drafts.by_key(submission):
            with_earlier_drafts.add(draft.effect)
    return drafts


def _decide(
    uow: UnitOfWork,
    submission: Submission,
    drafted: Draft | OncewardError,
    known: KnownEffects,
    checks: AdmissionChecks,
    quotas: Quotas,
) -> Admitted:
    if twin := twin_search.replayed_twin(uow, submission, checks.twins):
        return Admitted(twin, is_twin=True)
    if first := known.by_key(submission):
        intake.require_replay(uow, submission, first, known)
        return Admitted(first)
    draft = unless_refused(drafted)
    quotas.require_room(draft.effect)  # This is first, since a dependency may have found no room.
    if after := known.dependencies(submission):
        # A dependency in this batch may have been a replay.
        intake.attach(uow, draft, after, submission.prepared)
    checks.admit(draft, after, is_confined=bool(submission.principal.confined_to))
    proposals.record_admission(draft)
    dependencies.follow(draft, after)
    if not draft.effect.state.closed:
        checks.add(draft)
    quotas.add(draft.effect)
    known.add(draft.recorded)
    return Admitted(draft.recorded, draft)


def _refusal_note(uow: UnitOfWork, submission: Submission, error: OncewardError) -> journal.Note:
    name, proposal, problem = submission.principal.name, submission.proposal, error.problem
    kept, keeps = None, uow.catalog.config.keep_refused_params and not submission.compensates
    if keeps and isinstance(error, PolicyDenied | OverBudget):
        effect_type = uow.catalog.types[proposal.type]
        params = submission.params_under(effect_type)
        kept = refusals.kept_of(proposal, params, effect_type.settings.sensitive)
    data = EventData(
        type=proposal.type,
        key=proposal.key,
        subject=proposal.subject,
        code=problem.code,
        rule=problem.rule,
        budget=problem.budget_name,
        reason=problem.detail[:1000],
        effect=problem.effect_id,
        proposal=kept,
    )
    stream = journal.REFUSALS + name
    if tenant := uow.tenants.get(proposal.tenant):
        stream = streams.of_refusals(tenant.name)
        data = EventData(type=data.type, code=data.code) if tenant.erased else data
    return journal.Note(stream, EventKind.PROPOSAL_REFUSED, name, data)
