"""Tenants."""

from typing import Annotated

from fastapi import Path, Query, Response

from onceward.api.routing import Caller, router
from onceward.contract.requests import Paging
from onceward.contract.tenants import Tenant, TenantChange, TenantName
from onceward.contract.views import Page
from onceward.ledger.admin import tenants

routes = router("Tenants")
InPath = Annotated[TenantName, Path()]


@routes.get("/tenants")
async def list_tenants(caller: Caller, paging: Annotated[Paging, Query()]) -> Page[Tenant]:
    """Admin, auditor or operator. Lists the tenants that the caller may see."""
    return await caller.call(tenants.list_tenants, paging)


@routes.post("/tenants/{name:path}/disable")
async def disable_tenant(caller: Caller, name: InPath) -> Tenant:
    """Admin. Nothing more is admitted or sent for the tenant."""
    return await caller.call(tenants.set_disabled, name, True)


@routes.post("/tenants/{name:path}/enable")
async def enable_tenant(caller: Caller, name: InPath) -> Tenant:
    """Admin. Lets agents act for a disabled tenant again."""
    return await caller.call(tenants.set_disabled, name, False)


@routes.get("/tenants/{name:path}")
async def get_tenant(caller: Caller, name: InPath) -> Tenant:
    """Admin, auditor or operator. Reads one tenant."""
    return await caller.call(tenants.get_tenant, name)


@routes.put("/tenants/{name:path}", responses={201: {"model": Tenant, "description": "It is new."}})
async def put_tenant(
    caller: Caller, name: InPath, change: TenantChange, response: Response
) -> Tenant:
    """Admin. Adds a tenant, or replaces its variables."""
    tenant, is_new = await caller.call(tenants.put_tenant, name, change)
    response.status_code = 201 if is_new else 200
    return tenant
