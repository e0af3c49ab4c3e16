"""An account's health, from its limiter and its availability."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from onceward.contract.operating.providers import Health
from onceward.domain.delivery.health_signs import Streak
from onceward.domain.delivery.limiter import ProviderLimiter

WELL = Health.HEALTHY, Health.UNTRIED


class AccountState(NamedTuple):
    limiter: ProviderLimiter
    unavailable: str | None = None
    """Why nothing takes its calls, if that is so."""


class Diagnosis(NamedTuple):
    health: Health
    summary: str
    streak: Streak | None = None
    next_try_at: datetime | None = None
    well_since: datetime | None = None

    @property
    def since(self) -> datetime | None:
        return self.streak.since if self.streak else self.well_since


def diagnose(state: AccountState, now: datetime) -> Diagnosis:
    """Of several troubles, it names the one that holds back the most."""
    limiter, unavailable = state
    signs, latest = limiter.signs, limiter.signs.failures or limiter.signs.failed_reads
    failed = _in_a_row(limiter.failures, "send", "failed")
    if limiter.refuses_credentials:
        failed += " The provider refuses the credentials, so replace them."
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
    return Diagnosis(Health.HEALTHY, "It accepts sends.", well_since=signs.well_since)


def for_one_of_its_users(diagnosis: Diagnosis) -> Diagnosis:
    """A tenant is told what holds back its sends, but nothing of the other tenants' calls."""
    match diagnosis.health:
        case Health.UNAVAILABLE | Health.ASKED_TO_WAIT:
            return diagnosis._replace(streak=None)
        case Health.BREAKER_OPEN:
            summary = "Sends keep failing. Only an occasional trial is sent."
            return diagnosis._replace(summary=summary, streak=None)
    return Diagnosis(Health.HEALTHY, "It takes sends.")


def of_accounts(troubled: Sequence[Diagnosis]) -> Diagnosis:
    """The health of a provider whose accounts are tenants' own. Give the worst first."""
    if not troubled:
        return Diagnosis(Health.HEALTHY, "No tenant's account is in trouble.")
    count = len(troubled)
    some = "One tenant's account is" if count == 1 else f"{count:,} tenants' accounts are"
    return Diagnosis(troubled[0].health, f"{some} in trouble, which holds back no other account.")


def _in_a_row(count: int, noun: str, what: str) -> str:
    if count == 1:
        return f"The last {noun} has {what}."
    return f"{count:,} {noun}s in a row have {what}."
