"""The picture of an incident: what is stuck, by provider and situation."""

from datetime import datetime

from onceward.contract.operating.providers import ProviderStatus
from onceward.contract.operating.situations import Situation
from onceward.contract.primitives import DayOrTime, Name, View
from onceward.contract.requests import StrictOption
from onceward.contract.tenants import TenantName
from onceward.contract.values import Charge
from onceward.contract.vocabulary import NextStep, Step


class BacklogQuery(StrictOption):
    provider: Name | None = None
    type: Name | None = None
    """A type, or a pattern in which `*` stands for any text."""
    principal: Name | None = None
    tenant: TenantName | None = None
    owner: Name | None = None
    since: DayOrTime | None = None
    """Matches effects created at or after this time. A day stands for its start in UTC."""
    until: DayOrTime | None = None
    """Matches effects created before this time."""


class Figures(View):
    count: int
    totals: tuple[Charge, ...]
    """The sum of the charges in each unit."""
    since: datetime | None
    """When the trouble of the longest-affected effect began."""
    key_lapses_at: datetime | None
    """The nearest deadline of a key that is still live."""
    expires_at: datetime | None
    """When the first of the effects that wait to be sent expires."""
    expiring: int
    """How many of them expire within an hour."""


class TenantCount(View):
    name: str
    count: int


class BacklogRow(Figures):
    """The effects that a list gives for this `provider` and `situation`."""

    provider: str
    situation: Situation
    title: str
    advice: str
    """What is known of these effects, and what to do."""
    step: Step | None
    """The safe next step. Null if no step on the effects would help."""
    other_steps: tuple[Step, ...]
    next_step: NextStep | None
    """The effects' own `next_step`, which is null unless they are unresolved."""
    tenant_count: int = 0
    """How many tenants the effects belong to."""
    tenants: tuple[TenantCount, ...] = ()
    """The ten of them that have most."""


class ProviderBacklog(Figures):
    provider: str
    status: ProviderStatus | None = None
    """Its health and pauses. Null for an agent, and for a provider that is no longer configured."""
    rows: tuple[BacklogRow, ...]
    """The worst comes first. Each effect is in exactly one."""


class Backlog(Figures):
    at: datetime
    providers: tuple[ProviderBacklog, ...]
    """The worst comes first. A provider with nothing to show is left out."""
