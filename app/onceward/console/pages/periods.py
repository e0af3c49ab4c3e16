"""The periods that the overview covers. Each ends now, and is exactly as long as its name says."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from onceward.store.times import EPOCH


@dataclass(frozen=True, slots=True)
class Period:
    name: str
    words: str
    step: timedelta
    steps: int
    label_every: int
    label_format: str

    def since(self, now: datetime) -> datetime:
        """It is a whole second, so that a link to a list can carry it."""
        return now.replace(microsecond=0) - self.step * self.steps

    def starts(self, now: datetime) -> list[datetime]:
        """The start of each step that the period touches. The last step contains `now`."""
        last = now - (now - EPOCH) % self.step
        return [last - self.step * back for back in range(self.steps, -1, -1)]


PERIODS = {
    each.name: each
    for each in (
        Period("1h", "hour", timedelta(minutes=2), 30, 6, "%H:%M"),
        Period("24h", "24 hours", timedelta(hours=1), 24, 6, "%H:%M"),
        Period("7d", "7 days", timedelta(days=1), 7, 2, "%b %d"),
        Period("30d", "30 days", timedelta(days=1), 30, 6, "%b %d"),
    )
}
