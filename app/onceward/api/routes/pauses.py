"""Pauses."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Query, Request, Response

from onceward.api.problems import documented
from onceward.api.routing import Caller, PathName, StrictRoute, router
from onceward.contract.operating.pacing import NewPacing, Pace, Pacing
from onceward.contract.requests import NewPause, Paging
from onceward.contract.views import Page, Pause
from onceward.ledger.admin import pauses
from onceward.ledger.core.runner import urgently
from onceward.ledger.queries import pacings


class _PauseRoute(StrictRoute):
    """A route that authenticates a POST even while the service is overloaded."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_urgently(request: Request) -> Response:
            with urgently():
                return await handle(request)

        return handle_urgently if self.methods == {"POST"} else handle


routes = router("Pauses")
routes.route_class = _PauseRoute


@routes.get("/pauses")
async def list_pauses(caller: Caller, paging: Annotated[Paging, Query()]) -> Page[Pause]:
    """Operator. Lists the pauses in force. One that is being paced is not."""
    return await caller.call(pauses.list_pauses, paging)


@routes.post("/pauses", status_code=201)
async def create_pause(caller: Caller, request: NewPause) -> Pause:
    """Operator. Stops sends until the pause is deleted. Admission and lookups go on."""
    return await caller.call(pauses.pause, request)


@routes.delete("/pauses/{id}", status_code=204)
async def delete_pause(caller: Caller, id: PathName) -> None:
    """Operator. Lifts the pause fully, also while it is being paced."""
    await caller.call(pauses.resume, id)


@routes.post("/pauses/{id}/pace", responses=documented(409))
async def pace_pause(caller: Caller, id: PathName, request: Pace) -> Pacing:
    """Operator. Lifts the pause gradually. If errors return, it is in force again."""
    return await caller.call(pauses.pace, id, request)


@routes.get("/pacings")
async def list_pacings(caller: Caller, paging: Annotated[Paging, Query()]) -> Page[Pacing]:
    """Operator. Lists the pauses that are being lifted gradually, with their progress."""
    return await caller.call(pacings.list_pacings, paging)


@routes.post("/pacings", status_code=201, responses=documented(409))
async def create_pacing(caller: Caller, request: NewPacing) -> Pacing:
    """Operator. Paces sends that were not paused. If errors return, they are paused."""
    return await caller.call(pauses.start_pacing, request)


@routes.post("/pacings/{id}/stop")
async def stop_pacing(caller: Caller, id: PathName) -> Pause:
    """Operator. Puts the pause with this id in force again."""
    return await caller.call(pauses.stop_pacing, id)
