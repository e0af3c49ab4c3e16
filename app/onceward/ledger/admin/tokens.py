"""Issues, lists and revokes tokens over the API."""

from onceward.contract.problems import NotFound
from onceward.contract.requests import TokenQuery
from onceward.contract.tokens import NewToken
from onceward.contract.views import Page, Token
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.authority import delegation
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import principals
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, governs_uncached, reads
from onceward.ledger.queries.filters import known_name, resolved
from onceward.store.queries.access import tokens


@governs_uncached
def create_token(uow: UnitOfWork, credential: Credential, request: NewToken) -> Token:
    admin = uow.caller(credential, Role.ADMIN)
    holder = delegation.token_holder(admin, request, uow.principals)
    return principals.record_token(uow, admin.name, holder, request.expires_in)


@governs
def revoke_token(uow: UnitOfWork, credential: Credential, token_id: str) -> Token:
    admin = uow.caller(credential, Role.ADMIN)
    token = tokens.get(uow.tx, token_id)
    if not (token and admin.reaches(uow.principals[token.principal])):
        raise NotFound("No token has this id. GET /v1/tokens lists them.")
    if not token.revoked:
        token = token.model_copy(update={"revoked": True})
        principals.put_token(uow, admin.name, token, EventKind.TOKEN_REVOKED)
    return token


@reads
def list_tokens(uow: UnitOfWork, credential: Credential, query: TokenQuery) -> Page[Token]:
    viewer = uow.caller(credential, *principals.READERS)
    known = principals.names_reached_by(uow, viewer)
    name = resolved(query, query.principal, lambda typed: known_name("principal", typed, known))
    holders = [each for each in known if name in (None, each)] if name or viewer.bound_to else None
    found, cursor = tokens.page(uow.tx, holders, query)
    return Page(items=found, next_cursor=cursor)
