"""Where Slack sends clicks. Its signature stands in for the bearer token."""

from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.background import BackgroundTask

from onceward.api.problems import documented
from onceward.api.routing import PathName, limited_body, service_of
from onceward.contract.problems import NotFound
from onceward.contract.strict_json import parse_json
from onceward.ledger.admin.configure import current_catalog
from onceward.slack.answering import answer
from onceward.slack.app import apps_in

routes = APIRouter(prefix="/v1", tags=["Webhooks"])

_FORM = {"type": "object", "properties": {"payload": {"type": "string"}}}
_INTERACTION = {
    "description": "Slack's interaction, byte for byte as it was signed.",
    "content": {"application/x-www-form-urlencoded": {"schema": _FORM}},
}


@routes.post(
    "/slack/{provider}",
    response_class=Response,
    responses=documented(401, 404, 413, 422, 503),
    openapi_extra={"requestBody": _INTERACTION},
)
async def receive_click(provider: PathName, request: Request) -> Response:
    """Takes a click on Approve or Reject in Slack, and answers once the vote is committed.

    A signature that is wrong, or more than five minutes old or early, gets 401. A click that is
    refused gets 200, as Slack requires, and the person is told why in Slack.
    """
    service, body = service_of(request), await limited_body(request)
    app = apps_in(await service.ledger.call(current_catalog)).get(provider)
    if not (app and app.clicks.signing_secret):
        raise NotFound("No provider of this name takes clicks. It needs `clicks.signing_secret`.")
    await app.verify(request.headers, body, service.clock())
    payload = parse_qs(body.decode()).get("payload", ["null"])[0]
    reply = await answer(service.ledger, app, parse_json(payload, "payload"))
    afterwards = BackgroundTask(reply.follow_up, app)
    if reply.acknowledgement:
        return JSONResponse(reply.acknowledgement, background=afterwards)
    return Response(background=afterwards)
