"""The console's side of `onceward login` and `onceward logout`."""

from urllib.parse import urlencode

from fastapi import APIRouter
from starlette.responses import Response

from onceward.auth import terminal
from onceward.console.access.sign_in import required_issuer
from onceward.console.context import PageContext
from onceward.console.routing import Context, signed_in_router
from onceward.contract.problems import Forbidden, NotFound
from onceward.ledger.admin import sessions

routes = signed_in_router()
cli_routes = APIRouter()
"""The terminal calls these itself. They read no cookie."""


@cli_routes.get("/terminal/offer")
async def offer(context: Context) -> terminal.Offer:
    await required_issuer(context)
    site, query = context.site, urlencode({"challenge": _challenge(context)})
    # The issuer is asked even if the browser has a session, which may be stale or about to end.
    address = site.origin + site.url("/sign-in/sso", next=f"/terminal?{query}")
    return terminal.Offer(url=_public_url(context), address=address)


@cli_routes.post("/terminal/sign-out")
async def sign_out(context: Context) -> Response:
    token = context.request.headers.get("authorization", "").removeprefix("Bearer ")
    await context.service.ledger.call(sessions.end, terminal.session_of(token))
    return Response(status_code=204)


@routes.get("/terminal")
async def ask(context: Context) -> Response:
    _require_sign_on(context)
    return await context.page(
        "terminal", service=_public_url(context), challenge=_challenge(context), code=None
    )


@routes.post("/terminal")
async def give_code(context: Context) -> Response:
    _require_sign_on(context)
    url, code = _public_url(context), terminal.new_code()
    await context.call(sessions.start, terminal.session_for(url, _challenge(context), code), None)
    return await context.page("terminal", service=url, code=code)


def _require_sign_on(context: PageContext) -> None:
    # The terminal's session names no token, so revoking this one would not end it.
    if context.credential.token_id:
        raise Forbidden(
            "You signed in with a token, and a terminal can use that as ONCEWARD_TOKEN. "
            "To use single sign-on, open the address that `onceward login` prints."
        )


def _challenge(context: PageContext) -> str:
    challenge = context.request.query_params.get("challenge", "")
    if not terminal.CHALLENGE.fullmatch(challenge):
        raise NotFound("This address is not whole. Run `onceward login` again.")
    return challenge


def _public_url(context: PageContext) -> str:
    return context.site.origin + context.site.root.removesuffix("/console")
