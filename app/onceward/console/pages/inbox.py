"""The inbox: what waits for the viewer's decision, and what waits for other people's."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.responses import RedirectResponse, Response

from onceward.console import forms
from onceward.console.context import PageContext
from onceward.console.pages import inbox_filters
from onceward.console.pages.inbox_filters import LABELS
from onceward.console.routing import Context, signed_in_router
from onceward.contract.problems import Invalid
from onceward.contract.validation import validated
from onceward.ledger.queries import inbox as queries
from onceward.ledger.queries.selection import MOST_SELECTED

PAGE_SIZE = MOST_SELECTED


class _View(BaseModel):
    tab: Literal["others"] | None = None
    cursor: str | None = None
    decided: Annotated[str, Field(pattern=r"^\w+$")] | None = None
    newest: Annotated[int, Field(ge=0, lt=10**18)] | None = None


routes = signed_in_router()


@routes.get("/")
async def inbox(context: Context) -> Response:
    query = context.query(*LABELS, *_View.model_fields)
    if "" in context.request.query_params.values():
        # The form sends its blank fields too. The redirect drops them, for a shorter URL.
        return RedirectResponse(context.site.url("/", **query), 303)
    view = validated(_View, query)
    try:
        filters = await inbox_filters.read(context)
    except Invalid as fault:
        refusal = forms.refusal_of(fault.problem, *LABELS)
        return await _page(context, view, inbox_filters.given_in(context), None, refusal)
    if context.is_refresh and view.newest is not None:
        arrived = await context.call(queries.arrivals, filters.narrowing, view.newest)
        return await context.page(
            "inbox/refresh", given=filters.given, newest=view.newest, arrived=arrived
        )
    found = await context.call(
        queries.inbox, filters.narrowing, view.tab == "others", view.cursor, PAGE_SIZE
    )
    return await _page(context, view, filters.given, found, forms.Refusal())


async def _page(
    context: PageContext,
    view: _View,
    given: dict[str, str],
    found: queries.Inbox | None,
    refusal: forms.Refusal,
) -> Response:
    return await context.page(
        "inbox",
        refusal.status,
        view=view,
        given=given,
        labels=LABELS,
        choices=await context.call(queries.choices, None if refusal else given.get("tenant")),
        inbox=found,
        refusal=refusal,
    )
