"""The parts that effects and their events are made of."""

from datetime import datetime
from typing import Annotated

from pydantic import Field
from pydantic.fields import FieldInfo

from onceward.contract.budgets import BudgetRaise
from onceward.contract.display import money
from onceward.contract.primitives import JsonObject, View
from onceward.contract.vocabulary import (
    CauseCode,
    ErrorCode,
    ObservationKind,
    Outcome,
    Role,
    Shows,
    Source,
    Window,
)

# The client also runs on pydantic before 2.12, where a dump has such a member even if it is null.
_OMITTED_IF_NULL = (
    Field(exclude_if=lambda value: value is None) if hasattr(FieldInfo, "exclude_if") else Field()
)
OptionalText = Annotated[str | None, _OMITTED_IF_NULL]
OptionalCount = Annotated[int | None, _OMITTED_IF_NULL]


class Charge(View):
    amount: int
    """The amount, in the unit's smallest part, such as cents."""
    unit: str
    decimals: OptionalCount = None
    """Present only where the configuration gives the currency other decimals than the default."""

    def __str__(self) -> str:
        return money(self.amount, self.unit, self.decimals)


class Cause(View):
    code: CauseCode
    message: str
    rule: OptionalText = None
    """The rule that denied it, or the limit that cannot judge it. Otherwise it is left out."""
    budget: OptionalText = None
    """The budget that has no room for it. Otherwise it is left out."""


class Requirement(View):
    """What one matching rule asks for."""

    rule: str
    approvals: int
    group: str | None = None
    """Only this group's members may vote."""
    not_subject: bool = False
    """The person whom the agent acts for may not vote."""


class Vote(View):
    by: str
    at: datetime
    reason: str | None = None
    roles: tuple[Role, ...] = ()
    """The voter's roles when the vote was given."""
    groups: tuple[str, ...] = ()


class Acknowledgement(View):
    """Who took notice that an effect closed without happening. The history has their reason."""

    by: str
    at: datetime


class Receipt(View):
    """What is kept of a provider's answer, with secrets removed."""

    status: int | None = None
    elapsed_ms: int = 0
    request_id: str | None = None
    excerpt: str | None = None


class Evidence(View):
    source: Source
    shows: Shows
    at: datetime
    message: str
    by: str | None = None
    """The person who asserted it. Null when it came from the provider."""
    receipt: Receipt | None = None


class Budget(View):
    name: str
    per: str | None = None
    """For a budget that is split by `per`, the value whose share this is."""
    tenant: OptionalText = None
    """The tenant whose share this is. Otherwise it is left out."""
    unit: str
    window: Annotated[Window | str, Field(union_mode="left_to_right")]
    """A part of the calendar, `total`, or the length of a rolling window, such as `30d`."""
    limit: int
    """The limit in force, with any raise."""
    held: int
    spent: int
    left: int
    resets_at: datetime | None = None
    """Null for `total`, and for a rolling window, which frees its spending bit by bit."""
    usual_limit: int | None = None
    """While the limit is raised, the one in the configuration."""
    raised_until: datetime | None = None
    raises: tuple[BudgetRaise, ...] = ()
    """Those in force, highest first. Agents are not shown them."""
    fault: OptionalText = None
    """Why a tenant's variables give no limit, so that nothing fits. Otherwise it is left out."""
    decimals: OptionalCount = None
    """Present only where the configuration gives the currency other decimals than the default."""

    @property
    def is_rolling(self) -> bool:
        return self.window[:1].isdigit()


class EventData(View):
    """The details of an event. Only those that apply are present."""

    outcome: Outcome | None = None
    cause: Cause | None = None
    reason: str | None = None
    digest: str | None = None
    params: JsonObject | None = None
    summary: str | None = None
    charge: Charge | None = None
    facts: JsonObject | None = None
    requirements: tuple[Requirement, ...] | None = None
    vote: Vote | None = None
    via: str | None = None
    """For a vote from Slack, the account that clicked, as `slack:TEAM/USER`."""
    attempt: int | None = None
    observation: ObservationKind | None = None
    receipt: Receipt | None = None
    result: JsonObject | None = None
    reply: JsonObject | None = None
    """An MCP tool's whole result, if `result` holds only what the type picked from it."""
    evidence: Evidence | None = None
    accept_duplicate: bool | None = None
    owner: str | None = None
    remark: str | None = None
    """`note` or `acknowledge`, on an `assigned` event that took that step and kept the owner."""
    effect: str | None = None
    """Another effect that this event concerns."""
    type: str | None = None
    key: str | None = None
    subject: str | None = None
    """Whom a refused proposal was for."""
    code: ErrorCode | None = None
    """Why a proposal was refused."""
    rule: str | None = None
    """The rule that refused it."""
    budget: str | None = None
    """The budget that refused it."""
    proposal: JsonObject | None = None
    """With `keep_refused_params`: the `params`, `task` and `reason` of a refused proposal."""
    record: JsonObject | None = None
    """The principal, token, pause or configuration that changed."""
