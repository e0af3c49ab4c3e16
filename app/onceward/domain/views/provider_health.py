"""A provider's health, from its limiter and its availability."""

from datetime import datetime
from typing import NamedTuple

from onceward.contract.operating.providers import Health
from onceward.domain.delivery.health_signs import Streak
from onceward.domain.delivery.limiter import ProviderLimiter


class Diagnosis(NamedTuple):
    health: Health
    summary: str
    streak: Streak | None = None
    next_try_at: datetime | None = None


def diagnose(limiter: ProviderLimiter, unavailable: str | None, now: datetime) -> Diagnosis:
    """Of several troubles, it names the one that holds back the most."""
    signs, latest = limiter.signs, limiter.signs.failures or limiter.signs.failed_reads
    failed = _in_a_row(limiter.failures, "send", "failed")
    if unavailable:
        return Diagnosis(Health.UNAVAILABLE, unavailable)
    if limiter.probe_at:
        summary = f"{failed} Only an occasional trial is sent."
        return Diagnosis(Health.BREAKER_OPEN, summary, signs.failures, limiter.opens_at(now))
    if limiter.shut_until and limiter.shut_until > now:
        summary = "It has asked for a wait before the next send."
        return Diagnosis(Health.ASKED_TO_WAIT, summary, latest, limiter.shut_until)
    if limiter.failures:
        return Diagnosis(Health.FAILING, failed, signs.failures)
    if reads := signs.failed_reads:
        summary = _in_a_row(reads.count, "precondition read", "failed")
        return Diagnosis(Health.READS_FAILING, f"{summary} Effects that need one wait.", reads)
    if refusals := signs.refusing:
        return Diagnosis(
            Health.REFUSING, _in_a_row(refusals.count, "send", "been refused"), refusals
        )
    if not signs.well_since:
        return Diagnosis(Health.UNTRIED, "No answer to a send has been seen yet.")
    return Diagnosis(Health.HEALTHY, "It accepts sends.")


def _in_a_row(count: int, noun: str, what: str) -> str:
    if count == 1:
        return f"The last {noun} has {what}."
    return f"{count:,} {noun}s in a row have {what}."
