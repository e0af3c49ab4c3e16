"""What approvers, and the agent itself, decide about an effect."""

from collections.abc import Mapping
from dataclasses import replace

from onceward.contract.problems import Forbidden, StaleDigest, TooLate
from onceward.contract.values import Vote
from onceward.contract.vocabulary import (
    CauseCode,
    EventKind,
    Outcome,
    Role,
    Shows,
    Source,
    State,
    Step,
)
from onceward.domain.admission.dependencies import After
from onceward.domain.authority import authorization
from onceward.domain.authority.authorization import Authority
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery import doubt, evidence
from onceward.domain.delivery.calls import Finding
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect


def approve(
    draft: Draft,
    voter: Principal,
    digest: str,
    reason: str | None,
    authority: Authority,
    after: After,
    saw_facts: bool = True,
) -> None:
    if authorization.proposed(voter, draft.effect):
        raise Forbidden("Whoever proposed an effect cannot approve it. Ask another approver.")
    require_digest(draft.effect, digest)
    went_through = (
        draft.effect.state is not State.PENDING and not draft.effect.closed_as_not_happened
    )
    if went_through and _has_voted(draft.effect, voter):
        return
    steps.require(draft, Step.APPROVE)
    if any(map(voter.is_same_person, draft.effect.barred_given(after.values()))):
        raise Forbidden("Whoever amended an effect cannot approve it. Ask another approver.")
    # The vote is judged by today's rules, which may since have come to deny it or to want less.
    if authorization.reassess(draft, authority):
        return
    steps.require(draft, Step.APPROVE)
    effect = draft.effect
    if _has_voted(effect, voter):
        return
    earlier = authorization.vote_of(voter, effect)
    if earlier and authorization.rules_met(authority.principals[earlier.by], effect):
        raise Forbidden(
            f"You have already approved it, as {earlier.by}, and one person has one vote. "
            "Ask another approver."
        )
    if not authorization.rules_met(voter, effect):
        raise Forbidden(f"No rule counts the vote of {voter.name}. {effect.cause.message}")
    vote = Vote(by=voter.name, at=draft.now, reason=reason, roles=voter.roles, groups=voter.groups)
    effect.votes += (vote,)
    authorization.count_votes(draft, authority)
    draft.record(
        EventKind.APPROVED,
        voter.name,
        vote=vote,
        via=voter.via,
        digest=digest,
        summary=effect.summary,
        params=draft.settings.masked(effect.params),
        charge=effect.charge,
        facts=effect.facts if saw_facts else None,
        requirements=effect.requirements,
    )


def reject(draft: Draft, approver: Principal, reason: str, saw_latest: bool) -> None:
    effect = draft.effect
    steps.require(draft, Step.REJECT)
    overrules = effect.state is State.AUTHORIZED and effect.votes
    if overrules and not (saw_latest or authorization.vote_of(approver, effect)):
        names = " and ".join(vote.by for vote in effect.votes)
        raise steps.wrong_state(
            effect, f"{names} approved it first. To overrule that, send its current `version`."
        )
    effect.rejected_at = draft.now
    message = f"Rejected by {approver.name}: {reason}"
    doubt.stop(draft, State.REJECTED, CauseCode.REJECTED_BY_APPROVER, message)
    draft.record(
        EventKind.REJECTED, approver.name, reason=reason, digest=effect.digest, via=approver.via
    )


def revoke(draft: Draft, voter: Principal, reason: str, authority: Authority) -> None:
    effect = draft.effect
    if effect.outcome in (Outcome.ACCEPTED, Outcome.HAPPENED) and effect.attempts:
        raise _too_late(effect)
    steps.require(draft, Step.REVOKE)
    if not _has_voted(effect, voter):
        message = f"{voter.name} has no vote on it to revoke."
        # An alias gives no right, so it does not reach another principal's vote.
        if other := authorization.vote_of(voter, effect):
            message += f" You approved it as {other.by}. Revoke it under that name, or reject it."
        raise steps.wrong_state(effect, message)
    effect.votes = tuple(vote for vote in effect.votes if not voter.is_same_person(vote.by))
    authorization.count_votes(draft, authority)
    draft.record(EventKind.REVOKED, voter.name, reason=reason)
    authorization.reassess(draft, authority)


def cancel(draft: Draft, by: Principal, reason: str | None) -> None:
    """If the effect may have happened, this stops further sends and still raises `TooLate`."""
    effect = draft.effect
    if not _may_cancel(by, effect):
        raise Forbidden("Only its own agent or an operator can cancel an effect.")
    if effect.state is State.CANCELLED:
        return
    if effect.outcome is Outcome.NOT_HAPPENED:
        steps.require(draft, Step.CANCEL)
    if Step.CANCEL in steps.permitted(effect, draft.settings):
        effect.cancelled_by_operator = not _is_its_agent(by, effect)
        message = f"Cancelled by {by.name}" + (f": {reason}" if reason else ".")
        doubt.stop(draft, State.CANCELLED, CauseCode.CANCELLED, message)
        draft.record(EventKind.STOPPED, by.name, reason=reason)
    if effect.outcome is not Outcome.NOT_HAPPENED:
        raise _too_late(effect)


def confirm(draft: Draft, witness: Principal, happened: bool, reason: str | None) -> None:
    effect = draft.effect
    if authorization.proposed(witness, effect):
        raise Forbidden("Whoever proposed an effect cannot confirm it. Ask another approver.")
    steps.require(draft, Step.CONFIRM)
    said = f"{witness.name} confirmed that it {'happened' if happened else 'did not happen'}"
    finding = Finding(
        source=Source.HUMAN,
        shows=Shows.VERIFIED if happened else Shows.FAILED,
        message=said + (f": {reason}" if reason else "."),
    )
    evidence.weigh(draft, finding, evidence.Inquiry(effect.ref, draft.now, witness.name))


def bar_to_voting(viewer: Principal, effect: Effect) -> str | None:
    """Why `approve` would refuse this person, so that they are not shown a form in vain."""
    if Role.APPROVER not in viewer.roles:
        return "You are not an approver."
    if _has_voted(effect, viewer):
        return "You have approved it."
    if vote := authorization.vote_of(viewer, effect):
        return f"You have approved it, as {vote.by}."
    if authorization.proposed(viewer, effect):
        return "You proposed it, so someone else must approve it."
    if authorization.amended(viewer, effect):
        return "You amended it, so someone else must approve it."
    if not authorization.rules_met(viewer, effect):
        return "No rule counts your vote."
    return None


def is_needed(viewer: Principal, effect: Effect, principals: Mapping[str, Principal]) -> bool:
    """Whether this person can vote on a pending effect, and their vote would move it on."""
    if bar_to_voting(viewer, effect):
        return False
    short = authorization.still_needed(effect, principals)
    # Nothing is short if a rule has come to ask for less. A vote is what makes that count.
    return not short or authorization.rules_met(viewer, replace(effect, requirements=short)) > 0


def is_open_to(step: Step, viewer: Principal, effect: Effect) -> bool:
    """Whether a step that the effect permits is this person's to take."""
    is_approver = Role.APPROVER in viewer.roles
    match step:
        case Step.APPROVE:
            return not bar_to_voting(viewer, effect)
        case Step.REJECT:
            return is_approver
        case Step.REVOKE:
            return is_approver and _has_voted(effect, viewer)
        case Step.AMEND | Step.CONFIRM:
            # A proposer sees sensitive parameters masked, and an amendment would store the mask.
            return is_approver and not authorization.proposed(viewer, effect)
        case Step.CANCEL:
            return _may_cancel(viewer, effect)
    return Role.OPERATOR in viewer.roles


def require_digest(effect: Effect, digest: str) -> None:
    if digest != effect.digest:
        raise StaleDigest(
            "The effect is not what that digest describes. Read it again, then decide.",
            effect_id=effect.id,
        )


def _may_cancel(principal: Principal, effect: Effect) -> bool:
    return _is_its_agent(principal, effect) or Role.OPERATOR in principal.roles


def _is_its_agent(principal: Principal, effect: Effect) -> bool:
    return Role.AGENT in principal.roles and principal.name == effect.principal


def _has_voted(effect: Effect, voter: Principal) -> bool:
    return any(vote.by == voter.name for vote in effect.votes)


def _too_late(effect: Effect) -> TooLate:
    extent = "has happened" if effect.outcome is Outcome.HAPPENED else "may have happened"
    return TooLate(
        f"It {extent} already. Nothing more will be sent.", effect_id=effect.id, state=effect.state
    )
