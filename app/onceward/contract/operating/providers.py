"""How each provider is doing."""

from datetime import datetime
from enum import auto

from onceward.contract.open_enum import OpenEnum
from onceward.contract.primitives import View
from onceward.contract.views import Pause


class Health(OpenEnum):
    """What the latest calls showed. `untried` means that no answer has been seen yet."""

    UNAVAILABLE = auto()
    BREAKER_OPEN = auto()
    ASKED_TO_WAIT = auto()
    FAILING = auto()
    READS_FAILING = auto()
    REFUSING = auto()
    UNTRIED = auto()
    HEALTHY = auto()


class ProviderError(View):
    at: datetime
    message: str
    effect: str | None
    """The effect whose call met it. Null unless the caller may see that effect."""


class AccountStatus(View):
    """A tenant's own account at a provider."""

    tenant: str
    """If several tenants have this account, it is the one whose call came last."""
    health: Health
    summary: str
    since: datetime | None
    last_error: ProviderError | None
    next_try_at: datetime | None


class ProviderStatus(View):
    name: str
    health: Health
    """Where tenants have accounts of their own, that of the worst one that the caller may see."""
    summary: str
    """The health, as a sentence."""
    since: datetime | None
    last_error: ProviderError | None
    next_try_at: datetime | None
    """When a send may next go, while its breaker is open or it has asked for a wait."""
    rate: str | None
    paused: bool
    """Whether pauses stop all of its sends."""
    pauses: list[Pause]
    """The pauses that stop some or all of its sends."""
    paced: bool
    """Whether a pacing slows some or all of its sends."""
    held: bool
    """Whether a failover or a restore holds every send."""
    accounts_in_trouble: int = 0
    """How many tenants' accounts are not well. It is 0 in the status for a single tenant."""
    accounts: tuple[AccountStatus, ...] = ()
    """The worst twenty of them."""
