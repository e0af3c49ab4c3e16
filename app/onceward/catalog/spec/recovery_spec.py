"""What a type does after an unknown outcome, as the file states it."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from onceward.catalog.spec.base import Cel, Period, Spec
from onceward.catalog.spec.requests import AnyRead
from onceward.catalog.spec.web import HeaderName
from onceward.contract.primitives import Duration


class Idempotency(Spec):
    """The provider does the same thing only once under one key."""

    header: HeaderName = "Idempotency-Key"
    lifetime: Period = timedelta(hours=24)
    """How long the provider is certain to remember a key."""


class Lookup(Spec):
    """A search at the provider for what an attempt may have done."""

    request: AnyRead
    matches: Cel
    """The list of matches on this page."""
    next_page: Cel | None = None
    """A map to add to the query for the next page, or null on the last."""
    page_in: Literal["query", "body"] = "query"
    """Where that map is added, for a provider that reads its cursor from the form or JSON."""
    page_size_param: str | None = None
    """The member of the request that sets a page's size. It is lowered if a page is over 1 MiB."""
    trust_absence: StrictBool = False
    """Whether finding nothing, once `settle` has passed, proves that nothing was done."""
    within: Period = timedelta(hours=24)
    """How long to keep asking."""

    @model_validator(mode="after")
    def _has_room_for_the_page(self) -> Self:
        if self.page_in == "body" and not self.request.has_body_members:
            raise ValueError("give the request a form or a json mapping, or remove page_in")
        return self

    @model_validator(mode="after")
    def _can_be_read_in_smaller_pages(self) -> Self:
        if (name := self.page_size_param) is None:
            return self
        if not self.request.can_lower_page_size:
            raise ValueError("remove page_size_param: only a lookup over HTTP lowers its page size")
        if not self.request.count_of(name):
            raise ValueError(
                f"page_size_param names {name}; "
                "give it as a whole number in the request's query, form or json"
            )
        if self.next_page is None:
            raise ValueError("page_size_param needs next_page, to reach the pages that follow")
        return self


class Backoff(Spec):
    """The wait between attempts: exponential, with jitter."""

    initial: Period = timedelta(seconds=1)
    max: Period = timedelta(minutes=5)

    @model_validator(mode="after")
    def _grows(self) -> Self:
        if self.max < self.initial:
            raise ValueError("give a max that is at least as long as initial")
        return self


class Recovery(Spec):
    """What to do when an attempt's outcome is unknown."""

    idempotency: Idempotency | None = None
    lookup: Lookup | None = None
    settle: Duration = timedelta(minutes=1)
    """The longest that a request can be delayed, plus the lookup's lag."""
    when_ambiguous: Literal["hold", "resend"] = "hold"
    """With neither key nor lookup: wait for an operator, or accept duplicates."""
    max_attempts: Annotated[int, Field(ge=1, le=1000, strict=True)] = 8
    backoff: Backoff = Backoff()
