"""The feed of events, and erasure."""

from enum import auto
from typing import Annotated

from pydantic import Field, StrictBool

from onceward.contract.open_enum import OpenEnum
from onceward.contract.primitives import MAX_PAGE, Name, Reason, Request, View
from onceward.contract.tenants import TenantName
from onceward.contract.views import Event
from onceward.contract.vocabulary import State


class FeedQuery(Request):
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 100
    cursor: Name | None = None
    """The `next_cursor` of the last page that was read. Omit it to read from the beginning."""


class Feed(View):
    items: list[Event]
    next_cursor: str
    """Where to resume, now or at any later time. An empty page has one too."""
    has_more: bool
    """Whether to ask again at once. This can be true even when the page is empty."""


class Erase(Request):
    subject: Name
    """The subject, spelt exactly as it is in the effects."""
    tenant: TenantName | None = None
    """Erases only within this tenant. It is implied if the caller is bound to just one."""
    reason: Reason
    """The reason stays in the history, so name the erasure request and not the person."""
    preview: StrictBool = False
    """If true, the answer says what would be erased, and nothing changes."""


class Need(OpenEnum):
    """Why an effect's payload cannot be erased yet."""

    OPEN = auto()
    WATCHED = auto()
    DEPENDANT = auto()


class Left(View):
    """An effect whose payload was not erased."""

    id: str
    state: State
    why: Need


class Erasure(View):
    preview: bool
    effects: int
    """How many effects' payloads were erased."""
    refusals: int
    """How many refused proposals' payloads were erased."""
    left: list[Left]
    """The subject's effects that still need their payloads. Erase again once they are finished."""
    budgets: list[str]
    """Budgets that keep a share's name, taken from an erased payload, until their window ends."""
