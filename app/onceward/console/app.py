"""The console's own FastAPI application: its routes, security headers and error pages."""

from dataclasses import dataclass

import structlog
from fastapi import FastAPI, Request, Response
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onceward.console.access import ended, sign_in, terminal
from onceward.console.context import PageContext
from onceward.console.effect import page
from onceward.console.forms import refusal_of
from onceward.console.pages import (
    backlog,
    configs,
    effects,
    group_steps,
    inbox,
    overview,
    pauses,
    resuming,
    selection,
    tenants,
    types,
)
from onceward.console.site import Site
from onceward.console.static_files import STATIC_FILES
from onceward.contract.problems import (
    Invalid,
    MethodNotAllowed,
    NotFound,
    OncewardError,
    Unauthenticated,
)
from onceward.process.service import Service

_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}
_NO_SUCH_PAGE = "There is no such page."
_ROUTERS = (
    sign_in.routes,
    ended.routes,
    terminal.routes,
    inbox.routes,
    selection.routes,
    page.routes,
    backlog.routes,
    configs.routes,
    effects.routes,
    group_steps.routes,
    overview.routes,
    pauses.routes,
    resuming.routes,
    tenants.routes,
    types.routes,
)

log = structlog.get_logger()


def create_console(service: Service) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        # FastAPI's telemetry could export what a request holds, such as a token in a form.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for routes in (*_ROUTERS, terminal.cli_routes):
        app.include_router(routes)
    app.get("/static/{name}")(_static_file)
    app.exception_handler(HTTPException)(_unrouted)
    app.add_middleware(_PageMiddleware, site=Site(service))
    return app


async def _static_file(request: Request) -> Response:
    if not (file := STATIC_FILES.get(request.scope["path"])):
        raise NotFound(_NO_SUCH_PAGE)
    return file.response(request.query_params.get("v"))


@dataclass(frozen=True)
class _PageMiddleware:
    """Gives each request its context, turns any error into a page, and adds the headers."""

    app: ASGIApp
    site: Site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        context = PageContext(self.site, Request(scope, receive))
        # Link scanners send HEAD, which is routed as GET. The context keeps the real method.
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        routed = {**scope, "method": method, "page_context": context}
        try:
            if not context.path.isprintable():
                raise NotFound(_NO_SUCH_PAGE)
            await self.app(routed, receive, send_with_headers)
        except Exception as error:
            response = await _response_to(context, error)
            await response(scope, receive, send_with_headers)


async def _response_to(context: PageContext, error: Exception) -> Response:
    if isinstance(error, Unauthenticated):
        try:
            return await ended.ask_to_sign_in(context)
        except OncewardError as outage:
            error = outage
    if isinstance(error, OncewardError):
        return await _error_page(context, error)
    if isinstance(error, ClientDisconnect):
        return await _error_page(context, Invalid("The form broke off. Send it again."))
    log.exception("console page failed", path=context.path)
    fault = OncewardError("Onceward failed to draw this page. Its log has the reason.")
    return await _error_page(context, fault)


async def _unrouted(request: Request, error: HTTPException) -> Response:
    """Answers when the router finds no route for the path (404) or for the method (405)."""
    context: PageContext = request.scope["page_context"]
    if error.status_code != 405:
        return await _error_page(context, NotFound(_NO_SUCH_PAGE))
    refusal = MethodNotAllowed("It works only from its own button or link in the console.")
    response = await _error_page(context, refusal)
    response.headers.update(error.headers or {})
    return response


async def _error_page(context: PageContext, error: OncewardError) -> Response:
    problem, is_form = error.problem, context.request.method == "POST"
    message = refusal_of(problem).summary if is_form and problem.errors else problem.detail
    may_pass = problem.status in (429, 503)
    return await context.page(
        "error",
        problem.status,
        problem=problem,
        message=message.replace("Repeat the same request.", "Try again in a moment."),
        sent=context.sent if may_pass else None,
        again=may_pass and not is_form,
        back=context.came_from if context.came_from != "/" else None,
    )
