"""Adds, changes and lists principals."""

from dataclasses import replace
from datetime import timedelta

from onceward.contract import views
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, NotFound
from onceward.contract.requests import Paging, PrincipalChange
from onceward.contract.values import EventData
from onceward.contract.views import Page, Token
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.authority import changes, delegation, grants, principals
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.tenants import acting
from onceward.ledger.core import journal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, governs_uncached, reads
from onceward.ledger.loaders import quotas
from onceward.ledger.queries.pages import page_of
from onceward.store.queries import documents
from onceward.store.queries.access import principal_rows, sessions, tokens

READERS = Role.ADMIN, Role.AUDITOR


@governs_uncached
def issue_token(
    uow: UnitOfWork, actor: str, name: str, change: PrincipalChange, lifetime: timedelta
) -> tuple[Token, Principal, Principal | None]:
    """Creates or changes the principal too. Returns it as it is now, and as it was."""
    principals.require_local_name(name)
    before = uow.principals.get(name)
    if not before and not change.roles:
        raise Invalid.at("role", f"{name} is new, so give it at least one role")
    principal = changes.changed(before or Principal(name), change, uow.principals)
    return record_token(uow, actor, principal, lifetime), principal, before


@governs
def change_principal(
    uow: UnitOfWork, credential: Credential, name: str, change: PrincipalChange
) -> views.Principal:
    admin = uow.caller(credential, Role.ADMIN)
    before = _named(uow, admin, name)
    delegation.require_may_change(admin, before, change)
    after = changes.changed(before, change, uow.principals)
    delegation.require_within_reach(admin, after)
    delegation.require_may_set_quota(admin, before, after)
    put(uow, admin.name, after)
    return _shown_to(uow, admin, uow.principals.updated([after])[name])


@governs
def set_disabled(
    uow: UnitOfWork, credential: Credential, name: str, disabled: bool
) -> views.Principal:
    admin = uow.caller(credential, Role.ADMIN)
    after = replace(_named(uow, admin, name), disabled=disabled)
    if not disabled:
        delegation.require_may_change(admin, after, PrincipalChange())
        delegation.require_within_reach(admin, after)
    put(uow, admin.name, after)
    return _shown_to(uow, admin, after)


@reads
def get_principal(uow: UnitOfWork, credential: Credential, name: str) -> views.Principal:
    viewer = uow.caller(credential, *READERS)
    return _shown_to(uow, viewer, _named(uow, viewer, name))


@reads
def list_principals(
    uow: UnitOfWork, credential: Credential, paging: Paging
) -> Page[views.Principal]:
    viewer = uow.caller(credential, *READERS)
    page = page_of({name: name for name in names_reached_by(uow, viewer)}, paging)
    shown = [_shown_to(uow, viewer, uow.principals[name]) for name in page.items]
    return Page(items=shown, next_cursor=page.next_cursor)


@reads
def whoami(uow: UnitOfWork, credential: Credential, *roles: Role) -> views.Identity:
    caller = uow.caller(credential, *roles)
    return views.Identity(
        **_shown_to(uow, caller, caller).model_dump(),
        token_id=credential.token_id,
        expires_at=credential.expires_at,
        note=_why_left_out(uow, caller) or _why_powerless(uow, caller, credential),
    )


def put(uow: UnitOfWork, actor: str, principal: Principal) -> None:
    record, before = _record(principal), documents.principals.get(uow.tx, name=principal.name)
    if principal != before:
        principal_rows.put(uow.tx, principal)
        uow.changes_authority = True
        quotas.adopt(uow, before, principal)
    if principal.disabled:
        sessions.remove_those_of(uow.tx, principal.name)
    if not before or record != _record(before):
        _note(uow, actor, principal.name, EventKind.PRINCIPAL_CHANGED, record)


def record_token(uow: UnitOfWork, actor: str, holder: Principal, lifetime: timedelta) -> Token:
    """Stores the holder too."""
    put(uow, actor, holder)
    token = Token(
        id=uow.new_id("tok"),
        principal=holder.name,
        issued_at=uow.now,
        expires_at=uow.now + lifetime,
        revoked=False,
    )
    put_token(uow, actor, token, EventKind.TOKEN_ISSUED)
    return token


def put_token(uow: UnitOfWork, actor: str, token: Token, kind: EventKind) -> None:
    tokens.put(uow.tx, token)
    _note(uow, actor, token.principal, kind, token.model_dump(mode="json"))


def names_reached_by(uow: UnitOfWork, viewer: Principal) -> list[str]:
    return [name for name, each in uow.principals.items() if viewer.reaches(each)]


def stream_of(name: str) -> str:
    return f"principal:{name}"


def _why_left_out(uow: UnitOfWork, caller: Principal) -> str | None:
    oidc = uow.catalog.config.oidc
    if not (caller.sign_on and oidc and oidc.binds_to_tenants):
        return None
    # The cached principal may have an old `sign_on`.
    known = (documents.principals.get(uow.tx, name=caller.name) or caller).sign_on
    return grants.why_left_out(oidc.matched_by(known.holds if known else ()))


def _why_powerless(uow: UnitOfWork, caller: Principal, credential: Credential) -> str | None:
    if not caller.roles:
        return f"You have no role, so you can do nothing. {credential.why_no_role}"
    if not caller.scopes and caller.roles != (Role.ADMIN,):
        return "You have no scope, so you can see no effect. Ask an admin."
    if caller.tenants and (name := caller.only_tenant):
        tenant = uow.tenants.get(name)
        return (
            acting.why_disabled(tenant) if tenant else f"There is no tenant {name}. Ask an admin."
        )
    return None


def _note(uow: UnitOfWork, actor: str, name: str, kind: EventKind, record: JsonObject) -> None:
    journal.write(uow, journal.Note(stream_of(name), kind, actor, EventData(record=record)))


def _record(principal: Principal) -> JsonObject:
    """The history holds rights and links, and not what is learnt of a person along the way."""
    learnt = {"aliases", "same_person_as", "display_name", "email"}
    learnt |= set() if principal.tenants else {"tenants"}
    return _view(principal).model_dump(mode="json", exclude=learnt)


def _named(uow: UnitOfWork, viewer: Principal, name: str) -> Principal:
    """Reads the row and not the cache, so that storing it again cannot rewind `sign_on`."""
    principal = documents.principals.get(uow.tx, name=name)
    if not (principal and viewer.reaches(principal)):
        raise NotFound("No principal has this name. GET /v1/principals lists them.")
    return replace(principal, grouped_as=uow.principals.get(name, principal).person)


def _shown_to(uow: UnitOfWork, viewer: Principal, principal: Principal) -> views.Principal:
    """A link can name a principal of another tenant."""

    def is_shown(name: str) -> bool:
        return name not in uow.principals or viewer.knows_of(uow.principals[name])

    others = {"links": principal.links, "same_person_as": principal.same_person_as}
    shown = {member: tuple(filter(is_shown, names)) for member, names in others.items()}
    return _view(principal).model_copy(update=shown)


def _view(principal: Principal) -> views.Principal:
    return views.Principal.model_validate(principal, from_attributes=True)
