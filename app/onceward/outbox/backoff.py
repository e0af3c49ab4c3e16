"""Holds rows back while the service has asked the relay's principal to wait."""

import logging
from datetime import datetime, timedelta

from onceward.contract.problems import OverQuota
from onceward.outbox.rows import Staged, Verdict

log = logging.getLogger(__name__)

_LONGEST_SECONDS = 60
"""An admin may raise the quota meanwhile, so the relay asks again after this long at most."""
# It names no time, so that a row that goes on waiting is not written again.
_WAITING = Verdict.waiting(OverQuota("It waits for room in its principal's rate or max_open."))


class Backoff:
    """Each tenant has a quota of its own, so one's wait holds back no other's rows."""

    def __init__(self) -> None:
        self._until: dict[str | None, datetime] = {}

    def obstacle(self, row: Staged, now: datetime) -> Verdict | None:
        return _WAITING if now < self._until.get(row.proposal.tenant, now) else None

    def learn(self, row: Staged, verdict: Verdict, now: datetime) -> Verdict:
        """Returns the verdict to record."""
        tenant = row.proposal.tenant
        if not (verdict.problem and (seconds := verdict.problem.retry_after)):
            return verdict
        if tenant not in self._until:
            log.warning("rows wait for their principal's rate or max_open")
        self._until[tenant] = now + timedelta(seconds=min(seconds, _LONGEST_SECONDS))
        return _WAITING
