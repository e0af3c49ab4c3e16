"""The steps that people, and agents, take on one effect."""

from onceward.api.problems import documented
from onceward.api.routing import Caller, PathName, router
from onceward.contract import requests
from onceward.contract.views import Effect
from onceward.ledger.admission.preparing import prepare_amendment
from onceward.ledger.steps import amend, compensate, decide, operate
from onceward.ledger.steps.reconcile import reconcile

routes = router("Steps")
routes.responses |= documented(409)


@routes.post("/effects/{id}/approve")
async def approve_effect(caller: Caller, id: PathName, request: requests.Approve) -> Effect:
    """Approver. Votes for the effect as `digest` describes it."""
    return await caller.call(decide.approve, id, request)


@routes.post("/effects/{id}/reject")
async def reject_effect(caller: Caller, id: PathName, request: requests.Reasoned) -> Effect:
    """Approver. Rejects the effect. For a day, its type needs approval on that resource."""
    return await caller.call(decide.reject, id, request)


@routes.post("/effects/{id}/revoke")
async def revoke_approval(caller: Caller, id: PathName, request: requests.Reasoned) -> Effect:
    """Approver. Takes back the caller's own vote. An attempt already committed is not stopped."""
    return await caller.call(decide.revoke, id, request)


@routes.post("/effects/{id}/amend")
async def amend_effect(caller: Caller, id: PathName, request: requests.Amend) -> Effect:
    """Approver. Replaces the parameters before any attempt, and voids the votes."""
    prepared = await prepare_amendment(caller.ledger, caller.credential, id, request.params)
    return await caller.call(amend.amend, id, request, prepared)


@routes.post("/effects/{id}/confirm")
async def confirm_effect(caller: Caller, id: PathName, request: requests.Confirm) -> Effect:
    """Approver. Gives the evidence for a type that a person verifies."""
    return await caller.call(decide.confirm, id, request)


@routes.post("/effects/{id}/cancel")
async def cancel_effect(
    caller: Caller, id: PathName, request: requests.Cancel | None = None
) -> Effect:
    """Its agent, or an operator. Cancels the effect.

    If the effect may have happened, the answer is `too_late`, though further sends stop.
    """
    return await caller.call(decide.cancel, id, request or requests.Cancel())


@routes.post("/effects/{id}/reconcile")
async def reconcile_effect(
    caller: Caller, id: PathName, request: requests.Reconcile | None = None
) -> Effect:
    """Operator. Runs the lookup or the evidence check now."""
    step = request or requests.Reconcile()
    return await reconcile(
        caller.ledger, caller.service.provider_client, caller.credential, id, step, step.reason
    )


@routes.post("/effects/{id}/resolve")
async def resolve_effect(caller: Caller, id: PathName, request: requests.Resolve) -> Effect:
    """Operator. Closes the effect with an outcome, marked as asserted by a person."""
    return await caller.call(operate.resolve, id, request)


@routes.post("/effects/{id}/redeliver")
async def redeliver_effect(caller: Caller, id: PathName, request: requests.Redeliver) -> Effect:
    """Operator. Admits the effect again, or answers `duplicate_risk` if it could repeat."""
    return await caller.call(operate.redeliver, id, request)


@routes.post("/effects/{id}/assign")
async def assign_effect(caller: Caller, id: PathName, request: requests.Assign) -> Effect:
    """Operator. Changes the owner."""
    return await caller.call(operate.assign, id, request)


@routes.post("/effects/{id}/note")
async def note_effect(caller: Caller, id: PathName, request: requests.Reasoned) -> Effect:
    """Operator. Adds `reason` to the effect's history, and changes nothing else."""
    return await caller.call(operate.note, id, request)


@routes.post("/effects/{id}/acknowledge")
async def acknowledge_effect(caller: Caller, id: PathName, request: requests.Reasoned) -> Effect:
    """Operator. Takes a failed, expired or rejected effect off the backlog."""
    return await caller.call(operate.acknowledge, id, request)


@routes.post("/effects/{id}/compensate")
async def compensate_effect(caller: Caller, id: PathName, request: requests.Reasoned) -> Effect:
    """Operator. Proposes the effect that undoes this one, and answers with that."""
    return await caller.call(compensate.compensate, id, request)
