"""A person's session in the console. It is live only while the database has a record of it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from onceward.domain.admin.continuity import Gap

LONGEST = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    """The hash of a secret that only the browser has."""
    principal: str
    expires_at: datetime
    gap_since: datetime | None
    """The start of the gap that the database was known to have at sign-in, if any."""

    def is_live(self, now: datetime, gap: Gap | None) -> bool:
        """What a restore or a failover lost may include the end of a session from before it."""
        return now < self.expires_at and (not gap or gap.since == self.gap_since)
