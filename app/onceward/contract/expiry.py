"""What a proposal's expiry must be whatever its type, so that the outbox can check it early."""

from datetime import datetime

from onceward.contract.problems import Invalid
from onceward.contract.requests import Proposal


def require_at_most_one(proposal: Proposal) -> None:
    if proposal.expires_in is not None and proposal.expires_at:
        raise Invalid.at("expires_at", "give expires_in or expires_at, not both")


def require_in_future(expires_at: datetime | None, now: datetime) -> None:
    if expires_at and expires_at <= now:
        raise Invalid.at("expires_at", "it has passed; give a time in the future")
