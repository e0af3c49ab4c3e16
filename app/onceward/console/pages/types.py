"""The types that the viewer may see."""

from starlette.responses import Response

from onceward.console.routing import Context, signed_in_router
from onceward.contract.primitives import MAX_PAGE
from onceward.contract.requests import Paging
from onceward.contract.validation import validated
from onceward.ledger.queries import reading

routes = signed_in_router()


@routes.get("/types")
async def types(context: Context) -> Response:
    paging = validated(Paging, {"limit": MAX_PAGE, **context.query("cursor")})
    return await context.page("types", page=await context.call(reading.list_types, paging))
