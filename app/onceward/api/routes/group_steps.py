"""One step on a group of effects."""

from typing import Annotated

from fastapi import Query

from onceward.api.problems import documented
from onceward.api.routing import Caller, PathName, router
from onceward.contract.operating.group_steps import (
    GroupStep,
    Item,
    ItemQuery,
    NewGroupStep,
    StartGroupStep,
)
from onceward.contract.requests import Paging
from onceward.contract.views import Page
from onceward.ledger.groups import control
from onceward.ledger.groups.preview import preview

routes = router("Group steps")


@routes.post("/group-steps", status_code=201)
async def preview_group_step(caller: Caller, request: NewGroupStep) -> GroupStep:
    """The step's own role. Freezes the effects and says what would be refused. Changes none."""
    return await preview(caller.ledger, caller.credential, request)


@routes.get("/group-steps")
async def list_group_steps(caller: Caller, paging: Annotated[Paging, Query()]) -> Page[GroupStep]:
    """Lists the group steps that have been started."""
    return await caller.call(control.list_started, paging)


@routes.get("/group-steps/{id}")
async def get_group_step(caller: Caller, id: PathName) -> GroupStep:
    """Gives a group step with its progress."""
    return await caller.call(control.get, id)


@routes.get("/group-steps/{id}/items")
async def list_group_step_items(
    caller: Caller, id: PathName, query: Annotated[ItemQuery, Query()]
) -> Page[Item]:
    """Lists a group step's effects, each with its result."""
    return await caller.call(control.list_items, id, query)


@routes.post("/group-steps/{id}/start", responses=documented(409))
async def start_group_step(
    caller: Caller, id: PathName, request: StartGroupStep | None = None
) -> GroupStep:
    """Its maker. Has the service run it. A repeat changes nothing."""
    return await caller.call(control.start, id, request or StartGroupStep())


@routes.post("/group-steps/{id}/stop")
async def stop_group_step(caller: Caller, id: PathName) -> GroupStep:
    """Its maker, or an operator. Leaves the remaining effects untried, for good."""
    return await caller.call(control.stop, id)
