"""Tokens for agents and workers, which an admin issues over the API."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from onceward.contract.primitives import Duration, Name, Request
from onceward.contract.rates import OpenLimit, RateLimit
from onceward.contract.requests import Scope
from onceward.contract.tenants import TenantPattern
from onceward.contract.views import Token
from onceward.contract.vocabulary import Role


def _lasts(lifetime: timedelta) -> timedelta:
    if lifetime < timedelta(seconds=1):
        raise ValueError("a token must last at least 1s")
    return lifetime


class NewToken(Request):
    """It never changes a principal that exists, so whatever is given must be as it is."""

    principal: Name
    """It is created if it is new."""
    roles: Annotated[list[Role], Field(min_length=1, fail_fast=True)] | None = None
    """`agent`, `worker` or both."""
    scopes: Annotated[list[Scope], Field(min_length=1, max_length=100)] | None = None
    tenants: Annotated[list[TenantPattern], Field(max_length=100)] | None = None
    """The tenants that it acts for. Left out, a new principal has the admin's own."""
    rate: RateLimit | None = None
    max_open: OpenLimit | None = None
    expires_in: Annotated[Duration, AfterValidator(_lasts)] = timedelta(days=90)


class IssuedToken(Token):
    token: str = Field(repr=False)
    """The bearer token. It is not stored, and no other answer shows it."""
