"""What every route under /v1 does first: authenticate, and read the request strictly."""

from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Annotated, Any, Concatenate, get_origin

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from onceward.api.problems import documented
from onceward.api.task_headers import task_in_headers
from onceward.catalog.faults import respell
from onceward.contract.primitives import MAX_BODY_BYTES, Json, Name
from onceward.contract.problems import Invalid, TooLarge
from onceward.contract.strict_json import parse_json, storable
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.use_case import P, T, UseCase
from onceward.process.service import Service

LARGEST_PARSED_ON_THE_LOOP = 64 * 1024


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def limited_body(
    request: Request, most: int = MAX_BODY_BYTES, fix: str = "Send less."
) -> bytes:
    """Reads the body. It raises `TooLarge` as soon as the declared or real size is too big."""
    too_large = f"A request's body can be at most {most:,} bytes. {fix}"
    if int(request.headers.get("content-length", 0)) > most:
        raise TooLarge(too_large)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise TooLarge(too_large)
    return bytes(body)


class CallerContext:
    """Runs use cases with the credential of one authenticated caller."""

    def __init__(self, service: Service, credential: Credential) -> None:
        self.service, self.ledger, self.credential = service, service.ledger, credential

    async def call(
        self, use_case: UseCase[Concatenate[Credential, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.ledger.call(use_case, self.credential, *args, **kwargs)


async def caller_of(request: Request, *, mcp_suffix: str | None = None) -> CallerContext:
    """Authenticates the request, and confines its caller to the task in its headers, if any."""
    service = service_of(request)
    authorization = request.headers.get("authorization")
    credential = await service.authenticator.from_header(authorization, mcp_suffix=mcp_suffix)
    if context := task_in_headers(request.headers):
        credential = replace(credential, context=context)
    return CallerContext(service, credential)


class ApiRequest(Request):
    """A request that has been authenticated and read. Its body is JSON, whatever its media type."""

    caller: CallerContext
    content = b""
    document: Json = None

    async def body(self) -> bytes:
        return self.content

    async def json(self) -> Json:
        return self.document


class StrictRoute(APIRoute):
    """A route that authenticates first, and then refuses unknown parameters and ambiguous JSON."""

    def handler(self) -> Callable[[ApiRequest], Coroutine[Any, Any, Response]]:
        return super().get_route_handler()

    async def read(self, raw: ApiRequest) -> tuple[bytes, Json]:
        content = await limited_body(raw)
        if len(content) > LARGEST_PARSED_ON_THE_LOOP:
            ledger = service_of(raw).ledger
            sender = ledger.sender_of(raw.caller.credential)
            return content, await ledger.background.run_if_room(lambda: parse_json(content), sender)
        return content, parse_json(content) if content else None

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, repeatable = self.handler(), self._query_parameters()

        async def handle_strictly(raw: Request) -> Response:
            caller = await caller_of(raw)
            if raw.scope["query_string"]:
                _check_query(raw, repeatable)
            raw.scope["headers"] = [each for each in raw.headers.raw if each[0] != b"content-type"]
            request = ApiRequest(raw.scope, raw.receive)
            request.caller = caller
            if raw.method != "GET":
                request.content, request.document = await self.read(request)
                if not self.body_field and request.document not in (None, {}):
                    raise Invalid.at("body", "this route takes no body")
            return await handle(request)

        return handle_strictly

    def _query_parameters(self) -> dict[str, bool]:
        """Maps the name of each query parameter to whether it may be repeated."""
        kinds: dict[str, Any] = {}
        for parameter in self.dependant.query_params:
            kind = parameter.field_info.annotation
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                kinds |= {name: field.annotation for name, field in kind.model_fields.items()}
            else:
                kinds[parameter.name] = kind
        return {name: get_origin(kind) is list for name, kind in kinds.items()}


def _check_query(request: Request, repeatable: dict[str, bool]) -> None:
    """A misspelt filter must be an error, or it would mean "everything"."""
    for name in request.query_params:
        if name not in repeatable:
            others = f"this route takes {', '.join(repeatable) or 'none'}"
            hint = respell(name, repeatable, others)
            raise Invalid.at(storable(name), f"there is no such query parameter; {hint}")
        if len(request.query_params.getlist(name)) > 1 and not repeatable[name]:
            raise Invalid.at(name, "give it once")


async def _caller(request: ApiRequest) -> CallerContext:
    return request.caller


Caller = Annotated[CallerContext, Depends(_caller)]
PathName = Annotated[Name, Path()]


def router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=StrictRoute,
        strict_content_type=False,
        responses=documented(401, 403, 404, 413, 422, 503),
    )
