"""The pacing by which a pause is lifted gradually."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from onceward.contract.primitives import Request, View
from onceward.contract.requests import NewPause
from onceward.contract.views import Pause


class Pace(Request):
    first: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many sends must be accepted before the rest go."""
    per_second: Annotated[float, Field(ge=0.01, le=10_000, allow_inf_nan=False)] = 5
    """How fast the rest go. The provider's own `rate` still applies."""


class NewPacing(Pace, NewPause):
    """Paces the sends that match every field given, as if they had been paused and then paced."""


class Forecast(View):
    queued: int
    """How many effects wait to be sent, not counting those due more than 15 minutes from now."""
    seconds: int
    """The least time that sending them takes."""
    expiring: int | None
    """About how many would expire before their turn. Null if that was not worked out."""


class Pacing(View):
    """A pause that is being lifted gradually. It is not in force, unless errors bring it back."""

    pause: Pause
    first: int
    per_second: float
    by: str
    at: datetime
    sent: int
    """How many effects have been let out."""
    accepted: int
    left: Forecast
