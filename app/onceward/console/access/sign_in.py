"""Signing in, with a token or at the configuration's issuer, and signing out."""

import re
from datetime import timedelta
from secrets import token_urlsafe

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from onceward.catalog.spec.oidc import Oidc
from onceward.console.access import code_flow
from onceward.console.context import PageContext
from onceward.console.routing import Context
from onceward.console.site import CodeFlow, Session, SignInForm, page_or_inbox, session_id
from onceward.contract.problems import NotFound, OncewardError, Problem, Unauthenticated
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import sessions

_COOKIE_LIFETIME = timedelta(days=30)
_FLOW_LIFETIME = timedelta(minutes=15)
_MOST_FLOWS = 4
_PREFIX_AND_WHITESPACE = re.compile(r"^bearer\s+|\s+", re.IGNORECASE)

routes = APIRouter()


@routes.get("/sign-in")
async def show(context: Context) -> Response:
    return await _form(context, page_or_inbox(context.request.query_params.get("next")))


@routes.post("/sign-in")
async def by_token(context: Context) -> Response:
    await context.require_own_form(context.site.read(context.request, SignInForm))
    next_page = page_or_inbox(context.form.get("next"))
    token = _PREFIX_AND_WHITESPACE.sub("", context.form.get("token", "").strip())
    try:
        credential = await context.service.authenticator.credential(token)
        if credential.session:  # The browser's session would outlive `onceward logout`.
            raise Unauthenticated("That token is a terminal's. Use single sign-on here.")
        return await _start_session(context, credential, next_page)
    except OncewardError as refusal:
        return await _form(context, next_page, refusal.problem)


@routes.get("/sign-in/sso")
async def go_to_issuer(context: Context) -> Response:
    oidc = await required_issuer(context)
    flow = CodeFlow(
        until=context.service.clock() + _FLOW_LIFETIME,
        state=token_urlsafe(),
        nonce=token_urlsafe(),
        verifier=token_urlsafe(),
        next=page_or_inbox(context.request.query_params.get("next")),
    )
    try:
        response = RedirectResponse(await code_flow.address(context.site, oidc, flow), 303)
    except OncewardError as refusal:
        return await _form(context, flow.next, refusal.problem)
    # A browser lists its cookies oldest first. Too many would make its requests too large.
    begun = [name for name in context.request.cookies if name.startswith(CodeFlow.name)]
    for name in begun[: 1 - _MOST_FLOWS]:
        context.site.forget(context.request, response, CodeFlow, name.removeprefix(CodeFlow.name))
    context.site.write(context.request, response, flow, flow.state)
    return response


@routes.get("/sign-in/callback")
async def back_from_issuer(context: Context) -> Response:
    oidc, answer = await required_issuer(context), context.request.query_params
    flow = context.site.read(context.request, CodeFlow, answer.get("state", ""))
    if not (flow and flow.state == answer.get("state") and context.request.method == "GET"):
        stray = Unauthenticated("That sign-in began in another browser, or took too long.")
        return await _form(context, flow.next if flow else "/", stray.problem)
    try:
        credential = await code_flow.finish(context.site, oidc, flow, answer)
        response = await _start_session(context, credential, flow.next)
    except OncewardError as refusal:
        response = await _form(context, flow.next, refusal.problem)
    context.site.forget(context.request, response, CodeFlow, flow.state)
    return response


@routes.post("/sign-out")
async def sign_out(context: Context) -> Response:
    if not (session := context.site.read(context.request, Session)) or not session.id:
        return context.redirect("/")
    await context.require_own_form(session)
    await context.service.ledger.call(sessions.end, session.id)
    response = context.redirect("/sign-in", "You are signed out.")
    context.site.write(context.request, response, session.model_copy(update={"secret": None}))
    return response


async def _start_session(context: PageContext, credential: Credential, next_page: str) -> Response:
    earlier, secret = context.site.read(context.request, Session), token_urlsafe()
    credential = await context.service.ledger.call(
        sessions.start, credential, session_id(secret), earlier.id if earlier else None
    )
    # The forms that the same person has open in other tabs go on working.
    is_back = earlier and earlier.credential.name == credential.name
    session = Session(
        until=context.service.clock() + _COOKIE_LIFETIME,
        secret=secret,
        credential=credential,
        csrf=earlier.csrf if earlier and is_back else token_urlsafe(),
    )
    response = context.redirect(next_page)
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
        ended=context.request.query_params.get("ended"),
        has_issuer=bool(await _issuer(context)),
    )
    cookie = SignInForm(until=context.service.clock() + _COOKIE_LIFETIME, csrf=csrf)
    context.site.write(context.request, response, cookie)
    return response


async def _issuer(context: PageContext) -> Oidc | None:
    oidc = await context.service.authenticator.sign_on.config()
    return oidc if oidc and oidc.client_id else None


async def required_issuer(context: PageContext) -> Oidc:
    if not (oidc := await _issuer(context)):
        raise NotFound("Single sign-on is not set up. It needs `oidc.client_id`.")
    return oidc
