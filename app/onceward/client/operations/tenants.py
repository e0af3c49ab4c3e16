"""Tenants."""

from collections.abc import Mapping
from typing import Any

from onceward.client.encoding import encode
from onceward.client.flows import Call, Flow, Listing, fetch
from onceward.contract.primitives import Request
from onceward.contract.tenants import Tenant, TenantChange, TenantName
from onceward.contract.validation import validated
from onceward.contract.views import Page


class _Named(Request):
    name: TenantName


def put_tenant(name: str, vars: Mapping[str, Any]) -> Flow[Tenant]:
    """Adds a tenant, or replaces all of its variables. They must not be secrets."""
    body = encode(TenantChange, vars=vars)
    return fetch(Tenant, Call("PUT", _path(name), body, replayable=True))


def get_tenant(name: str) -> Flow[Tenant]:
    """One tenant, with its variables."""
    return fetch(Tenant, Call("GET", _path(name)))


def list_tenants() -> Listing[Tenant]:
    """The tenants that the caller may see, by name."""
    return Listing(Page[Tenant], "/v1/tenants")


def disable_tenant(name: str) -> Flow[Tenant]:
    """Refuses the tenant's proposals, and rejects its effects that have not been sent."""
    return fetch(Tenant, Call("POST", f"{_path(name)}/disable"))


def enable_tenant(name: str) -> Flow[Tenant]:
    """Lets agents act for a disabled tenant again."""
    return fetch(Tenant, Call("POST", f"{_path(name)}/enable"))


def _path(name: str) -> str:
    return f"/v1/tenants/{validated(_Named, {'name': name}).name}"
