"""The tenants that the viewer oversees, with their state and variables."""

from starlette.responses import Response

from onceward.console.routing import Context, signed_in_router
from onceward.contract.requests import Paging
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.ledger.admin.tenants import list_tenants

PAGE_SIZE = 25

routes = signed_in_router()


@routes.get("/tenants")
async def tenants(context: Context) -> Response:
    given = {name: str(text) for name, text in context.query("name", "cursor").items()}
    check_json(given)
    paging = validated(Paging, {"limit": PAGE_SIZE, "order": "asc", "cursor": given.get("cursor")})
    return await context.page(
        "tenants/list",
        page=await context.call(list_tenants, paging, given.get("name")),
        name=given.get("name"),
        is_first_page=not paging.cursor,
        may_pause=context.is_operator,
    )
