"""The steps that people take on an effect. A step that may have arrived is never retried."""

from collections.abc import Mapping
from typing import Any, Literal

from onceward.client.encoding import effect_path, encode
from onceward.client.flows import Call, Flow, fetch
from onceward.contract import requests
from onceward.contract.views import Effect
from onceward.contract.vocabulary import Step


def approve(
    effect: Effect | str, *, digest: str, reason: str | None = None, version: int | None = None
) -> Flow[Effect]:
    """Votes for the effect. `digest` is that of the content that the approver was shown."""
    body = encode(requests.Approve, digest=digest, reason=reason, version=version)
    return _post_step(Step.APPROVE, effect, body)


def reject(effect: Effect | str, *, reason: str, version: int | None = None) -> Flow[Effect]:
    """Refuses an effect that waits for approval."""
    return _post_step(
        Step.REJECT, effect, encode(requests.Reasoned, reason=reason, version=version)
    )


def revoke(effect: Effect | str, *, reason: str, version: int | None = None) -> Flow[Effect]:
    """Takes back an approval. It cannot stop an attempt that is already committed."""
    return _post_step(
        Step.REVOKE, effect, encode(requests.Reasoned, reason=reason, version=version)
    )


def amend(
    effect: Effect | str,
    params: Mapping[str, Any],
    *,
    digest: str,
    reason: str | None = None,
    version: int | None = None,
) -> Flow[Effect]:
    """Replaces all of the parameters, before any attempt, and voids the votes."""
    body = encode(requests.Amend, params=params, digest=digest, reason=reason, version=version)
    return _post_step(Step.AMEND, effect, body)


def confirm(
    effect: Effect | str,
    outcome: Literal["happened", "not_happened"],
    *,
    reason: str | None = None,
    version: int | None = None,
) -> Flow[Effect]:
    """Records whether the effect happened, for a type whose evidence is `human`."""
    body = encode(requests.Confirm, outcome=outcome, reason=reason, version=version)
    return _post_step(Step.CONFIRM, effect, body)


def cancel(
    effect: Effect | str, *, reason: str | None = None, version: int | None = None
) -> Flow[Effect]:
    """Withdraws the effect. Raises `TooLate` if it may have happened, though sending stops."""
    return _post_step(Step.CANCEL, effect, encode(requests.Cancel, reason=reason, version=version))


def reconcile(
    effect: Effect | str, *, reason: str | None = None, version: int | None = None
) -> Flow[Effect]:
    """Asks the provider now what became of the effect, by the lookup or the evidence check."""
    return _post_step(
        Step.RECONCILE, effect, encode(requests.Reconcile, reason=reason, version=version)
    )


def resolve(
    effect: Effect | str,
    outcome: Literal["happened", "not_happened", "unknown"],
    *,
    version: int,
    reason: str,
    result: Mapping[str, Any] | None = None,
) -> Flow[Effect]:
    """Closes the effect with an operator's verdict on the `version` that they saw.

    For `happened`, `result` is what dependants and compensation read, such as the provider's id.
    """
    body = encode(requests.Resolve, outcome=outcome, version=version, reason=reason, result=result)
    return _post_step(Step.RESOLVE, effect, body)


def redeliver(
    effect: Effect | str, *, version: int, reason: str, accept_duplicate: bool = False
) -> Flow[Effect]:
    """Admits the effect again, under the scopes, rules and budgets that apply now.

    Raises `DuplicateRisk` if sending could repeat it, unless `accept_duplicate` is true.
    """
    body = encode(
        requests.Redeliver, version=version, reason=reason, accept_duplicate=accept_duplicate
    )
    return _post_step(Step.REDELIVER, effect, body)


def assign(
    effect: Effect | str, owner: str, *, reason: str | None = None, version: int | None = None
) -> Flow[Effect]:
    """Hands an effect to another owner, if it is open, failed, expired or rejected by Onceward."""
    body = encode(requests.Assign, owner=owner, reason=reason, version=version)
    return _post_step(Step.ASSIGN, effect, body)


def note(effect: Effect | str, *, reason: str, version: int | None = None) -> Flow[Effect]:
    """Adds `reason` to the effect's history, and changes nothing else."""
    return _post_step(Step.NOTE, effect, encode(requests.Reasoned, reason=reason, version=version))


def acknowledge(effect: Effect | str, *, reason: str, version: int | None = None) -> Flow[Effect]:
    """Takes a failed, expired or rejected effect off the backlog."""
    body = encode(requests.Reasoned, reason=reason, version=version)
    return _post_step(Step.ACKNOWLEDGE, effect, body)


def compensate(effect: Effect | str, *, reason: str, version: int | None = None) -> Flow[Effect]:
    """Proposes the effect that undoes a verified one, and returns the new effect."""
    return _post_step(
        Step.COMPENSATE, effect, encode(requests.Reasoned, reason=reason, version=version)
    )


def _post_step(step: Step, effect: Effect | str, body: dict[str, Any]) -> Flow[Effect]:
    return fetch(Effect, Call("POST", f"{effect_path(effect)}/{step}", body))
