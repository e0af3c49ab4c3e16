"""What the service answers with."""

from datetime import datetime
from typing import Generic, TypeVar

from pydantic import ConfigDict, Field, field_serializer

from onceward.contract.primitives import Duration, Json, JsonObject, View
from onceward.contract.problems import Problem
from onceward.contract.values import (
    Acknowledgement,
    Budget,
    Cause,
    Charge,
    EventData,
    Evidence,
    OptionalCount,
    OptionalText,
    Requirement,
    Vote,
)
from onceward.contract.vocabulary import (
    EventKind,
    EvidenceKind,
    Guarantee,
    NextStep,
    Outcome,
    Reversibility,
    Role,
    State,
    Step,
)

Item = TypeVar("Item")


class Page(View, Generic[Item]):
    # Pydantic would search every loaded module for the source of each `Page[...]`, which is slow.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[Item]
    next_cursor: str | None = Field(
        default=None, description="Pass it as `cursor` for the next page. Null on the last."
    )


class NamedVote(Vote):
    display_name: str | None = None
    """The voter's name at single sign-on. They may have chosen it, so never show it alone."""
    email: str | None = None


class Approver(View):
    name: str
    display_name: str | None = None
    """Their name at single sign-on. They may have chosen it, so never show it alone."""
    email: str | None = None


class Approval(View):
    required: int
    """How many people must approve."""
    votes: tuple[NamedVote, ...]
    rules: tuple[Requirement, ...]
    """The rules that matched."""
    needed: tuple[Requirement, ...] = ()
    """While it is pending: each rule that is not yet met, with the `approvals` that it lacks."""
    approvers: tuple[Approver, ...] = ()
    """Whose approval stands, or stood at an attempt. Unlike `votes`, this outlives erasure."""
    automatic: bool = False
    """It was sent with no person's vote."""


class EvidenceStatus(View):
    required: EvidenceKind
    last: Evidence | None
    no_news: Evidence | None = None
    """Why a `reconcile` learnt nothing. It is set only in the answer to that step."""


class Waiting(View):
    reason: str
    """`failover`, `pause`, `precondition`, `budget`, `dependency`, `retry_after`, `breaker`,
    `rate`, `not_before` or `backoff`. Later versions may add others."""
    message: str
    until: datetime | None = None
    """The earliest time at which the effect may proceed. Null when nobody knows."""


class Compensation(View):
    id: str
    status: str
    """`proposed`, `unconfirmed` (it may have happened), `failed` (it closed without happening)
    or `done`."""
    state: State
    """The state of the compensating effect."""
    message: str


class Effect(View):
    id: str
    type: str
    key: str
    task: str | None = None
    """The piece of work that it was proposed for, as the agent's host named it."""
    tenant: str | None = None
    """The customer at whose account it is done."""
    ref: str
    """The provider's idempotency key, and the marker that lookups search for."""
    state: State
    outcome: Outcome
    advice: str
    """What a model may claim about this effect, and what it should do next."""
    cause: Cause
    params: JsonObject
    summary: str
    principal: str
    subject: str | None
    reason: str | None
    """The agent's own account of why. Nothing checks it."""
    provider: str
    resource: str
    charge: Charge | None
    digest: str
    """A hash of the content and the type's version. An approval must quote it."""
    approval: Approval
    facts: JsonObject | None
    """What the type's precondition read at the provider."""
    created_at: datetime
    updated_at: datetime
    not_before: datetime | None
    expires_at: datetime | None
    """Null while dependencies are outstanding, unless the proposal fixed it."""
    attempts: int
    key_lapses_at: datetime | None
    """When the provider's key stops making a resend safe."""
    result: JsonObject | None
    evidence: EvidenceStatus
    owner: str
    needs_operator: bool
    next_step: NextStep | None
    """The safe way forward. Null unless the effect is unresolved."""
    next_actions: tuple[Step, ...]
    run: str | None
    after: dict[str, str]
    repeat_of: str | None
    compensates: str | None
    compensated_by: str | None
    """The latest compensation that was proposed, whatever became of it."""
    erased: bool
    """Its payloads are gone, by retention or on request."""
    version: int
    waiting: Waiting | None = None
    """What delays the effect now, other than approval. It can change while `version` does not."""
    compensation: Compensation | None = None
    """What became of `compensated_by`. It can change while `version` does not."""
    more_actions: tuple[Step, ...] = ()
    """Permitted steps that the first clients do not know, and so cannot be in `next_actions`."""
    acknowledged: Acknowledgement | None = None
    configs: tuple[str, ...] = ()
    """The digests of the configurations that it was decided under, in order, from its admission."""
    configs_inferred: bool = False
    """Some of its events are too old to name one, so their place in the history had to tell."""


class Event(View):
    stream: str
    """An effect's id, or the part of the service's own history that the event belongs to."""
    seq: int
    kind: EventKind
    state: State | None
    at: datetime
    actor: str
    data: EventData
    hash: str
    config: str | None = None
    """For a decision, the digest of the configuration that it was made under."""

    @field_serializer("data")
    def _only_what_applies(self, data: EventData) -> JsonObject:
        return {
            name: value for name, value in data.model_dump(mode="json").items() if value is not None
        }


class BatchResult(View):
    items: list[Effect | Problem]
    """One for each proposal, in order."""


class Decision(View):
    """What would become of a proposal. Nothing was stored."""

    allowed: bool
    explanation: str
    state: State | None = None
    """The state that it would be in."""
    replay_of: str | None = None
    """The effect that its key already names."""
    params: JsonObject | None = None
    summary: str | None = None
    resource: str | None = None
    charge: Charge | None = None
    approval: Approval | None = None
    budgets: tuple[Budget, ...] = ()
    """The budgets that it would draw on, as they stand without it."""
    unjudged: tuple[str, ...] = ()
    """The rules and budgets that need the provider's facts, which a dry run does not read. They
    may yet reject it or ask for approvals."""
    problem: Problem | None = None


class SummaryRow(View):
    group: str | None
    count: int
    totals: tuple[Charge, ...]
    key_lapses_at: datetime | None
    """The nearest deadline of a key that is still live."""


class EffectType(View):
    name: str
    version: str
    description: str
    provider: str
    owner: str
    reversibility: Reversibility
    params: JsonObject
    """A JSON Schema."""
    after: dict[str, str]
    """The dependencies that a proposal must name, with their types."""
    expires_in: Duration
    evidence: EvidenceKind
    guarantee: Guarantee
    guarantee_text: str
    compensation: str | None
    repeat_window: Duration | None = None
    """How long a closed effect stops the same from being done again, if the type itself says."""


class Run(View):
    name: str
    epoch: int
    version: int
    data: Json
    effects: list[Effect]
    tenant: OptionalText = None


class Principal(View):
    name: str
    roles: tuple[Role, ...]
    scopes: tuple[str, ...]
    groups: tuple[str, ...]
    disabled: bool
    tenants: tuple[str, ...] = ()
    """Patterns of the only tenants that it sees and acts for."""
    rate: OptionalText = None
    """How many new effects it may have admitted, for each tenant. With no limit it is left out."""
    max_open: OptionalCount = None
    """How many of its effects may be open, for each tenant. With no limit it is left out."""
    links: tuple[str, ...] = ()
    """The principals, addresses and Slack accounts that an admin says are the same person."""
    aliases: tuple[str, ...] = ()
    """The subjects and e-mail addresses that its tokens from single sign-on have shown."""
    same_person_as: tuple[str, ...] = ()
    """The other principals with which it counts as one voter."""
    display_name: str | None = None
    """Its name at single sign-on. A person may have chosen it, so never show it alone."""
    email: str | None = None
    """Its address at single sign-on, unless the issuer calls that unverified."""


class Identity(Principal):
    token_id: str | None
    expires_at: datetime
    note: str | None
    """Why the caller has no rights, when that is so."""


class Token(View):
    id: str
    principal: str
    issued_at: datetime
    expires_at: datetime
    revoked: bool


class PacingStop(View):
    at: datetime
    by: str
    why: str
    sent: int
    accepted: int


class Pause(View):
    id: str
    reason: str
    provider: str | None
    type: str | None
    principal: str | None
    tenant: str | None = None
    by: str
    at: datetime
    stopped: PacingStop | None = None
    """Why the pause came back, the last time that it was being lifted gradually."""
