"""Where providers send their events. A signature stands in for the bearer token."""

from typing import Annotated

from fastapi import APIRouter, Path, Request

from onceward.api.problems import documented
from onceward.api.routing import PathName, limited_body, service_of
from onceward.contract.primitives import View
from onceward.contract.tenants import TenantName
from onceward.ledger.delivery.provider_events import receive

routes = APIRouter(prefix="/v1", tags=["Webhooks"])

_ANY_JSON = {
    "description": "The provider's event, byte for byte as it was signed.",
    "content": {"application/json": {"schema": {}}},
}


class EventTaken(View):
    effects: list[str]
    """The ids of the effects that the event is about. Empty if it is about none."""


@routes.post(
    "/webhooks/{provider}",
    responses=documented(401, 404, 413, 422, 503),
    openapi_extra={"requestBody": _ANY_JSON},
)
async def receive_event(provider: PathName, request: Request) -> EventTaken:
    """Takes a provider's signed event as evidence, and answers once that is committed.

    The provider's `webhook.scheme` says which headers hold the signature: `webhook-id`,
    `webhook-timestamp` and `webhook-signature`; the same with `svix-`; or `Stripe-Signature`.
    A signature that is wrong, or more than five minutes old or early, gets 401.
    """
    service, body = service_of(request), await limited_body(request)
    effects = await receive(service.ledger, provider, request.headers, body, service.clock())
    return EventTaken(effects=effects)


@routes.post(
    "/webhooks/{provider}/{tenant}",
    responses=documented(401, 404, 413, 422, 503),
    openapi_extra={"requestBody": _ANY_JSON},
)
async def receive_tenant_event(
    provider: PathName, tenant: Annotated[TenantName, Path()], request: Request
) -> EventTaken:
    """Takes an event in the same way, where each tenant has a `webhook.secret` of its own."""
    service, body = service_of(request), await limited_body(request)
    now = service.clock()
    return EventTaken(
        effects=await receive(service.ledger, provider, request.headers, body, now, tenant)
    )
