"""The history of the rules: who applied which configuration, and what that changed."""

import asyncio

from starlette.responses import Response

from onceward.catalog.comparison import readable
from onceward.console.routing import Context, signed_in_router
from onceward.contract.requests import Paging
from onceward.contract.validation import validated
from onceward.ledger.queries import config_history

PAGE_SIZE = 20

routes = signed_in_router()


@routes.get("/configs")
async def history(context: Context) -> Response:
    page = await context.call(config_history.list_revisions, _paging(context))
    return await context.page("configs", page=page, is_first_page=not context.query("cursor"))


@routes.get("/configs/{digest}")
async def config(context: Context, digest: str) -> Response:
    found = await context.call(config_history.get_config, digest)
    return await context.page(
        "config",
        digest=found.digest,
        text=await asyncio.to_thread(readable, found.text),
        page=await context.call(config_history.list_revisions, _paging(context), found.digest),
    )


def _paging(context: Context) -> Paging:
    return validated(Paging, {"limit": PAGE_SIZE, "order": "desc", **context.query("cursor")})
