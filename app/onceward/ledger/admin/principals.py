"""Principals and their tokens."""

from dataclasses import replace
from datetime import timedelta

from onceward.contract import views
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, NotFound
from onceward.contract.requests import Paging, PrincipalChange, TokenQuery
from onceward.contract.values import EventData
from onceward.contract.views import Page, Token
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.authority import people, principals
from onceward.domain.authority.principals import Credential, Principal
from onceward.ledger.core import journal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, reads
from onceward.ledger.queries.filters import known_name, resolved
from onceward.ledger.queries.pages import page_of
from onceward.store.queries import documents, sessions, tokens

_READERS = Role.ADMIN, Role.AUDITOR


@governs
def issue_token(
    uow: UnitOfWork, actor: str, name: str, change: PrincipalChange, lifetime: timedelta
) -> tuple[Token, Principal, Principal | None]:
    """Creates or changes the principal too. Returns it as it is now, and as it was."""
    principals.require_local_name(name)
    before = uow.principals.get(name)
    if not before and not change.roles:
        raise Invalid.at("role", f"{name} is new, so give it at least one role")
    principal = principals.changed(before or Principal(name), change, uow.principals)
    put(uow, actor, principal)
    token = Token(
        id=uow.new_id("tok"),
        principal=name,
        issued_at=uow.now,
        expires_at=uow.now + lifetime,
        revoked=False,
    )
    _put_token(uow, actor, token, EventKind.TOKEN_ISSUED)
    return token, principal, before


@governs
def revoke_token(uow: UnitOfWork, credential: Credential, token_id: str) -> Token:
    admin = uow.caller(credential, Role.ADMIN)
    if not (token := tokens.get(uow.tx, token_id)):
        raise NotFound("No token has this id. GET /v1/tokens lists them.")
    if not token.revoked:
        token = token.model_copy(update={"revoked": True})
        _put_token(uow, admin.name, token, EventKind.TOKEN_REVOKED)
    return token


@reads
def list_tokens(uow: UnitOfWork, credential: Credential, query: TokenQuery) -> Page[Token]:
    uow.caller(credential, *_READERS)
    known = uow.principals
    name = resolved(query, query.principal, lambda typed: known_name("principal", typed, known))
    found, cursor = tokens.page(uow.tx, name, query)
    return Page(items=found, next_cursor=cursor)


@governs
def change_principal(
    uow: UnitOfWork, credential: Credential, name: str, change: PrincipalChange
) -> views.Principal:
    admin = uow.caller(credential, Role.ADMIN)
    after = principals.changed(_named(uow, name), change, uow.principals)
    put(uow, admin.name, after)
    return _view(people.grouped({**uow.principals, name: after}.values())[name])


@governs
def set_disabled(
    uow: UnitOfWork, credential: Credential, name: str, disabled: bool
) -> views.Principal:
    admin = uow.caller(credential, Role.ADMIN)
    after = replace(_named(uow, name), disabled=disabled)
    put(uow, admin.name, after)
    return _view(after)


@reads
def get_principal(uow: UnitOfWork, credential: Credential, name: str) -> views.Principal:
    uow.caller(credential, *_READERS)
    return _view(_named(uow, name))


@reads
def list_principals(
    uow: UnitOfWork, credential: Credential, paging: Paging
) -> Page[views.Principal]:
    uow.caller(credential, *_READERS)
    return page_of({name: _view(each) for name, each in uow.principals.items()}, paging)


@reads
def whoami(uow: UnitOfWork, credential: Credential, *roles: Role) -> views.Identity:
    caller = uow.caller(credential, *roles)
    return views.Identity(
        **_view(caller).model_dump(),
        token_id=credential.token_id,
        expires_at=credential.expires_at,
        note=_why_powerless(caller, credential),
    )


def put(uow: UnitOfWork, actor: str, principal: Principal) -> None:
    record, before = _record(principal), uow.principals.get(principal.name)
    if principal != before:
        documents.principals.put(uow.tx, [principal])
    if principal.disabled:
        sessions.remove_those_of(uow.tx, principal.name)
    if not before or record != _record(before):
        _note(uow, actor, principal.name, EventKind.PRINCIPAL_CHANGED, record)


def stream_of(name: str) -> str:
    return f"principal:{name}"


def _why_powerless(caller: Principal, credential: Credential) -> str | None:
    if not caller.roles:
        return f"You have no role, so you can do nothing. {credential.why_no_role}"
    if not caller.scopes and caller.roles != (Role.ADMIN,):
        return "You have no scope, so you can see no effect. Ask an admin."
    return None


def _put_token(uow: UnitOfWork, actor: str, token: Token, kind: EventKind) -> None:
    tokens.put(uow.tx, token)
    _note(uow, actor, token.principal, kind, token.model_dump(mode="json"))


def _note(uow: UnitOfWork, actor: str, name: str, kind: EventKind, record: JsonObject) -> None:
    journal.write(uow, journal.Note(stream_of(name), kind, actor, EventData(record=record)))


def _record(principal: Principal) -> JsonObject:
    """The history holds rights and links, and not what is learnt of a person along the way."""
    learnt = {"aliases", "same_person_as", "display_name", "email"}
    learnt |= set() if principal.tenants else {"tenants"}
    return _view(principal).model_dump(mode="json", exclude=learnt)


def _named(uow: UnitOfWork, name: str) -> Principal:
    """Reads the row and not the cache, so that storing it again cannot rewind `sign_on`."""
    if not (principal := documents.principals.get(uow.tx, name=name)):
        raise NotFound("No principal has this name. GET /v1/principals lists them.")
    return replace(principal, grouped_as=uow.principals.get(name, principal).person)


def _view(principal: Principal) -> views.Principal:
    return views.Principal.model_validate(principal, from_attributes=True)
