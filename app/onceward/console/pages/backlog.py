"""The picture of an incident: what is stuck at each provider, and the safe step for each group."""

from starlette.responses import Response

from onceward.console.forms import refusal_of
from onceward.console.pages import group_steps, pauses
from onceward.console.routing import Context, signed_in_router
from onceward.contract.operating.backlog import BacklogQuery
from onceward.contract.operating.group_steps import Status
from onceward.contract.problems import Invalid
from onceward.contract.requests import Paging
from onceward.contract.validation import validated
from onceward.ledger.groups.control import list_started
from onceward.ledger.queries.backlog import choices, read_backlog
from onceward.ledger.queries.viewer import known_tenant

routes = signed_in_router()


@routes.get("/backlog")
async def show(context: Context) -> Response:
    given = context.query("tenant", "provider", "type", "principal", "owner", "since", "until")
    tenant, backlog, problem = None, None, None
    try:
        if "tenant" in given:
            given["tenant"] = tenant = await context.call(known_tenant, str(given["tenant"]))
        backlog = await context.call(read_backlog, validated(BacklogQuery, given | {"strict": "1"}))
    except Invalid as mistake:
        problem = mistake.problem
    refusal = refusal_of(problem, *given)
    started = await context.call(list_started, Paging(order="desc"))
    return await context.page(
        "backlog",
        refusal.status,
        given=given,
        backlog=backlog,
        refusal=refusal,
        choices=await context.call(choices),
        operates=context.is_operator,
        running=[each for each in started.items if each.status is Status.RUNNING],
        **await group_steps.section(context),
        **await pauses.sections(context, tenant),
    )
