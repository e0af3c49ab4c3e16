"""A ticket is one call that a worker has claimed, or that waits for the next claim.

It holds nothing personal. It names the version of the effect that the call was made from, and the
effect's history gives the rest.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta

from onceward.contract.problems import LeaseLost, ReportConflict
from onceward.contract.strict_json import canonical
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.schedule import Operation
from onceward.domain.effect.model import SERVICE

KEPT_FOR = timedelta(days=1)
"""How long a ticket that can no longer tell anything is kept, so that repeats are recognized."""


@dataclass(slots=True, kw_only=True)
class Ticket:
    id: str
    provider: str
    effect: str
    tenant: str | None = None
    account: str | None = None
    """The provider's `account` for that tenant, as it was at the claim."""
    version: int
    attempt: int
    """The number of the effect's latest attempt at that version."""
    operation: Operation
    precedes_send: bool = False
    by: str = SERVICE
    """Whom the history names: the service, an operator who reconciles, or a send's worker."""
    reason: str | None = None
    """Why an operator reconciles."""
    worker: str | None = None
    """The principal that holds it. Without one it is an offer, which lapses with its lease."""
    claim: str | None = None
    at: datetime
    lease: timedelta
    """The provider's `timeout` at the claim. Each extension renews the lease for this long."""
    lease_until: datetime
    ends_by: datetime
    """The claim plus `max_runtime`."""
    reported: ObservationKind | None = None
    reported_at: datetime | None = None
    object_digest: str | None = None

    @property
    def sends(self) -> bool:
        """Whether it takes one of the provider's slots for sends."""
        return self.operation is Operation.SEND or self.precedes_send

    @property
    def open_until(self) -> datetime | None:
        return None if self.reported else self.lease_until

    @property
    def forget_at(self) -> datetime | None:
        """None for an attempt that has no report, since one would be evidence at any time."""
        awaits_report = self.operation is Operation.SEND and self.worker and not self.reported
        return None if awaits_report else (self.reported_at or self.ends_by) + KEPT_FOR

    def is_open(self, now: datetime) -> bool:
        return not self.reported and now < self.lease_until

    def seconds_left(self, now: datetime) -> float:
        """A transaction that waited for a lock has a `now` from before the lease was granted."""
        return min(self.lease_until - now, self.lease).total_seconds()

    def renewed_until(self, now: datetime) -> datetime:
        return max(self.lease_until, min(now + self.lease, self.ends_by))

    def take_report(self, kind: ObservationKind, returned: object, now: datetime) -> bool:
        """Says whether the report is new, and raises if it contradicts an earlier one."""
        digest = _digest(self.id, returned)
        if not self.reported:
            self.reported, self.object_digest = kind, digest
            self.reported_at = now
            return True
        if (kind, digest) != (self.reported, self.object_digest):
            other = ", with another object" if kind is self.reported else ""
            raise ReportConflict(
                f"This ticket was already reported as `{self.reported}`{other}, and that report "
                "stands. If it was wrong, tell the effect's owner.",
                effect_id=self.effect,
            )
        return False

    def lease_lost(self, why: str) -> LeaseLost:
        next_step = "" if self.reported else " Stop if that is safe, and report in any case."
        return LeaseLost(f"{why}{next_step}", effect_id=self.effect)


def claim_key(worker: str, provider: str, claim_id: str) -> str:
    """A claim belongs to its principal, so the same id from another one is another claim."""
    return _digest(worker, provider, claim_id)


def _digest(*values: object) -> str:
    return hashlib.sha256(canonical(values).encode()).hexdigest()[:32]
