"""Every error becomes an RFC 9457 problem here, and nowhere else."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from onceward.contract.frames import without_frames
from onceward.contract.problems import Invalid, MethodNotAllowed, NotFound, OncewardError
from onceward.contract.validation import invalid_from

MEDIA_TYPE = "application/problem+json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_MEANINGS = {
    401: "`unauthenticated`",
    403: "`forbidden`, `out_of_scope` or `policy_denied`",
    404: "`not_found`, also for what the caller may not see",
    409: "It conflicts with the present state. `code` says how.",
    413: "`too_large`",
    422: "`invalid` or `key_reused`",
    429: "`unavailable`. The principal is at its `rate` or `max_open`. Repeat after `Retry-After`.",
    503: "`unavailable`. The same request is safe to repeat after `Retry-After`.",
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def as_invalid(error: RequestValidationError) -> Invalid:
    """The first part of a location is dropped, since it says only `body`, `query` or `path`."""
    errors = without_frames(error).errors()
    return invalid_from({**each, "loc": each["loc"][1:]} for each in errors)


def respond(error: OncewardError) -> Response:
    problem = without_frames(error).problem
    wait = {"Retry-After": str(problem.retry_after)} if problem.retry_after else None
    headers = wait or _HEADERS.get(problem.status)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(OncewardError)
    async def refused(_: Request, error: OncewardError) -> Response:
        return respond(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return respond(as_invalid(error))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code != 405:
            return respond(NotFound("There is no such route. /openapi.json lists them."))
        response = respond(MethodNotAllowed(f"This route does not take {request.method}."))
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def disconnected(*_: object) -> Response:
        return respond(Invalid.at("body", "it broke off; send the whole request again"))

    @app.exception_handler(Exception)
    async def failed(*_: object) -> Response:
        return respond(OncewardError("Onceward failed to handle this request. See its log."))
