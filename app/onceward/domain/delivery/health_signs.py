"""What a provider's latest answers say of its health. They are shown, and decide nothing."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.calls import Inspection, Observation

RUN_OF_REFUSALS = 5
"""One refusal is about its effect. This many in a row are about the provider or the account."""
READ_FAULT_LASTS = timedelta(minutes=15)
"""A read that still matters is tried again, so an acceptance outweighs an older fault."""


@dataclass(frozen=True, slots=True)
class Streak:
    """Errors of one kind in a row. It keeps none of an answer's text, which erasure would miss."""

    count: int
    since: datetime
    at: datetime
    effect: str
    error: str


@dataclass(frozen=True, slots=True)
class HealthSigns:
    """A provider that stays healthy leaves these equal, so that nothing need be written."""

    well_since: datetime | None = None
    failures: Streak | None = None
    refusals: Streak | None = None
    failed_reads: Streak | None = None

    @property
    def refusing(self) -> Streak | None:
        if self.refusals and (self.refusals.count >= RUN_OF_REFUSALS or not self.well_since):
            return self.refusals
        return None

    def after(self, answer: Observation | Inspection, effect: str, now: datetime) -> "HealthSigns":
        def longer(streak: Streak | None) -> Streak:
            count, since = (streak.count, streak.since) if streak else (0, now)
            return Streak(count + 1, since, now, effect, error_in(answer))

        if isinstance(answer, Inspection):
            if answer.holds is None:
                return replace(self, failed_reads=longer(self.failed_reads))
            if self.failed_reads:
                return replace(self, failed_reads=None, well_since=self.well_since and now)
            return self
        if answer.kind is ObservationKind.REFUSED:
            well_since = self.well_since and (now if self.failures else self.well_since)
            return HealthSigns(well_since, None, longer(self.refusals), self.failed_reads)
        if answer.kind is not ObservationKind.ACCEPTED:
            return replace(self, failures=longer(self.failures))
        reads = self.failed_reads
        recent = reads if reads and now - reads.at < READ_FAULT_LASTS else None
        recovered = self.failures or self.refusing or reads != recent
        return HealthSigns(now if recovered else self.well_since or now, failed_reads=recent)


def error_in(answer: Observation | Inspection) -> str:
    """Says what went wrong in words of our own, which anyone may read."""
    if isinstance(answer, Inspection):
        what = "A precondition could not be read"
    elif answer.kind is ObservationKind.REFUSED:
        what = "A send was refused"
    elif answer.kind is ObservationKind.RETRY:
        what = "A send failed"
    else:
        what = "A send's outcome is unknown"
    status = answer.receipt.status if answer.receipt else None
    return f"{what} (status {status})." if status else f"{what}."
