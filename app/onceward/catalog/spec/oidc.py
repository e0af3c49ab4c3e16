"""Single sign-on: whose tokens to trust, and which rights their claims give."""

from collections.abc import Collection, Iterable
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from onceward.catalog.spec.addresses import AddressOrSecret
from onceward.catalog.spec.base import Spec
from onceward.catalog.spec.secrets import FilePath, Secret
from onceward.catalog.spec.web import is_protected
from onceward.contract.primitives import Name
from onceward.contract.requests import Scope
from onceward.contract.tenants import TenantPattern
from onceward.contract.vocabulary import Role
from onceward.domain.authority.grants import summed
from onceward.domain.authority.principals import Membership, Rights


class Grant(Spec):
    """What a person gets if a claim of their token has a value."""

    value: Name
    """Such as the name of a group at the issuer. It must match exactly."""
    claim: Name | None = None
    """Left out, it is `groups_claim`."""
    roles: tuple[Role, ...] = ()
    groups: tuple[Name, ...] = ()
    scopes: tuple[Scope, ...] = ()
    tenants: Annotated[tuple[TenantPattern, ...], Field(min_length=1, max_length=100)] | None = None
    """The only tenants for which it gives these rights. `*` stands for any text."""
    tenants_claim: Name | None = None
    """In place of `tenants`, a claim that names them. If it names none, the grant gives nothing."""

    @model_validator(mode="before")
    @classmethod
    def _tenants_are_not_blank(cls, written: object) -> object:
        # A key with no value, as when its list is commented out, would otherwise make staff.
        for key in ("tenants", "tenants_claim"):
            if isinstance(written, dict) and written.get(key, key) is None:
                raise ValueError(f"give {key} a value, or remove it to grant this for all tenants")
        return written

    @model_validator(mode="after")
    def _gives_something(self) -> Self:
        if not (self.roles or self.groups or self.scopes):
            raise ValueError("give roles, groups or scopes")
        if self.tenants and self.tenants_claim:
            raise ValueError("give tenants or tenants_claim, not both")
        return self

    def rights_given(self, held: Collection[Membership]) -> Rights | None:
        """None if its claim for tenants names none."""
        tenants = self.tenants or ()
        if self.tenants_claim:
            tenants = tuple(name for key, name in held if key == _as_tenants(self.tenants_claim))
            if not tenants:
                return None
        return Rights(self.roles, self.scopes, self.groups, tenants)


def _as_tenants(claim: str) -> str:
    """Memberships keep a claim's tenants under a name of their own, apart from its other values."""
    return f"{claim} as tenants"


class Oidc(Spec):
    """An OpenID Connect issuer whose tokens are accepted beside Onceward's own."""

    issuer: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
    """Its address, as the `iss` of its tokens has it."""
    audience: Name
    """What the `aud` of a bearer token must name."""
    groups_claim: Name = "groups"
    """The claim that grants read. It may be nested, as `realm_access.roles`, or be a URL."""
    subject_claim: Name | None = None
    """The claim that names a person, such as `oid`. A token that lacks it is named by its `sub`."""
    email_claim: Name = "email"
    """A person's e-mail address, by which `not_subject` and their other principals know them."""
    grants: tuple[Grant, ...]
    """A person has the sum of the grants that they match, as far as those agree on tenants."""
    client_id: Name | None = None
    """For signing in from a browser, by the authorization code flow."""
    client_secret: Secret | None = None
    scopes: tuple[Name, ...] = ("openid", "email", "profile")
    """The OAuth scopes that such a sign-in asks for."""
    mcp_audience: Name | None = None
    """An `aud` that only `/mcp` accepts, beside `audience`. It is usually that route's URL."""
    mcp_scopes: tuple[Name, ...] | None = None
    """The OAuth scopes that MCP hosts are told to ask for. Left out, they are `scopes`."""
    ca_file: FilePath | None = None
    """Certificate authorities in PEM, trusted in place of the system's."""
    proxy: AddressOrSecret | None = None
    """An HTTP proxy, as a secret if it has credentials. Those of the environment are ignored."""

    @field_validator("issuer")
    @classmethod
    def _can_be_trusted(cls, issuer: str) -> str:
        if not is_protected(issuer) or {"?", "#"} & set(issuer):
            raise ValueError("write an https address with no query; http is only for loopback")
        if "/.well-known/" in issuer:
            raise ValueError("leave out /.well-known/ and what follows it")
        return issuer.rstrip("/")

    @field_validator("grants")
    @classmethod
    def _reach_something(cls, grants: tuple[Grant, ...]) -> tuple[Grant, ...]:
        # With a default of everything, a wide grant of one role would silently widen the others.
        needs_scope = any(set(grant.roles) - {Role.ADMIN} for grant in grants)
        if needs_scope and not any(grant.scopes for grant in grants):
            raise ValueError('no grant has scopes; add some, or scopes: ["*:*"] for everything')
        return grants

    @field_validator("scopes")
    @classmethod
    def _ask_for_an_id_token(cls, scopes: tuple[str, ...]) -> tuple[str, ...]:
        return scopes if "openid" in scopes else ("openid", *scopes)

    @model_validator(mode="after")
    def _secret_has_a_client(self) -> Self:
        if self.client_secret and not self.client_id:
            raise ValueError("give the client_id that client_secret belongs to")
        return self

    @property
    def trust(self) -> tuple[str | None, ...]:
        """What decides whether a token is accepted at all, and whom it names."""
        subject_claim = self.subject_claim or "sub"
        return self.issuer, self.audience, self.mcp_audience, self.client_id, subject_claim

    def audiences(self, mcp_suffix: str | None) -> list[str]:
        """A bearer token must name one of these. The suffix is what follows `/mcp` in its route.

        A host asks for a token for the very address that it was given, so a gateway also accepts
        `mcp_audience` with the gateway's own suffix.
        """
        if mcp_suffix is None or not self.mcp_audience:
            return [self.audience]
        of_gateway = [self.mcp_audience + mcp_suffix] if mcp_suffix else []
        return [*of_gateway, self.mcp_audience, self.audience]

    @property
    def memberships(self) -> frozenset[Membership]:
        """All that the grants ask about."""
        return frozenset(map(self._asked_by, self.grants))

    @property
    def tenants_claims(self) -> dict[str, str]:
        """The claims that name tenants, each by what memberships call it."""
        claims = filter(None, (grant.tenants_claim for grant in self.grants))
        return {_as_tenants(claim): claim for claim in claims}

    @property
    def binds_to_tenants(self) -> bool:
        return any(grant.tenants or grant.tenants_claim for grant in self.grants)

    def matched_by(self, memberships: Iterable[Membership]) -> list[Rights]:
        """What each grant gives someone who holds these."""
        held = set(memberships)
        given = (each.rights_given(held) for each in self.grants if self._asked_by(each) in held)
        return [rights for rights in given if rights is not None]

    def tenants_claim_lacking_in(self, held: Collection[Membership]) -> str | None:
        """A claim for want of which a grant that matches gives nothing."""
        matched = (each for each in self.grants if self._asked_by(each) in held)
        return next((each.tenants_claim for each in matched if not each.rights_given(held)), None)

    def rights_of(self, memberships: Iterable[Membership]) -> Rights:
        rights = summed(self.matched_by(memberships))
        # Scopes alone show types and budgets, and would show a customer those of staff.
        return Rights() if self.binds_to_tenants and not rights.roles else rights

    def _asked_by(self, grant: Grant) -> Membership:
        return grant.claim or self.groups_claim, grant.value
