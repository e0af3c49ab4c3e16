"""What clients send."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool, StringConstraints

from onceward.contract.operating.situations import Situation
from onceward.contract.primitives import (
    MAX_BATCH,
    MAX_PAGE,
    Counter,
    DayOrTime,
    Duration,
    Json,
    JsonObject,
    Name,
    Reason,
    Request,
    Task,
    Time,
)
from onceward.contract.rates import OpenLimit, RateLimit
from onceward.contract.tenants import TenantName, TenantPattern
from onceward.contract.typed.search_term import SearchTerm
from onceward.contract.vocabulary import NextStep, Outcome, Role, State

Scope = Annotated[str, StringConstraints(max_length=255, pattern=r"^[^:\x00]+:[^\x00]+$")]
"""`TYPE_GLOB:RESOURCE_GLOB`, where `*` stands for any text."""
Grouping = Literal["state", "outcome", "type", "provider", "owner", "next_step", "tenant"]
_Amount = Annotated[int, Field(ge=0, lt=2**63)]


def _one_or_more(names: object) -> object:
    return [names] if isinstance(names, str) else names


def _object_or_text(params: object) -> object:
    if params is not None and not isinstance(params, dict | str):
        raise ValueError("send an object")
    return {} if params is None else params


_MOST_DEPENDENCIES = 32


def _few_enough(after: object) -> object:
    """Pydantic would count them only after making an error for each one that is wrong."""
    if isinstance(after, dict) and len(after) > _MOST_DEPENDENCIES:
        raise ValueError(f"name at most {_MOST_DEPENDENCIES} effects")
    return after


_After = Annotated[
    dict[Name, Name], Field(max_length=_MOST_DEPENDENCIES), BeforeValidator(_few_enough)
]


class Proposal(Request):
    type: Name
    key: Name | None = None
    """Names this one action for good. Derive it from the work and the step, never from a random
    value. It may come in the `Idempotency-Key` header, and a proposal with a task needs none."""
    task: Task | None = None
    """The host's name for the work that this is part of, such as a ticket. Within a task, a
    proposal with no key is a replay of an earlier effect with the same content."""
    tenant: TenantName | None = None
    """The customer at whose account it is done. It is implied if the principal has only one."""
    params: Annotated[JsonObject | str, BeforeValidator(_object_or_text)] = {}
    """An object, or the JSON text of one."""
    subject: Name | None = None
    """Whom the agent acts for."""
    reason: Annotated[str, StringConstraints(max_length=4000)] | None = None
    expires_in: Duration | None = None
    expires_at: Time | None = None
    not_before: Time | None = None
    after: _After | None = None
    """Effects that must be verified first, each by its id or its key."""
    repeat_of: Name | None = None
    """The id of an effect that this one deliberately repeats."""


class StepRequest(Request):
    version: Counter | None = None
    """The version that the caller saw. If the effect has changed since, the step is refused."""


class Approve(StepRequest):
    digest: Name
    reason: Reason | None = None


class Reasoned(StepRequest):
    """A step that requires a reason."""

    reason: Reason


class Cancel(StepRequest):
    reason: Reason | None = None


class Reconcile(StepRequest):
    reason: Reason | None = None


class Amend(StepRequest):
    digest: Name
    params: JsonObject
    """The whole new set of parameters."""
    reason: Reason | None = None


class Confirm(StepRequest):
    outcome: Literal["happened", "not_happened"]
    reason: Reason | None = None


class Resolve(Reasoned):
    version: Counter
    outcome: Literal["happened", "not_happened", "unknown"]
    result: JsonObject | None = None
    """For `happened`: what dependants and compensation read, such as the provider's id."""


class Redeliver(Reasoned):
    version: Counter
    accept_duplicate: StrictBool = False


class Assign(StepRequest):
    owner: Name
    reason: Reason | None = None


class Acquire(Request):
    instance: Name
    """A name that is unique to this process of the agent."""


class Commit(Request):
    epoch: Counter
    version: Counter
    data: Json
    effects: Annotated[list[Proposal], Field(max_length=MAX_BATCH)] = []


class NewPause(Request):
    """A pause stops the sends that match every field given, or all sends if only `reason` is."""

    reason: Reason
    provider: Name | None = None
    type: Name | None = None
    principal: Name | None = None
    tenant: TenantName | None = None


class PrincipalChange(Request):
    """Each field that is given replaces the principal's own."""

    roles: Annotated[list[Role], Field(fail_fast=True)] | None = None
    scopes: Annotated[list[Scope], Field(max_length=100)] | None = None
    groups: Annotated[list[Name], Field(max_length=100)] | None = None
    tenants: Annotated[list[TenantPattern], Field(max_length=100)] | None = None
    """The only tenants that it sees and acts for. With none, staff see all, and an agent or a
    worker acts for none."""
    links: Annotated[list[Name], Field(max_length=100)] | None = None
    """Other principals, or e-mail addresses, of the same person. They count as one voter.
    `slack:TEAM/USER` lets that account vote in Slack as this principal."""
    rate: RateLimit | None = None
    """How many new effects it may have admitted, such as `100/s`, or `none` for no limit."""
    max_open: OpenLimit | None = None
    """How many of its effects may be open at once, or `none` for no limit."""


class Paging(Request):
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 100
    cursor: Annotated[str, StringConstraints(max_length=1000, pattern=r"^[^\x00]+$")] | None = None
    order: Literal["asc", "desc"] = "asc"


class StrictOption(Request):
    strict: bool = False
    """If true, a name that could never match is refused. Otherwise it gives an empty list."""


class Filters(StrictOption):
    q: SearchTerm | None = None
    """Matches any part of an id, ref, key, task, subject or resource, in any letter case. It needs
    at least 3 characters, apart from the spaces and quotes around it. None is a wildcard."""
    state: Annotated[list[State], Field(fail_fast=True)] = []
    """Repeat this filter to match any of several states."""
    outcome: Outcome | None = None
    type: Name | None = None
    """A type, or a pattern in which `*` stands for any text."""
    provider: Name | None = None
    key: Name | None = None
    task: Task | None = None
    tenant: TenantName | None = None
    subject: Name | None = None
    resource: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")] | None = None
    principal: Name | None = None
    owner: Name | None = None
    run: Name | None = None
    after: Name | None = None
    """An effect's id. The filter matches the effects that depend on it."""
    needs_operator: bool | None = None
    unresolved: bool | None = None
    next_step: NextStep | None = None
    situation: Situation | None = None
    """With `provider`, it matches the effects of one row of the backlog."""
    since: DayOrTime | None = None
    """Matches effects created at or after this time. A day stands for its start in UTC."""
    until: DayOrTime | None = None
    """Matches effects created before this time."""
    unit: Name | None = None
    """The currency, or other unit, of the charge. The bounds on the amount need it."""
    min_amount: _Amount | None = None
    """Matches charges of at least this, in the unit's smallest part, such as cents."""
    max_amount: _Amount | None = None
    """Matches charges of at most this."""
    decimals: Annotated[int, Field(ge=0, le=4)] | None = None
    """As in a charge: the decimals of the two bounds, if they are not the currency's default."""
    approver: Annotated[list[Name], Field(max_length=20), BeforeValidator(_one_or_more)] = []
    """A person, by any of their principals or e-mail addresses. Repeat it for any of several."""
    config: Name | None = None
    """A digest, or the start of one. Matches effects with a decision under that configuration."""
    automatic: bool | None = None
    """Whether it was sent with no person's vote."""
    asserted: bool | None = None
    """Whether its outcome rests on a person's verdict or confirmation."""


class EffectQuery(Paging, Filters):
    pass


class SummaryQuery(Filters):
    by: Grouping = "state"


class BudgetQuery(Paging, StrictOption):
    name: Name | None = None
    per: Name | None = None
    """For a budget that is split by `per`, the value whose share to show."""
    tenant: TenantName | None = None
    """Shows only this tenant's shares."""


class TokenQuery(Paging, StrictOption):
    principal: Name | None = None
