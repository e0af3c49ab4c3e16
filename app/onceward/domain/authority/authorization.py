"""Whether an effect may go. Admission, every vote and every attempt ask the same question here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onceward.contract.display import counted
from onceward.contract.primitives import format_time
from onceward.contract.problems import OutOfScope, PolicyDenied
from onceward.contract.tenants import Tenant
from onceward.contract.values import Cause, Requirement, Vote
from onceward.contract.vocabulary import CauseCode, EventKind, Outcome, Role, State
from onceward.domain.authority.policy import PolicyDecision
from onceward.domain.authority.principals import Person, Principal
from onceward.domain.delivery import doubt
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import facts
from onceward.domain.tenants import acting


@dataclass(frozen=True, slots=True)
class Authority:
    """All that one effect's authority depends on, as it is in this transaction."""

    principals: Mapping[str, Principal]
    decision: PolicyDecision
    run_epoch: int | None = None
    undone: Effect | None = None
    """What a compensation is to undo."""
    limits_on_facts: Sequence[facts.Limit] = ()
    tenant: Tenant | None = None


def require(draft: Draft, authority: Authority) -> None:
    """Refuses an admission that lacks authority."""
    if obstacle := _obstacle(draft, authority):
        if obstacle.rule:
            raise PolicyDenied(obstacle.message, rule=obstacle.rule)
        raise OutOfScope(obstacle.message)


def stop_if_lost(draft: Draft, authority: Authority) -> bool:
    """Stops an effect that no vote could authorize, and says whether it did."""
    if not (obstacle := _obstacle(draft, authority)):
        return False
    # A redelivery takes today's version of the type, which reads the facts.
    state = State.DEAD_LETTER if obstacle.code is CauseCode.FACTS_MISSING else State.REJECTED
    doubt.stop(draft, state, obstacle.code, obstacle.message, obstacle.rule)
    draft.record(EventKind.STOPPED)
    return True


def reassess(draft: Draft, authority: Authority) -> bool:
    """Brings the effect into line with today's authority, and says whether it may be sent."""
    effect = draft.effect
    if stop_if_lost(draft, authority):
        return False
    before = _standing(effect)
    approved = count_votes(draft, authority)
    if before != _standing(effect):
        draft.record(EventKind.REASSESSED, requirements=effect.requirements)
    else:
        draft.discard_edits()
    return approved


def count_votes(draft: Draft, authority: Authority) -> bool:
    """Drops votes that no longer count, sets the state, and says whether the rest are enough."""
    effect, principals = draft.effect, authority.principals
    # A denial lists no requirements, which must not read as none being needed.
    if not authority.decision.denial:
        effect.requirements = authority.decision.requirements
    effect.votes = _counting_votes(effect, principals)
    voters = [principals[vote.by] for vote in effect.votes]
    short = still_needed(effect, principals)
    if effect.state in (State.DISPATCHED, State.AMBIGUOUS):
        if short:
            doubt.stop(draft, State.REJECTED, CauseCode.APPROVAL_REQUIRED, "Its approval is gone.")
    elif facts.are_awaited(draft, authority.limits_on_facts):
        facts.wait(draft, authority.limits_on_facts)
        return False
    elif short:
        needs = "; ".join(map(_describe, short))
        message = f"It needs {needs}."
        if rejected_at := authority.decision.rejected_at:
            message += f" Another like it was rejected at {format_time(rejected_at)}."
        draft.move(State.PENDING, CauseCode.APPROVAL_REQUIRED, message)
    elif effect.state is State.PENDING and voters:
        names = " and ".join(voter.name for voter in voters)
        draft.move(State.AUTHORIZED, CauseCode.APPROVED, f"Approved by {names}.")
    elif effect.state is State.PENDING and effect.awaits_dependencies:
        message = "It waits for its dependencies to be verified."
        draft.move(State.AUTHORIZED, CauseCode.AWAITING_DEPENDENCY, message)
    elif effect.state is State.PENDING:
        draft.move(State.AUTHORIZED, CauseCode.PERMITTED, "No rule asks for an approval.")
    return not short


def still_needed(effect: Effect, principals: Mapping[str, Principal]) -> tuple[Requirement, ...]:
    """Each requirement that is not met, with the number of approvals that it lacks."""
    voters = [principals[vote.by] for vote in _counting_votes(effect, principals)]
    return tuple(
        requirement.model_copy(update={"approvals": missing})
        for requirement in effect.requirements
        if (missing := requirement.approvals - _count(requirement, voters, effect)) > 0
    )


def rules_met(voter: Principal, effect: Effect) -> int:
    """How many of the effect's requirements a vote of theirs counts for."""
    return sum(_satisfies(voter, each, effect) for each in effect.requirements)


def proposed(principal: Principal, effect: Effect) -> bool:
    return principal.is_same_person(effect.principal)


def amended(principal: Principal, effect: Effect) -> bool:
    """Whether this person made an amendment that bars them from approving it."""
    return any(map(principal.is_same_person, effect.barred_voters))


def vote_of(principal: Principal, effect: Effect) -> Vote | None:
    """The person's vote, under whichever of their names."""
    return next((vote for vote in effect.votes if principal.is_same_person(vote.by)), None)


def _standing(effect: Effect) -> object:
    return effect.state, effect.requirements, effect.votes, effect.halt, effect.awaits_facts


def _counting_votes(effect: Effect, principals: Mapping[str, Principal]) -> tuple[Vote, ...]:
    """A person keeps one vote: the earliest of those that meet the most rules."""
    if not effect.votes:
        return ()
    kept: dict[Person, Principal] = {}
    for voter in (principals[vote.by] for vote in effect.votes):
        if _may_vote(voter, effect):
            earlier = kept.setdefault(voter.person, voter)
            if rules_met(voter, effect) > rules_met(earlier, effect):
                kept[voter.person] = voter
    names = {voter.name for voter in kept.values()}
    return tuple(vote for vote in effect.votes if vote.by in names)


def _satisfies(voter: Principal, requirement: Requirement, effect: Effect) -> bool:
    in_group = requirement.group is None or requirement.group in voter.groups
    is_subject = effect.subject is not None and voter.goes_by(effect.subject)
    return in_group and not (requirement.not_subject and is_subject)


def _count(requirement: Requirement, voters: list[Principal], effect: Effect) -> int:
    return sum(_satisfies(voter, requirement, effect) for voter in voters)


def _may_vote(voter: Principal, effect: Effect) -> bool:
    active = not voter.disabled and Role.APPROVER in voter.roles
    barred = proposed(voter, effect) or amended(voter, effect)
    in_reach = voter.covers(effect.type, effect.resource) and voter.oversees(effect.tenant)
    return active and in_reach and not barred


def _describe(requirement: Requirement) -> str:
    source = f" from {requirement.group}" if requirement.group else ""
    return f"{counted(requirement.approvals, 'approval')}{source} (rule {requirement.rule})"


def _obstacle(draft: Draft, authority: Authority) -> Cause | None:
    effect = draft.effect
    if message := acting.why_disabled(authority.tenant):
        return Cause(code=CauseCode.TENANT_DISABLED, message=message)
    if effect.is_notification:
        return None
    principal = authority.principals[effect.principal]
    role = Role.OPERATOR if effect.compensates else Role.AGENT
    reaches = principal.oversees if effect.compensates else principal.acts_for
    if principal.disabled:
        code, message = CauseCode.PRINCIPAL_DISABLED, f"{principal.name} is disabled."
    elif role not in principal.roles:
        code, message = CauseCode.OUT_OF_SCOPE, f"{principal.name} no longer has the role {role}."
    elif not reaches(effect.tenant):
        code, message = CauseCode.OUT_OF_SCOPE, acting.not_acting_for(principal, effect.tenant)
    elif not principal.covers(effect.type, effect.resource):
        code = CauseCode.OUT_OF_SCOPE
        message = f"No scope of {principal.name} covers {effect.type}:{effect.resource}."
    elif denial := authority.decision.denial:
        return Cause(code=CauseCode.POLICY_DENIED, message=denial.message, rule=denial.rule)
    elif draft.settings.reject_on_takeover and authority.run_epoch not in (None, effect.epoch):
        code = CauseCode.RUN_TAKEN_OVER
        message = f"Another instance took over the run {effect.run}."
    elif authority.undone and authority.undone.outcome is not Outcome.HAPPENED:
        code = CauseCode.PRECONDITION_FAILED
        message = f"{authority.undone.id} is no longer known to have happened, so it is not undone."
    elif gap := facts.out_of_reach(draft, authority.limits_on_facts):
        return Cause(code=CauseCode.FACTS_MISSING, message=gap.message, rule=gap.rule)
    else:
        return None
    return Cause(code=code, message=message)
