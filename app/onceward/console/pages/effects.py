"""The list of effects, with its filters."""

import re

from starlette.responses import RedirectResponse, Response

from onceward.console.routing import Context, signed_in_router
from onceward.contract.primitives import MAX_PAGE
from onceward.contract.requests import Filters, Paging
from onceward.contract.validation import validated
from onceward.ledger.queries import overview, reading

PAGE_SIZE = 50
_WITHOUT_ZONE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?)?")

routes = signed_in_router()


@routes.get("/effects")
async def effects(context: Context) -> Response:
    given = context.query(*Filters.model_fields, "cursor", repeatable=["state"])
    if "" in context.request.query_params.values():
        # The form sends its blank fields too. The redirect drops them, for a shorter URL.
        return RedirectResponse(context.site.url("/effects", **given), 303)
    paging = validated(Paging, {"limit": PAGE_SIZE, "cursor": given.pop("cursor", None)})
    times = {name: _in_utc(str(given[name])) for name in ("since", "until") if name in given}
    filters = validated(Filters, given | times | {"strict": True})
    return await context.page(
        "effects",
        given=given,
        filters=filters,
        paging=paging,
        page=await context.call(overview.search, filters, paging),
        types=(await context.call(reading.list_types, Paging(limit=MAX_PAGE))).items,
    )


def _in_utc(written: str) -> str:
    """Adds the zone to the value of a browser's date field, which the page labels as UTC."""
    if not _WITHOUT_ZONE.fullmatch(written):
        return written
    return f"{written}Z" if "T" in written else f"{written}T00:00Z"
