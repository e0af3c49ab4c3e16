"""A pause stops sends. Proposals are still admitted, and reads still run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from onceward.contract.requests import NewPause
from onceward.contract.views import Pause
from onceward.domain.authority import globs


class Work(Protocol):
    """An effect, or a queue of them."""

    @property
    def provider(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def principal(self) -> str: ...
    @property
    def tenant(self) -> str | None: ...


class Extent(NamedTuple):
    """The work that matches every field given. `type` is a pattern."""

    provider: str | None = None
    type: str | None = None
    principal: str | None = None
    tenants: Sequence[str] = ()


def extents_of(pauses: Iterable[Pause]) -> list[Extent]:
    """Pauses that differ only in their tenant become one extent, which keeps a query short."""
    alike = defaultdict[Extent, list[str | None]](list)
    for pause in pauses:
        alike[Extent(pause.provider, pause.type, pause.principal)].append(pause.tenant)
    return [
        extent if None in tenants else extent._replace(tenants=list(filter(None, tenants)))
        for extent, tenants in alike.items()
    ]


def is_paused(pauses: Iterable[Pause], work: Work) -> bool:
    tenants = None, work.tenant
    return any(covers(pause, work) for pause in pauses if pause.tenant in tenants)


def covers(pause: Pause | NewPause, work: Work) -> bool:
    return (
        pause.principal in (None, work.principal)
        and pause.tenant in (None, work.tenant)
        and covers_type(pause, work.provider, work.type)
    )


def covers_type(pause: Pause | NewPause, provider: str, type: str) -> bool:
    """Whether it stops this type's sends, for one principal or tenant, or for all."""
    return pause.provider in (None, provider) and globs.matches(pause.type or "*", type)


def includes(wider: Pause, pause: Pause | NewPause) -> bool:
    """Whether `wider` stops every send that the pause does."""
    return (
        wider.provider in (None, pause.provider)
        and wider.principal in (None, pause.principal)
        and wider.tenant in (None, pause.tenant)
        and globs.matches(wider.type or "*", pause.type or "*")
    )


def repeats(request: NewPause, by: str, pause: Pause) -> bool:
    fields = NewPause.model_fields
    return pause.by == by and all(getattr(pause, each) == getattr(request, each) for each in fields)
