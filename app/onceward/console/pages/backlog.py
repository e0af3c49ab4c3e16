"""What is unresolved, grouped by its safe next step, and the pauses that hold sends back."""

from starlette.responses import Response

from onceward.console.pages import pauses
from onceward.console.routing import Context, signed_in_router
from onceward.contract.requests import SummaryQuery
from onceward.contract.validation import validated
from onceward.ledger.queries import reading

routes = signed_in_router()


@routes.get("/backlog")
async def show(context: Context) -> Response:
    given = context.query("provider", "type", "principal", "owner")
    query = validated(
        SummaryQuery, {"by": "next_step", "unresolved": True, "strict": True, **given}
    )
    return await context.page(
        "backlog",
        200,
        given=given,
        groups={row.group: row for row in (await context.call(reading.summarize, query)).items},
        **await pauses.sections(context),
    )
