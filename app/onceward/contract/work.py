"""What a worker and the service say to each other: claim, extend and report."""

import math
from contextlib import suppress
from enum import auto
from typing import Annotated, Any

from pydantic import ConfigDict, Field, StringConstraints

from onceward.contract.open_enum import OpenEnum
from onceward.contract.primitives import (
    MAX_WAIT_SECONDS,
    Json,
    JsonObject,
    Name,
    Request,
    View,
    parse_duration,
)
from onceward.contract.vocabulary import ObservationKind

MAX_TICKETS = 200
"""The most tickets that one claim may ask for."""

ClaimId = Annotated[str, StringConstraints(min_length=16, max_length=255, pattern=r"^[!-~]+$")]


class TicketKind(OpenEnum):
    """A `send` is an attempt at the effect. A `read` is a lookup, a read-back or a precondition."""

    SEND = auto()
    READ = auto()


class WorkClaim(Request):
    provider: Name
    claim_id: ClaimId
    """A new random value for each claim. Send it again only if the answer was lost: a repeat gives
    those of the same tickets that are still unreported and in time, and takes no more."""
    max: Annotated[int, Field(ge=1, le=MAX_TICKETS)] = 1
    """The most tickets to give. Ask only for as many as can start at once."""
    wait: Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS)] = 0
    """How many seconds to wait if there is no work."""


class Ticket(View):
    """One call of a function. Run it at most once, and do not start it when its time is up."""

    ticket: str
    kind: TicketKind
    function: str
    arguments: JsonObject
    ref: str
    """The effect's idempotency key, which is the same for a resend and for a lookup."""
    effect_id: str
    tenant: str | None = None
    """The customer for whom the call is made."""
    account: str | None = None
    """The provider's `account`, with the tenant's values. All calls of an effect have the same."""
    attempt: int
    """The number of this attempt. For a read, it is the number of attempts so far."""
    seconds_left: float
    """How long the lease lasts from when the answer left. Counting it from when the claim was
    sent, plus `waited`, is always safe."""


class Tickets(View):
    items: tuple[Ticket, ...]
    waited: float = 0
    """How many seconds the service held the claim before it answered."""


class Lease(View):
    seconds_left: float
    """How long the lease now lasts. At the ticket's limit, an extension adds nothing to it."""


class WorkReport(Request):
    """How a function ended. Only `is` must be valid: a fault elsewhere never loses the outcome."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    kind: ObservationKind = Field(alias="is")
    """`accepted` if it returned. `refused` and `retry` say that nothing was done, and `unknown`
    that it failed part of the way. A read is evidence only if it is `accepted`, except that
    `refused` fails a precondition."""
    object: Json = None
    """What the function returned, which the type's expressions read as `object`."""
    object_omitted: bool = False
    """True if the function returned a value that could not be sent. An expression that needs
    `object` then cannot tell, where it would otherwise take the value for null."""
    message: str | None = None
    """Why, in a sentence for the history."""
    retry_after: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """How many seconds to leave the provider alone."""


class Reported(View):
    repeated: bool
    """True if the ticket had been reported before, and so nothing has changed."""


def seconds_to_wait(written: Any) -> float | None:
    """Reads a `retry_after`. One that makes no sense is dropped, so that the outcome is kept."""
    with suppress(ValueError):
        return max(parse_duration(written).total_seconds(), 0)
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= (seconds := float(written)) < math.inf:
            return seconds
    return None
