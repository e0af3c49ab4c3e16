"""Signing in, with a token or at the configuration's issuer, and signing out."""

import re
from dataclasses import replace
from datetime import timedelta
from secrets import compare_digest, token_urlsafe

from starlette.responses import RedirectResponse, Response

from onceward.catalog.spec.oidc import Oidc
from onceward.console.access import code_flow
from onceward.console.context import PageContext
from onceward.console.routing import Context, public_router, signed_in_router
from onceward.console.site import CodeFlow, Session, SignInForm
from onceward.contract.problems import NotFound, OncewardError, Problem, Unauthenticated
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import principals

LONGEST_SESSION = timedelta(hours=12)
_FORM_LIFETIME = timedelta(days=1)
_FLOW_LIFETIME = timedelta(minutes=15)
_CONSOLE_PAGE = re.compile(r"(/|(/[\w-]{1,64}){1,2})(\?[!-~]{1,1500})?", re.ASCII)
_PREFIX_AND_WHITESPACE = re.compile(r"^bearer\s+|\s+", re.IGNORECASE)

public = public_router()
routes = signed_in_router()


def ask_to_sign_in(context: PageContext) -> Response:
    """Redirects to the sign-in page, which will lead back to the page that was asked for."""
    next_page = _page_or_inbox(context.address)
    # The inbox is the default, and a person who has just signed in must not be signed out.
    back = None if next_page in ("/", "/sign-out") else next_page
    lapsed = "yes" if Session.name in context.request.cookies else None
    response = RedirectResponse(context.site.url("/sign-in", next=back, lapsed=lapsed), 303)
    if lapsed:
        context.site.forget(context.request, response, Session)
    return response


@public.get("/sign-in")
async def show(context: Context) -> Response:
    return await _form(context, _page_or_inbox(context.request.query_params.get("next")))


@public.post("/sign-in")
async def by_token(context: Context) -> Response:
    next_page = _page_or_inbox(context.form.get("next"))
    token = _PREFIX_AND_WHITESPACE.sub("", context.form.get("token", "").strip())
    try:
        return await _start_session(
            context, await context.service.authenticator.credential(token), next_page
        )
    except OncewardError as refusal:
        return await _form(context, next_page, refusal.problem)


@public.get("/sign-in/sso")
async def go_to_issuer(context: Context) -> Response:
    oidc = await _required_issuer(context)
    flow = CodeFlow(
        until=context.service.clock() + _FLOW_LIFETIME,
        state=token_urlsafe(),
        nonce=token_urlsafe(),
        verifier=token_urlsafe(),
        next=_page_or_inbox(context.request.query_params.get("next")),
    )
    try:
        response = RedirectResponse(await code_flow.address(context.site, oidc, flow), 303)
    except OncewardError as refusal:
        return await _form(context, flow.next, refusal.problem)
    context.site.write(context.request, response, flow)
    return response


@public.get("/sign-in/callback")
async def back_from_issuer(context: Context) -> Response:
    oidc, flow = await _required_issuer(context), context.site.read(context.request, CodeFlow)
    answer = context.request.query_params
    is_ours = flow and compare_digest(answer.get("state", "").encode(), flow.state.encode())
    if not (flow and is_ours and context.request.method == "GET"):
        stray = Unauthenticated("That sign-in began in another browser, or took too long.")
        return await _form(context, flow.next if flow else "/", stray.problem)
    try:
        credential = await code_flow.finish(context.site, oidc, flow, answer)
        response = await _start_session(context, credential, flow.next)
    except OncewardError as refusal:
        response = await _form(context, flow.next, refusal.problem)
    context.site.forget(context.request, response, CodeFlow)
    return response


@routes.post("/sign-out")
async def sign_out(context: Context) -> Response:
    response = context.redirect("/sign-in", "You are signed out.")
    context.site.forget(context.request, response, Session)
    return response


async def _start_session(context: PageContext, credential: Credential, next_page: str) -> Response:
    until = min(credential.expires_at, context.service.clock() + LONGEST_SESSION)
    context.credential = replace(credential, expires_at=until)
    # This call raises if the token is revoked or the principal is disabled.
    await context.call(principals.whoami)
    response = context.redirect(next_page)
    session = Session(until=until, credential=context.credential, csrf=token_urlsafe())
    context.site.write(context.request, response, session)
    return response


async def _form(context: PageContext, next_page: str, problem: Problem | None = None) -> Response:
    earlier = context.site.read(context.request, SignInForm)
    csrf = earlier.csrf if earlier else token_urlsafe()
    response = await context.page(
        "sign_in",
        # A 401 becomes a 403, because a 401 must name a scheme of HTTP authentication.
        200 if not problem else 403 if problem.status == 401 else problem.status,
        csrf=csrf,
        next=next_page,
        problem=problem,
        lapsed="lapsed" in context.request.query_params,
        has_issuer=bool(await _issuer(context)),
    )
    cookie = SignInForm(until=context.service.clock() + _FORM_LIFETIME, csrf=csrf)
    context.site.write(context.request, response, cookie)
    return response


async def _issuer(context: PageContext) -> Oidc | None:
    oidc = await context.service.authenticator.sign_on.config()
    return oidc if oidc and oidc.client_id else None


async def _required_issuer(context: PageContext) -> Oidc:
    if not (oidc := await _issuer(context)):
        raise NotFound("Single sign-on is not set up. It needs `oidc.client_id`.")
    return oidc


def _page_or_inbox(next_page: str | None) -> str:
    """Accepts only a path within the console, so that a redirect cannot lead to another site."""
    return next_page if next_page and _CONSOLE_PAGE.fullmatch(next_page) else "/"
