"""The effects that the service proposes by itself. No scope, rule or budget applies to them."""

from onceward.contract.primitives import JsonObject
from onceward.contract.requests import Proposal
from onceward.contract.vocabulary import CauseCode, EventKind, State
from onceward.domain.authority.principals import EVERYTHING, Principal
from onceward.domain.effect import identity
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE, Effect
from onceward.ledger.admission import intake
from onceward.ledger.core.unit_of_work import UnitOfWork

AS_SERVICE = Principal(SERVICE, scopes=(EVERYTHING,))
"""It has no role, so it sees sensitive parameters masked and cannot pass them on."""


def admitted(
    uow: UnitOfWork,
    type: str,
    key: str,
    params: JsonObject,
    cause: Effect,
    message: str,
    tenant: str | None = None,
) -> Draft:
    """An authorized effect that tells of `cause`, for the caller to save."""
    # It takes the subject too, so that erasing a subject also erases what was said about them.
    proposal = Proposal(type=type, key=key, params=params, subject=cause.subject, tenant=tenant)
    submission = intake.Submission(AS_SERVICE, proposal)
    ref = identity.first_ref(uow.namespace, SERVICE, tenant, key)
    draft = intake.draft_of(uow, submission, ref, intake.KnownEffects())
    draft.effect.identity_hash = None
    draft.move(State.AUTHORIZED, CauseCode.PERMITTED, message)
    draft.record(
        EventKind.ADMITTED, params=draft.settings.masked(draft.effect.params), effect=cause.id
    )
    return draft
