"""An effect's type as the file states it."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool

from onceward.catalog.kinds import executor_of
from onceward.catalog.spec.base import Cel, Identifier, Period, Sentence, Spec
from onceward.catalog.spec.evidence_spec import EvidenceSpec
from onceward.catalog.spec.recovery_spec import Recovery
from onceward.catalog.spec.requests import AnyRead, AnyRequest
from onceward.contract.currencies import Scale
from onceward.contract.primitives import Duration, JsonObject, Name
from onceward.contract.vocabulary import ObservationKind, Reversibility

_PIN = re.compile("sha256:[0-9a-fA-F]{64}")


def _amount(written: object) -> object:
    is_count = type(written) is int and 0 <= written < 2**63
    if not (is_count or (isinstance(written, str) and written.startswith("${"))):
        raise ValueError('write a whole number of minor units, or "${params.amount}"')
    return written


def _pin(written: object) -> object:
    if not (isinstance(written, str) and _PIN.fullmatch(written.strip())):
        raise ValueError("write sha256: and 64 hex digits, as `onceward import mcp` does")
    return written.strip().lower()


Pin = Annotated[str, BeforeValidator(_pin)]


class ChargeSpec(Spec):
    """What an effect costs, for budgets and for `recent.amount`."""

    amount: Annotated[int | str, BeforeValidator(_amount)]
    """In minor units, such as cents."""
    unit: Sentence
    """A currency, or any other unit. It is upper-cased."""


class ResponseRule(Spec):
    """What an answer means, where the defaults would be wrong."""

    when: Cel
    kind: ObservationKind = Field(alias="is")
    """Use `retry` and `refused` only for answers which prove that nothing was done."""
    message: Sentence | None = None
    """A template for the sentence that the history keeps."""
    retry_after: str | None = None
    """A duration, or a `${…}` that gives seconds. It replaces the answer's `Retry-After`."""
    resend: StrictBool = True
    """False ends the sending."""


class Precondition(Spec):
    """A check of the target at the provider, after admission and again before sending."""

    request: AnyRead
    require: Cel = "true"
    """If this is false, or the answer is 404, the effect is rejected."""
    message: Sentence | None = None
    """A template for the reason that is given when `require` is false."""
    facts: JsonObject = Field(default_factory=dict)
    """Templates for what approvers see of the target."""


class Compensation(Spec):
    """The effect that undoes this one."""

    type: Identifier
    params: JsonObject = Field(default_factory=dict)
    """Templates for its parameters."""


class TypeSpec(Spec):
    """One kind of thing that agents may propose."""

    provider: Identifier
    description: str = ""
    """What it does, for agents and approvers."""
    owner: Name = "operators"
    """Who must act when automation stops."""
    reversibility: Reversibility = Reversibility.IRREVERSIBLE
    expires_in: Period = timedelta(hours=24)
    """The default, and the most that a proposal may ask for."""
    params: JsonObject = Field(default_factory=dict)
    """A JSON Schema. Undeclared fields are refused unless it sets `additionalProperties`."""
    verbatim_params: StrictBool | None = None
    """Takes parameters as they are given: no field is refused as undeclared, filled in from a
    default, dropped as a null or read from text. For a schema that a tool has published."""
    vars: JsonObject = Field(default_factory=dict)
    """Constants for expressions."""
    sensitive: tuple[str, ...] = ()
    """Parameters that are masked everywhere but in the approver's view."""
    summary: Sentence | None = None
    """A template for the line that approvers read."""
    resource: Sentence | None = None
    """A template for what the effect acts on, which scopes match. By default, the type's name."""
    charge: ChargeSpec | None = None
    unique_by: Sentence | None = None
    """A template for the business identity: the same value under a new key is refused."""
    repeat_window: Duration | None = None
    """How long a closed effect stops one with the same content. `0s` switches the check off."""
    rejection_by: Sentence | None = None
    """A template for a value or a list, such as an email's recipients. A rejection then holds only
    those effects on its resource that share a value with it."""
    currency_decimals: Scale = None
    """`iso4217` counts minor units as that standard does. By default, as the whole file says."""
    checkpoint: StrictBool = False
    """Always needs a person's approval."""
    asks_approval: StrictBool | None = None
    """For `slack.approval`: only `notify` proposes it, and the service writes its message."""
    on_takeover: Literal["send", "reject"] = "send"
    """What becomes of an unsent effect when another instance takes over its run."""
    after: dict[Identifier, Identifier] = Field(default_factory=dict)
    """The dependencies that a proposal must name, with their types."""
    precondition: Precondition | None = None
    request: AnyRequest = Field(title="Request")
    pin: Pin | None = None
    """For `mcp`: the hash of the tool's definition. If that has changed, nothing is sent."""
    responses: tuple[ResponseRule, ...] = ()
    """The first match wins, then the defaults."""
    result: JsonObject | None = None
    """Templates for what to keep of `object`: the answer's JSON, a lookup's match or an event's."""
    recovery: Recovery = Recovery()
    evidence: EvidenceSpec
    compensation: Compensation | None = None

    @property
    def result_names(self) -> list[str]:
        executor = executor_of(type(self.request))
        own = executor.default_result if self.result is None else self.result
        return list(executor.fixed_result or own)
