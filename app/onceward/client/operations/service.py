"""Types, budgets, principals, tokens and pauses."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Literal

from onceward.client.encoding import encode, segment
from onceward.client.flows import Call, Flow, Listing, fetch
from onceward.contract.requests import BudgetQuery, NewPause, PrincipalChange, TokenQuery
from onceward.contract.tokens import IssuedToken, NewToken
from onceward.contract.values import Budget
from onceward.contract.views import EffectType, Identity, Page, Pause, Principal, Token
from onceward.contract.vocabulary import Role


def whoami() -> Flow[Identity]:
    """The principal that the token names, and its rights."""
    return fetch(Identity, Call("GET", "/v1/whoami"))


def list_types() -> Listing[EffectType]:
    """The types in the caller's scope, each with its parameters' schema and its guarantee."""
    return Listing(Page[EffectType], "/v1/types")


def list_budgets(
    *,
    name: str | None = None,
    per: str | None = None,
    tenant: str | None = None,
    strict: bool = False,
) -> Listing[Budget]:
    """Each budget's limit, and what is held, spent and left. `per` picks one value's share."""
    query = encode(BudgetQuery, name=name, per=per, tenant=tenant, strict=strict)
    return Listing(Page[Budget], "/v1/budgets", query)


def list_principals() -> Listing[Principal]:
    """Every principal."""
    return Listing(Page[Principal], "/v1/principals")


def get_principal(name: str) -> Flow[Principal]:
    """One principal."""
    return fetch(Principal, Call("GET", _principal_path(name)))


def change_principal(
    name: str,
    *,
    roles: Iterable[Role | str] | None = None,
    scopes: Iterable[str] | None = None,
    groups: Iterable[str] | None = None,
    links: Iterable[str] | None = None,
    tenants: Iterable[str] | None = None,
    rate: str | None = None,
    max_open: int | Literal["none"] | None = None,
) -> Flow[Principal]:
    """Replaces each list that is given. The change applies at once to the principal's tokens.

    `links` are other principals, or e-mail addresses, of the same person. They count as one voter.
    `tenants` are the names, or patterns with `*`, of the only tenants that it sees and acts for.
    `rate`, such as "100/s", and `max_open` limit its new and its open effects. "none" lifts either.
    """
    rights = {"roles": roles, "scopes": scopes, "groups": groups, "tenants": tenants}
    body = encode(PrincipalChange, **rights, links=links, rate=rate, max_open=max_open)
    return fetch(Principal, Call("PATCH", _principal_path(name), body))


def disable_principal(name: str) -> Flow[Principal]:
    """Locks the principal out, and stops its effects that have not been sent."""
    return fetch(Principal, Call("POST", f"{_principal_path(name)}/disable"))


def enable_principal(name: str) -> Flow[Principal]:
    """Lets a disabled principal in again."""
    return fetch(Principal, Call("POST", f"{_principal_path(name)}/enable"))


def create_token(
    principal: str,
    *,
    roles: Iterable[Role | str] | None = None,
    scopes: Iterable[str] | None = None,
    tenants: Iterable[str] | None = None,
    rate: str | None = None,
    max_open: int | None = None,
    expires_in: timedelta | str | None = None,
) -> Flow[IssuedToken]:
    """Issues a token to an agent or a worker, which is created if it is new.

    The result's `token` is shown only this once. It lasts 90 days, or `expires_in`.
    """
    lifetime = {} if expires_in is None else {"expires_in": expires_in}
    rights = {"roles": roles, "scopes": scopes, "tenants": tenants}
    body = encode(NewToken, principal=principal, **rights, rate=rate, max_open=max_open, **lifetime)
    return fetch(IssuedToken, Call("POST", "/v1/tokens", body))


def list_tokens(*, principal: str | None = None, strict: bool = False) -> Listing[Token]:
    """The records of issued tokens. The tokens themselves are never stored."""
    return Listing(
        Page[Token], "/v1/tokens", encode(TokenQuery, principal=principal, strict=strict)
    )


def revoke_token(token_id: str) -> Flow[Token]:
    """Revokes one token. The principal's other tokens keep working."""
    return fetch(Token, Call("POST", f"/v1/tokens/{segment(token_id, 'token_id')}/revoke"))


def list_pauses() -> Listing[Pause]:
    """The pauses in force."""
    return Listing(Page[Pause], "/v1/pauses")


def pause(
    *,
    reason: str,
    provider: str | None = None,
    type: str | None = None,
    principal: str | None = None,
    tenant: str | None = None,
) -> Flow[Pause]:
    """Stops the sends that match everything given, or all sends, until `resume`."""
    scope = {"provider": provider, "type": type, "principal": principal, "tenant": tenant}
    body = encode(NewPause, reason=reason, **scope)
    return fetch(Pause, Call("POST", "/v1/pauses", body))


def resume(pause: Pause | str) -> Flow[None]:
    """Lifts a pause."""
    pause_id = pause.id if isinstance(pause, Pause) else pause
    yield Call("DELETE", f"/v1/pauses/{segment(pause_id, 'pause')}")


def _principal_path(name: str) -> str:
    return f"/v1/principals/{segment(name, 'name')}"
