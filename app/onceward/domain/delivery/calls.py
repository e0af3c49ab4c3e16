"""What goes to a provider and what comes back, as values."""

from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum, auto

from onceward.contract.primitives import JsonObject
from onceward.contract.values import Receipt
from onceward.contract.vocabulary import ObservationKind, Shows, Source

StoredCall = JsonObject
"""An effect's call as its first attempt fixed it. Only the executor of its `kind` looks inside."""


class CredentialFault(StrEnum):
    """Why a call came to nothing, when that is the account's fault and not the effect's."""

    MISSING = auto()
    REFUSED = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What one attempt's answer, or the lack of one, says."""

    kind: ObservationKind
    message: str
    receipt: Receipt | None = None
    result: JsonObject | None = None
    reply: JsonObject | None = None
    """The kind's default result, for the gateway, if the type's own has taken its place."""
    retry_after: timedelta | None = None
    resend: bool = True
    """False when the type's rule for this answer forbids any further attempt."""
    credentials: CredentialFault | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """What a lookup, a read-back, a provider's event or a person says became of an effect.

    A lookup with no match shows `absent`. The recovery rules decide what that proves.
    """

    source: Source
    shows: Shows
    message: str
    receipt: Receipt | None = None
    result: JsonObject | None = None
    retry_after: timedelta | None = None
    credentials: CredentialFault | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Inspection:
    """What a precondition, or the check of a pin, found at the provider."""

    holds: bool | None
    """None when the provider could not say."""
    message: str
    facts: JsonObject = field(default_factory=dict)
    receipt: Receipt | None = None
    retry_after: timedelta | None = None
    is_of_pin: bool = False
    """True if it says only whether the type's pin matches, and nothing of a precondition."""


Reading = Finding | Inspection
"""What a call that changes nothing brought back."""
