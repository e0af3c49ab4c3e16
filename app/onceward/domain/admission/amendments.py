"""An approver's change to an effect's parameters, which has the effect admitted again."""

from collections.abc import Sequence
from dataclasses import dataclass

from onceward.contract.problems import OutOfScope
from onceward.contract.vocabulary import EventKind, Step
from onceward.domain.admission import proposals, staged
from onceward.domain.admission.dependencies import After
from onceward.domain.admission.staged import ChangedAmount
from onceward.domain.authority import votes
from onceward.domain.authority.principals import Principal
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect


def require_amendable(draft: Draft, digest: str) -> None:
    votes.require_digest(draft.effect, digest)
    steps.require(draft, Step.AMEND)


@dataclass(frozen=True, slots=True)
class Background:
    """What an amendment is judged against."""

    charge_params: frozenset[str]
    proposed: Effect
    """The effect as the agent proposed it."""
    after: After
    changed_amounts: Sequence[ChangedAmount]


def restart_approval(draft: Draft, amender: Principal, background: Background) -> None:
    """Voids the votes for the old parameters. The draft already describes the new ones.

    One person must not both choose and approve what is done. Lowering the charge, or stating a
    dependency's lowered amount, is no such choice. If nothing else now differs from the proposal,
    the amender may approve it whatever they had typed in between.
    """
    effect = draft.effect
    if not amender.covers(effect.type, effect.resource):
        raise OutOfScope(f"No scope of {amender.name} covers {effect.type}:{effect.resource}.")
    proposed, barred = background.proposed, effect.barred_given(background.after.values())
    lowers = _only_lowers(proposed, effect, background.charge_params)
    corrects = staged.is_only_corrected(effect, background.changed_amounts)
    if lowers or (corrects and _stays_within(proposed, effect)):
        barred = tuple(name for name in barred if name != amender.name)
        effect.corrector = None if lowers else amender.name
    elif not _only_lowers(draft.recorded, effect, background.charge_params):
        barred += (amender.name,)
    effect.barred_voters = barred
    effect.amended, effect.votes, effect.facts = True, (), None
    if background.after:
        effect.amended_after = {each.id: each.digest for each in background.after.values()}


def record(draft: Draft, amender: Principal, reason: str | None) -> None:
    effect = draft.effect
    draft.record(
        EventKind.AMENDED,
        amender.name,
        reason=reason,
        digest=effect.digest,
        params=draft.settings.masked(effect.params),
        charge=effect.charge,
        requirements=effect.requirements,
    )


def _only_lowers(before: Effect, after: Effect, charge_params: frozenset[str]) -> bool:
    differing = proposals.differing(before.params, after.params)
    is_lower = before.charge != after.charge and _stays_within(before, after)
    return not differing or (is_lower and charge_params.issuperset(differing))


def _stays_within(before: Effect, after: Effect) -> bool:
    """It is on the same resource, and charges no more."""
    old, new = before.charge, after.charge
    is_no_more = old.unit == new.unit and new.amount <= old.amount if old and new else old is new
    return is_no_more and after.resource == before.resource
