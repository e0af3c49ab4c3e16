"""Whether anything can take a provider's calls. While nothing can, its effects use no attempt."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from onceward.contract.primitives import format_time
from onceward.domain.tenants.accounts import Account, OfTenants

REFRESH_AFTER = timedelta(seconds=10)
"""An unchanged report is stored no more often than this."""
WORKER_GONE_AFTER = timedelta(minutes=1)
FAULT_STALE_AFTER = timedelta(minutes=5)
"""Dispatchers keep trying while work is due, so an older fault says nothing of the present."""
SOONEST_RETRY, LATEST_RETRY = timedelta(seconds=1), timedelta(minutes=1)


@dataclass(slots=True)
class Availability:
    """The latest news of one account, which every node shares. It decides nothing."""

    provider: str
    account_id: OfTenants = None
    tenant: OfTenants = None
    """Whose work last made a dispatcher try it."""
    fault: str | None = None
    """Why a dispatcher could not start the provider, shake hands with it, or read its secret."""
    failed_at: datetime | None = None
    worker_seen_at: datetime | None = None

    @property
    def account(self) -> Account:
        return Account(self.provider, self.account_id)

    def note_start(self, fault: str | None, now: datetime) -> bool:
        """Takes the result of a try to start the provider, and says if it is worth storing."""
        if fault == self.fault and (fault is None or _within(REFRESH_AFTER, self.failed_at, now)):
            return False
        self.fault, self.failed_at = fault, now if fault else None
        return True

    def note_worker(self, now: datetime) -> bool:
        """Takes a sign of life from a worker, and says if it is worth storing."""
        if _within(REFRESH_AFTER, self.worker_seen_at, now):
            return False
        self.worker_seen_at = now
        return True

    def why_no_worker(self, now: datetime, lease: timedelta) -> str | None:
        """A worker that is fully busy claims nothing, and may be silent for most of a `lease`."""
        if not self.worker_seen_at:
            return f"No worker has asked for the work of {self.provider} yet."
        if now - self.worker_seen_at >= max(WORKER_GONE_AFTER, lease + REFRESH_AFTER):
            since = format_time(self.worker_seen_at.replace(microsecond=0))
            return f"No worker for {self.provider} has been heard from since {since}."
        return None

    def why_not_ready(self, now: datetime) -> str | None:
        if fault := self.recent_fault(now):
            return f"{self.account.in_words} is not ready: {fault.rstrip('.')}."
        return None

    def recent_fault(self, now: datetime) -> str | None:
        return self.fault if _within(FAULT_STALE_AFTER, self.failed_at, now) else None


def next_try(due_at: datetime, now: datetime) -> datetime:
    """When to try a tenant's account again. Thousands may be unready, so the tries slow down."""
    return now + min(max((now - due_at) / 4, SOONEST_RETRY), LATEST_RETRY)


def socket_of(provider: str) -> str:
    """The name for news of a provider's Socket Mode, which holds up none of its calls."""
    return f"{provider}/socket"


def _within(span: timedelta, moment: datetime | None, now: datetime) -> bool:
    return moment is not None and timedelta(0) <= now - moment < span
