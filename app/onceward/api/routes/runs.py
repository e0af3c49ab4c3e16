"""Runs."""

import re
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError

from onceward.api.problems import as_invalid, documented
from onceward.api.routing import Caller, PathName, StrictRoute, router
from onceward.contract.problems import Invalid, OncewardError
from onceward.contract.requests import Acquire, Commit
from onceward.contract.views import Run
from onceward.domain.admission.runs import refusal_at
from onceward.ledger.admission import runs
from onceward.ledger.admission.preparing import prepare
from onceward.process import traces

_IN_A_PROPOSAL = re.compile(r"effects\.([0-9]{1,6})(?:\.|$)")


class _RunRoute(StrictRoute):
    """A route that adds `position` to the error when a commit holds a malformed proposal."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_with_position(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                raise _with_position(as_invalid(error)) from None
            except Invalid as error:
                raise _with_position(error) from None

        return handle_with_position


def _with_position(error: Invalid) -> OncewardError:
    for each in error.problem.errors:
        if error.problem.position is None and (match := _IN_A_PROPOSAL.match(each.field)):
            return refusal_at(error, int(match[1]))
    return error


routes = router("Runs")
routes.route_class = _RunRoute


@routes.post("/runs/{run:path}/acquire", responses=documented(409))
async def acquire_run(caller: Caller, run: PathName, request: Acquire) -> Run:
    """Agent. A new instance takes the run over, and reads its data and all of its effects."""
    return await runs.acquire(caller.ledger, caller.credential, run, request)


@routes.post("/runs/{run:path}/commit", responses=documented(409, 429))
async def commit_run(caller: Caller, run: PathName, request: Commit) -> Run:
    """Agent. Stores new data and proposals, all or nothing. Lists only this commit's effects."""
    prepared = await prepare(caller.ledger, caller.credential, request.effects)
    return await caller.call(runs.commit, run, request, traces.of_request.get(), prepared)


@routes.get("/runs/{run:path}")
async def get_run(caller: Caller, run: PathName) -> Run:
    """Agent. Reads a run without taking it over."""
    return await caller.call(runs.get_run, run)
