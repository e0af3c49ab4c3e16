"""What the history keeps of a refused proposal, so that other rules can be tried on it."""

from collections.abc import Collection

from onceward.contract.primitives import JsonObject
from onceward.contract.requests import Proposal
from onceward.contract.strict_json import canonical

MOST_KEPT = 4000
"""Characters. No budget bounds refusals, so an agent must not fill the disk with them."""


def kept_of(
    proposal: Proposal, params: JsonObject, sensitive: Collection[str]
) -> JsonObject | None:
    """None unless it can be judged by itself, and is small, and has nothing sensitive."""
    if proposal.after or proposal.repeat_of or any(name in params for name in sensitive):
        return None
    kept = {"params": params, **proposal.model_dump(include={"task", "reason"}, exclude_none=True)}
    return kept if len(canonical(kept)) <= MOST_KEPT else None
