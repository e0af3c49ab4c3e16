"""Turns a proposal into a draft, or matches it with the effect that its key already names."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from onceward.catalog.catalog import Catalog
from onceward.catalog.effect_type import EffectType
from onceward.catalog.faults import respell
from onceward.catalog.prepared import Prepared
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, OutOfScope
from onceward.contract.requests import Proposal
from onceward.contract.tasks import missing_key, missing_task
from onceward.domain.admission import dependencies, duplicates, proposals, replays, twins
from onceward.domain.admission.dependencies import After
from onceward.domain.admission.runs import Run
from onceward.domain.authority.principals import Principal
from onceward.domain.effect import identity, steps
from onceward.domain.effect.context import Context, Description, Unevaluable
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.limits import budgets
from onceward.domain.tenants import acting
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries.effects import Stored


@dataclass(frozen=True, slots=True)
class Submission:
    principal: Principal
    proposal: Proposal
    run: Run | None = None
    compensates: str | None = None
    traceparent: str | None = None
    is_from_gateway: bool = False
    prepared: Prepared | None = None
    twin_hashes: tuple[str, ...] = ()
    older_twins: dict[str, str] = field(default_factory=dict)
    derived_key: str | None = None
    """Admission sets these three, once it has read the proposal's twins."""

    @classmethod
    def of_agent(cls, agent: Principal, proposal: Proposal, **details: Any) -> Self:
        """Refuses a tenant that the agent may not act for, and fills in one that is implied."""
        if (tenant := acting.tenant_for(agent, proposal.tenant)) != proposal.tenant:
            proposal = proposal.model_copy(update={"tenant": tenant})
        return cls(agent, proposal, **details)

    def params_under(self, effect_type: EffectType) -> JsonObject:
        """The normalized parameters. Raises `Invalid`."""
        return (self.prepared or Prepared(self.proposal.params)).params(effect_type)

    @property
    def may_lack_key(self) -> bool:
        """Another server's tools have no argument for a key, so the gateway never has one."""
        return bool(self.proposal.task) or self.is_from_gateway

    @property
    def key(self) -> str:
        """Empty if the proposal needs a key and has none."""
        return self.proposal.key or self.derived_key or ""


class KnownEffects:
    """The effects that proposals may name, by id or by the principal's key."""

    def __init__(self) -> None:
        self._by_id: dict[str, Effect] = {}
        self._by_key: dict[tuple[str, str | None, str], Effect] = {}

    def add(self, effect: Effect) -> None:
        self._by_id[effect.id] = self._by_key[effect.principal, effect.tenant, effect.key] = effect

    def add_all(self, found: Iterable[Stored]) -> None:
        for stored in found:
            self.add(stored.effect)

    def copy(self) -> "KnownEffects":
        other = KnownEffects()
        other._by_id, other._by_key = dict(self._by_id), dict(self._by_key)
        return other

    def by_id(self, id: str) -> Effect | None:
        return self._by_id.get(id)

    def by_key(self, submission: Submission) -> Effect | None:
        return self._by_key.get(
            (submission.principal.name, submission.proposal.tenant, submission.key)
        )

    def key_of(self, id_or_key: str) -> str:
        return effect.key if (effect := self._by_id.get(id_or_key)) else id_or_key

    def dependencies(self, submission: Submission) -> After:
        principal, tenant, found = submission.principal, submission.proposal.tenant, {}
        for name, named in (submission.proposal.after or {}).items():
            effect = self._by_id.get(named) or self._by_key.get((principal.name, tenant, named))
            is_own = effect and (effect.principal, effect.tenant) == (principal.name, tenant)
            if not (effect and is_own and principal.reaches_task_of(effect)):
                what = "the id" if principal.confined_to else "the id or the key"
                fix = f"give {what} of an effect that you have already proposed"
                raise Invalid.at(f"after.{name}", fix)
            found[name] = effect
        return found


def draft_of(uow: UnitOfWork, submission: Submission, ref: str, known: KnownEffects) -> Draft:
    """Makes the draft, and refuses whatever can be refused without a lock."""
    proposal, run = submission.proposal, submission.run
    if not submission.key:
        raise missing_key()
    if proposal.task:
        twins.require_underived_key(proposal.key)
    if proposal.tenant and not uow.tenants.get(proposal.tenant):
        raise acting.unknown(proposal.tenant)
    effect_type = _type_named(uow, submission)
    blank = Effect(
        id=uow.new_id("eff"),
        key=submission.key,
        principal=submission.principal.name,
        type=effect_type.name,
        created_at=uow.now,
        updated_at=uow.now,
        admitted_at=uow.now,
    )
    draft = Draft(blank, effect_type.settings, uow.now, uow.catalog.digest)
    effect = draft.effect
    effect.tenant = proposal.tenant
    adopt_type(uow, draft, effect_type)
    effect.ref, effect.owner, effect.held = ref, effect_type.spec.owner, True
    effect.params = submission.params_under(effect_type)
    effect.proposed_version = effect_type.version
    effect.subject, effect.reason = proposal.subject, proposal.reason
    effect.repeat_of, effect.compensates = proposal.repeat_of, submission.compensates
    effect.task, effect.key_is_derived = proposal.task, not proposal.key
    effect.twin_hashes, effect.older_twins = submission.twin_hashes, submission.older_twins
    effect.traceparent = submission.traceparent
    if run:
        effect.run, effect.epoch = run.name, run.epoch
    proposals.set_timing(draft, proposal)
    attach(uow, draft, known.dependencies(submission), submission.prepared)
    if effect.repeat_of:
        duplicates.require_repeatable(effect, known.by_id(effect.repeat_of), submission.principal)
    return draft


def attach(uow: UnitOfWork, draft: Draft, after: After, prepared: Prepared | None = None) -> None:
    """Gives the draft its dependencies, and derives all that depends on its content."""
    effect = draft.effect
    effect.after = {name: dependency.id for name, dependency in after.items()}
    effect.awaits_dependencies = dependencies.outstanding(after)
    effect.fingerprint = identity.fingerprint(
        effect.id, effect.type, effect.params, effect.subject, effect.after
    )
    proposals.start_expiry(draft)
    describe(uow, draft, after, prepared)


def adopt_type(uow: UnitOfWork, draft: Draft, effect_type: EffectType) -> None:
    """Binds the effect to this version of its type, and to the provider's present account."""
    effect, draft.settings = draft.effect, effect_type.settings
    effect.type_version, effect.provider = effect_type.version, effect_type.spec.provider
    provider = uow.catalog.provider_for(effect.provider, uow.tenants.get(effect.tenant))
    effect.account = provider.account_id


def require_same_account(uow: UnitOfWork, undone: Effect, stepped: Effect | None = None) -> None:
    """A compensation is bound to its tenant's present account, which must be its original's."""
    if undone.tenant and not uow.provider_of(undone):
        why = f"{undone.id} happened at an account that is no longer its tenant's."
        raise steps.wrong_state(stepped or undone, f"{why} Undo it at the provider.")


def describe(uow: UnitOfWork, draft: Draft, after: After, prepared: Prepared | None = None) -> None:
    """Derives the resource, charge and digest, and makes sure that the call can be rendered."""
    effect_type = uow.type_of(draft.effect)
    ahead = prepared.description(effect_type) if prepared else None
    describe_in(uow.context(draft.effect, after), effect_type, uow.catalog, ahead)


def describe_in(
    context: Context, effect_type: EffectType, catalog: Catalog, ahead: Description | None = None
) -> None:
    effect = context.effect
    dependencies.require_declared(effect_type.spec.after, context.after)
    try:
        proposals.describe(effect, ahead or effect_type.describe(context))
        effect_type.check(context)
        budgets.require_shares(context, catalog.budgets_for(effect.type))
    except Unevaluable as fault:
        if not effect.task and "`effect.task`" in str(fault):
            raise missing_task() from None
        fix = f"{effect.type} cannot be carried out with them: {fault}"
        raise Invalid.at("params", fix) from None


def require_replay(
    uow: UnitOfWork, submission: Submission, first: Effect, known: KnownEffects
) -> None:
    """Compares under the type as it was, so that a change to the type spoils no replay."""
    proposal = submission.proposal
    replays.require_same_task(first, proposal.task, submission.principal)
    if proposal.type != first.type:
        raise replays.key_reused(first, ["type"])
    try:
        params = submission.params_under(uow.type_version(first.proposed_version))
        after = {name: each.id for name, each in known.dependencies(submission).items()}
    except Invalid as invalid:
        raise replays.key_reused(first, [error.field for error in invalid.problem.errors]) from None
    replays.require_same_content(first, params, proposal.subject, after)


def _type_named(uow: UnitOfWork, submission: Submission) -> EffectType:
    name, principal = submission.proposal.type, submission.principal
    if effect_type := uow.catalog.types.get(name):
        if not principal.covers_type(name):
            raise OutOfScope(f"No scope of {principal.name} covers the type {name}.")
        if effect_type.spec.asks_approval and principal.name != SERVICE:
            raise OutOfScope(f"Only the service proposes {name}, when `notify` says so.")
        return effect_type
    usable = filter(principal.covers_type, uow.catalog.types)
    fix = respell(name, usable, "GET /v1/types lists those you may use")
    raise Invalid.at("type", f"there is no such type; {fix}")
