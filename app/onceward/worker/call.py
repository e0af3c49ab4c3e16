"""What a worker's function is given, and what it raises to say that it did nothing."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True, kw_only=True)
class Call:
    """The first argument of every function."""

    ref: str
    """The idempotency key. A resend has the same one, so give it to whatever drops repeats."""
    effect_id: str
    attempt: int
    """The effect's attempts are counted from 1."""
    tenant: str | None = None
    """The customer for whom the call is made."""
    account: str | None = None
    """The provider's `account`, with the tenant's values. All calls of an effect have the same."""


class Refused(Exception):
    """Nothing was done, and another attempt would not help. The effect fails with this message."""


class Retry(Exception):
    """Nothing was done, and another attempt may succeed. `after` is the least time to wait."""

    def __init__(self, message: str = "", *, after: float | timedelta | str | None = None) -> None:
        super().__init__(message)
        self.after = after
