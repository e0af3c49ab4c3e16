"""How a proposal becomes an effect, and how an amendment or a redelivery repeats that."""

from datetime import timedelta

from onceward.contract import expiry
from onceward.contract.primitives import JsonObject, format_duration
from onceward.contract.problems import Invalid
from onceward.contract.requests import Proposal
from onceward.contract.vocabulary import EventKind
from onceward.domain.effect import identity
from onceward.domain.effect.context import Description
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect

MAX_CHARGE = 10**15
MAX_RESOURCE_LENGTH = 1000


def set_timing(draft: Draft, proposal: Proposal) -> None:
    effect, longest = draft.effect, draft.settings.expires_in
    at_most = f"at most {format_duration(longest)} for this type"
    expiry.require_at_most_one(proposal)
    if proposal.expires_in is not None and not timedelta(0) < proposal.expires_in <= longest:
        raise Invalid.at("expires_in", f"it must be more than zero, and {at_most}")
    if proposal.expires_at and proposal.expires_at > draft.now + longest:
        raise Invalid.at("expires_at", f"it can be {at_most} from now")
    expiry.require_in_future(proposal.expires_at, draft.now)
    effect.expires_in = proposal.expires_in or longest
    effect.expires_at, effect.expiry_is_fixed = proposal.expires_at, bool(proposal.expires_at)
    effect.not_before = proposal.not_before
    if effect.not_before and effect.not_before >= (
        proposal.expires_at or draft.now + effect.expires_in
    ):
        raise Invalid.at("not_before", f"it must come before the expiry, which is {at_most} away")


def start_expiry(draft: Draft) -> None:
    """`expires_in` counts from the moment at which no dependency is outstanding."""
    effect = draft.effect
    if not effect.expiry_is_fixed:
        effect.expires_at = None if effect.awaits_dependencies else draft.now + effect.expires_in


def replace_params(effect: Effect, params: JsonObject) -> bool:
    """Says whether they differ. The proposal's own are kept, for a replay to be compared with."""
    if not differing(effect.params, params):
        return False
    if effect.proposed_params is None:
        effect.proposed_params = effect.params
    effect.params = params
    return True


def describe(effect: Effect, description: Description) -> None:
    """Sets the fields that follow from the parameters, and the hashes that follow from those."""
    charge = description.charge
    if charge and not 0 <= charge.amount <= MAX_CHARGE:
        raise Invalid.at("params", f"they must give a charge between 0 and {MAX_CHARGE}")
    if len(description.resource) > MAX_RESOURCE_LENGTH:
        fix = f"they must give a resource of at most {MAX_RESOURCE_LENGTH} characters"
        raise Invalid.at("params", fix)
    effect.summary, effect.charge = description.summary, charge
    effect.resource = description.resource
    effect.resource_hash = identity.resource_hash(effect.tenant, description.resource)
    effect.identity_hash = None
    if description.identity is not None:
        effect.identity_hash = identity.identity_hash(
            effect.tenant, effect.type, description.identity
        )
    effect.rejection_hashes = identity.rejection_hashes(description.rejection_by)
    effect.digest = identity.digest(effect)


def record_admission(draft: Draft) -> None:
    effect = draft.effect
    draft.record(
        EventKind.ADMITTED,
        effect.principal,
        digest=effect.digest,
        params=draft.settings.masked(effect.params),
        reason=effect.reason,
        requirements=effect.requirements or None,
        effect=effect.compensates or effect.repeat_of,
    )


def differing(before: JsonObject, after: JsonObject) -> list[str]:
    """The names of the members that differ. Unlike `==`, it tells `true` from `1`."""
    names = sorted(before.keys() | after.keys())
    return [
        name
        for name in names
        if identity.hashed(name in before, before.get(name))
        != identity.hashed(name in after, after.get(name))
    ]
