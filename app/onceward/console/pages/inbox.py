"""The inbox: what waits for the viewer's decision."""

from starlette.responses import Response

from onceward.console.routing import Context, signed_in_router
from onceward.contract.requests import Paging
from onceward.contract.validation import validated
from onceward.ledger.queries import overview

PAGE_SIZE = 50

routes = signed_in_router()


@routes.get("/")
async def inbox(context: Context) -> Response:
    paging = validated(Paging, {"limit": PAGE_SIZE, **context.query("cursor")})
    return await context.page(
        "inbox", inbox=await context.call(overview.inbox, paging), paging=paging
    )
