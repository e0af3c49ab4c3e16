"""Principals and tokens."""

from typing import Annotated

from fastapi import Query, Response

from onceward.api.routing import Caller, PathName, router
from onceward.contract.requests import Paging, PrincipalChange, TokenQuery
from onceward.contract.tokens import IssuedToken, NewToken
from onceward.contract.views import Identity, Page, Principal, Token
from onceward.ledger.admin import principals, tokens

routes = router("Principals")


@routes.get("/whoami")
async def whoami(caller: Caller) -> Identity:
    """The caller's rights as they are now."""
    return await caller.call(principals.whoami)


@routes.get("/principals")
async def list_principals(caller: Caller, paging: Annotated[Paging, Query()]) -> Page[Principal]:
    """Admin or auditor. Lists the principals."""
    return await caller.call(principals.list_principals, paging)


@routes.post("/principals/{name:path}/disable")
async def disable_principal(caller: Caller, name: PathName) -> Principal:
    """Admin. The principal's tokens and votes stop counting, and its effects are not sent."""
    return await caller.call(principals.set_disabled, name, True)


@routes.post("/principals/{name:path}/enable")
async def enable_principal(caller: Caller, name: PathName) -> Principal:
    """Admin. Lets a disabled principal in again."""
    return await caller.call(principals.set_disabled, name, False)


@routes.get("/principals/{name:path}")
async def get_principal(caller: Caller, name: PathName) -> Principal:
    """Admin or auditor. Reads one principal."""
    return await caller.call(principals.get_principal, name)


@routes.patch("/principals/{name:path}")
async def change_principal(caller: Caller, name: PathName, change: PrincipalChange) -> Principal:
    """Admin. The change applies at once, also to tokens that have already been issued."""
    return await caller.call(principals.change_principal, name, change)


@routes.get("/tokens")
async def list_tokens(caller: Caller, query: Annotated[TokenQuery, Query()]) -> Page[Token]:
    """Admin or auditor. The record of issued tokens, never the tokens themselves."""
    return await caller.call(tokens.list_tokens, query)


@routes.post("/tokens", status_code=201)
async def create_token(caller: Caller, request: NewToken, response: Response) -> IssuedToken:
    """Admin. Issues a token to an agent or a worker within the admin's tenants, shown only once."""
    token = await caller.call(tokens.create_token, request)
    response.headers["Cache-Control"] = "no-store"
    signed = caller.service.authenticator.signer.sign(token, for_program=True)
    return IssuedToken(**token.model_dump(), token=signed)


@routes.post("/tokens/{id}/revoke")
async def revoke_token(caller: Caller, id: PathName) -> Token:
    """Admin. Revokes one token. The principal's other tokens keep working."""
    return await caller.call(tokens.revoke_token, id)
