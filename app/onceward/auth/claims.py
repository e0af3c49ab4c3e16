"""What the claims of an issuer's token say, whether or not its signature has been checked."""

import json
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationError

from onceward.catalog.spec.oidc import Oidc
from onceward.contract.display import is_invisible
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Unauthenticated
from onceward.contract.tenants import is_tenant_name
from onceward.domain.authority.principals import ANY_OTHER, Credential, TokenKind, is_email
from onceward.domain.authority.sign_on import Assertion

CLOCK_SKEW = timedelta(minutes=1)
"""How far the issuer's clock may be ahead. An expiry gets no such grace."""
LONGEST_NAME = 255
_LONGEST_DISPLAY_NAME = 80
_MOST_TENANTS = 100

_LOGIN_CLAIMS = ("preferred_username", "upn")
# Okta and Entra give the user an id that is the same in all tokens. Other issuers use these names
# for other things, such as an organization, so each counts only beside a claim of the same product.
_USER_ID_CLAIMS = {"uid": "cid", "oid": "tid"}

_Seconds = Annotated[float, Field(ge=0, lt=2**37)]


class _Registered(BaseModel, strict=True):
    iss: str
    sub: Annotated[str, Field(min_length=1)]
    aud: str | list[str]
    exp: _Seconds
    iat: _Seconds
    nbf: _Seconds = 0


class Claims:
    def __init__(
        self, claims: JsonObject, oidc: Oidc, registered: _Registered, subject: str
    ) -> None:
        self._claims, self._oidc = claims, oidc
        self._registered, self._subject = registered, subject
        self.name = f"{oidc.issuer}#{subject}"

    @classmethod
    def parse(cls, claims: JsonObject, oidc: Oidc) -> Self:
        """Raises `Unauthenticated` if a required claim is missing or malformed."""
        try:
            registered = _Registered.model_validate(claims)
        except ValidationError as error:
            where = error.errors()[0]["loc"]
            claim = f"`{where[0]}` claim" if where else "claims"
            raise Unauthenticated(f"The token lacks a usable {claim}.") from None
        subject = _configured_subject(claims, oidc.subject_claim) or registered.sub
        return cls(claims, oidc, registered, subject)

    def require_valid(self, audiences: Sequence[str], now: datetime) -> None:
        token = self._registered
        if token.iss.rstrip("/") != self._oidc.issuer:
            raise Unauthenticated("The token is not from the issuer that this service trusts.")
        if set(audiences).isdisjoint([token.aud] if isinstance(token.aud, str) else token.aud):
            wanted = " or ".join(audiences)
            raise Unauthenticated(f"The token is for another audience. Get one for {wanted}.")
        if _time(token.exp) <= now:
            raise Unauthenticated("The token has expired. Get a new one.")
        # The newest token sets a person's rights, so one dated ahead would override later ones.
        if _time(max(token.iat, token.nbf)) > now + CLOCK_SKEW:
            raise Unauthenticated("The token is not valid yet. Check the issuer's clock.")
        if not _is_name(self.name):
            raise Unauthenticated(
                f"The token's issuer and subject must fit in {LONGEST_NAME} printable characters."
            )

    def require_answer_to(self, client_id: str, nonce: str) -> None:
        if not nonce or self._claims.get("nonce") != nonce:
            raise Unauthenticated("The ID token does not answer this sign-in. Sign in again.")
        if self._claims.get("azp", client_id) != client_id:
            raise Unauthenticated("The ID token was issued to another client.")

    @property
    def kind(self) -> TokenKind:
        """A bearer token may be an ID token, if the audience is also the client's id."""
        is_id_token = self._claims.get("typ") == "ID" or "at_hash" in self._claims
        return TokenKind.ID if is_id_token else TokenKind.ACCESS

    def assertion(self, kind: TokenKind) -> Assertion:
        asked = self._oidc.memberships
        values = {claim: self._values(claim) for claim in {claim for claim, _ in asked}}
        holds = frozenset((claim, value) for claim, value in asked if value in values[claim])
        read = {claim: claim for claim in values} | self._oidc.tenants_claims
        lacks = asked - holds
        for key, claim in self._oidc.tenants_claims.items():
            holds |= {(key, name) for name in _tenants_in(_member(self._claims, claim))}
            lacks |= {(key, ANY_OTHER)}
        return Assertion(
            name=self.name,
            aliases=frozenset(filter(_is_name, self._aliases())),
            kind=kind,
            issued_at=_time(self._registered.iat),
            holds=holds,
            lacks=lacks,
            carries=frozenset(key for key in read if _member(self._claims, read[key]) is not None),
            display_name=self._display_name(),
            email=self._email(),
        )

    def credential(self) -> Credential:
        return Credential(self.name, None, _time(self._registered.exp), self._why_no_role())

    def _aliases(self) -> set[str]:
        aliases = {self._registered.sub, self._subject, *self._values(self._oidc.email_claim)}
        for claim in _LOGIN_CLAIMS:
            aliases.update(filter(is_email, self._values(claim)))
        for claim, companion in _USER_ID_CLAIMS.items():
            if companion in self._claims:
                aliases |= self._values(claim)
        return aliases

    def _display_name(self) -> str | None:
        """None for a name that could pass for an address, or hide the one shown after it."""
        given = self._claims.get("name")
        name = " ".join(given.split()) if isinstance(given, str) else ""
        like_address = set("@<>") & set(unicodedata.normalize("NFKC", name))
        hides = any(is_invisible(each) and each != "\N{ZERO WIDTH NON-JOINER}" for each in name)
        usable = 0 < len(name) <= _LONGEST_DISPLAY_NAME and not (like_address or hides)
        return name if usable else None

    def _email(self) -> str | None:
        """An address that the issuer calls unverified may be anyone's."""
        unverified = self._claims.get("email_verified") in (False, "false")
        claims = ("upn",) if unverified else (self._oidc.email_claim, "upn")
        given = (each for claim in claims for each in sorted(self._values(claim)))
        usable = (each for each in given if _is_name(each) and not set(" <>") & set(each))
        return next(filter(is_email, usable), None)

    def _why_no_role(self) -> str:
        read = sorted({claim for claim, _ in self._oidc.memberships} or {self._oidc.groups_claim})
        holds = self.assertion(self.kind).holds
        if self._oidc.rights_of(holds).roles:
            return "A newer token of yours gave no role. Sign in again."
        if claim := self._oidc.tenants_claim_lacking_in(holds):
            return (
                f"Your token's `{claim}` claim is missing, or is not a tenant's name or a list of "
                f"up to {_MOST_TENANTS}. Ask an admin to have the identity provider send it."
            )
        if missing := [claim for claim in read if _member(self._claims, claim) is None]:
            return (
                f"Your token has no `{'` or `'.join(missing)}` claim. "
                "Ask an admin to have the identity provider send it."
            )
        return f"No grant gives a role for your `{'` or `'.join(read)}` claim. Ask an admin."

    def _values(self, claim: str) -> set[str]:
        found = _member(self._claims, claim)
        return {
            each if isinstance(each, str) else json.dumps(each)
            for each in (found if isinstance(found, list) else [found])
            if isinstance(each, str | int)
        }


def _configured_subject(claims: JsonObject, claim: str | None) -> str | None:
    subject = _member(claims, claim) if claim else None
    if subject is None:
        return None
    if subject == "" or type(subject) not in (str, int):
        raise Unauthenticated(f"The token lacks a usable `{claim}` claim.")
    return str(subject)


def _tenants_in(claim: Json) -> list[str]:
    """Nothing unless all of it is usable. A value is a name, and never a pattern."""
    values = claim if isinstance(claim, list) else [claim]
    usable = all(type(each) in (str, int) and is_tenant_name(str(each)) for each in values)
    return list(map(str, values)) if usable and len(values) <= _MOST_TENANTS else []


def _member(claims: Json, path: str) -> Json:
    """A dot steps into an object, unless it is part of a member's name, as in a URL."""
    if not isinstance(claims, dict):
        return None
    if path in claims:
        return claims[path]
    parents = [name for name in claims if path.startswith(f"{name}.")]
    inner = (_member(claims[name], path[len(name) + 1 :]) for name in parents)
    return next((found for found in inner if found is not None), None)


def _is_name(text: str) -> bool:
    return 0 < len(text) <= LONGEST_NAME and text.isprintable()


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
