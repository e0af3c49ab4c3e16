"""Who someone is, and what they may see and do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, NamedTuple, Self

from pydantic import Field

from onceward.contract.problems import Forbidden, Invalid
from onceward.contract.tasks import NO_TASK, TaskContext
from onceward.contract.vocabulary import Role
from onceward.domain.authority import globs
from onceward.domain.effect.model import SERVICE, Effect

EVERYTHING = "*:*"
_SEE_OTHERS = frozenset({Role.APPROVER, Role.OPERATOR, Role.AUDITOR})
PROGRAM_ROLES = frozenset({Role.AGENT, Role.WORKER})


@dataclass(frozen=True, slots=True)
class Credential:
    """What a token with a good signature claims. Its rights are looked up at each use."""

    name: str
    token_id: str | None
    expires_at: datetime
    why_no_role: str = "Ask an admin."
    context: TaskContext = NO_TASK
    """What the caller's host has set for this request. It only ever narrows the rights."""
    session: Annotated[str | None, Field(exclude=True)] = None
    """The console's session, which must still be live. It holds for one request."""
    via: Annotated[str | None, Field(exclude=True)] = None
    """The linked account in Slack whose click this is."""
    is_for_program: bool = False
    """The API issued it, so it carries no role but agent and worker, whatever its principal has."""


class Rights(NamedTuple):
    roles: tuple[Role, ...] = ()
    scopes: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()


Membership = tuple[str, str]
"""A claim of an issuer's token, and a value that it may have."""
ANY_OTHER = ""
"""Among a token's `lacks`, this value stands for all of that claim's that it does not hold."""


class TokenKind(StrEnum):
    """An issuer may put a claim in one kind of token and leave it out of another."""

    ACCESS = "access"
    ID = "id"
    CONSOLE_ACCESS = "console_access"
    """The access token that comes with the console's ID token."""


@dataclass(frozen=True, slots=True)
class NewestToken:
    """What a person's newest token of one kind said."""

    kind: TokenKind | None
    """None if the kind was not recorded."""
    issued_at: datetime
    holds: tuple[Membership, ...]
    lacks: tuple[Membership, ...]
    carries: tuple[str, ...]
    """The claims that this kind is known to carry, whether or not this token had them."""

    def denies(self, membership: Membership) -> bool:
        is_unlisted = (membership[0], ANY_OTHER) in self.lacks and membership not in self.holds
        return is_unlisted or membership in self.lacks


@dataclass(frozen=True, slots=True)
class SignOn:
    """What a person's tokens have said, of the memberships that grants ask about."""

    issued_at: datetime
    holds: tuple[Membership, ...]
    lacks: tuple[Membership, ...]
    by_kind: tuple[NewestToken, ...] = ()
    """The tokens that the other members sum up."""


@dataclass(frozen=True, slots=True)
class Person:
    """The principals that count as one voter."""

    principals: frozenset[str]
    names: frozenset[str]
    """Every name that an agent may give as the subject to mean this person, in folded case."""

    @classmethod
    def of(cls, members: Sequence["Principal"]) -> Self:
        names = (name for each in members for name in (each.name, *each.aliases, *each.links))
        return cls(
            frozenset(each.name for each in members),
            frozenset(name.strip().casefold() for name in names),
        )


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    roles: tuple[Role, ...] = ()
    scopes: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()
    """Patterns of names. With none, staff see all tenants, and a program acts for none."""
    rate: str | None = None
    max_open: int | None = None
    """This and `rate` are its quota, which `limits/quotas.py` applies."""
    disabled: bool = False
    aliases: tuple[str, ...] = ()
    """The subjects and e-mail addresses that the issuer's tokens have shown."""
    links: tuple[str, ...] = ()
    """The principals, addresses and Slack accounts that an admin says are the same person."""
    display_name: str | None = None
    email: str | None = None
    """This and `display_name` come from the issuer's tokens, and are only ever shown."""
    sign_on: SignOn | None = None
    """This changes without making caches reload, so a cached principal may have an old value."""
    grouped_as: Annotated[Person | None, Field(exclude=True)] = field(default=None, compare=False)
    """Set by `people.grouped`. It depends on the other principals, so it is never stored."""
    confined_to: Annotated[str | None, Field(exclude=True)] = field(default=None, compare=False)
    """The only task whose effects exist for this caller. It holds for one request."""
    within: Annotated[str | None, Field(exclude=True)] = field(default=None, compare=False)
    """The only tenant that exists for this caller. It holds for one request."""
    via: Annotated[str | None, Field(exclude=True)] = field(default=None, compare=False)
    """The credential's `via`, for the history. It holds for one request."""

    @property
    def person(self) -> Person:
        return self.grouped_as or Person.of([self])

    @property
    def same_person_as(self) -> list[str]:
        return sorted(self.person.principals - {self.name})

    @property
    def names_at_issuer(self) -> list[str]:
        """Its aliases as names of principals, since a subject means nothing at another issuer."""
        issuer, _, _ = self.name.partition("#")
        return [f"{issuer}#{alias}" for alias in self.aliases]

    @property
    def patterns(self) -> list[tuple[str, str]]:
        """Each scope as a pattern for types and one for resources."""
        return [scope.partition(":")[::2] for scope in self.scopes]

    @property
    def sees_others(self) -> bool:
        return not _SEE_OTHERS.isdisjoint(self.roles)

    @property
    def is_overseer(self) -> bool:
        """Whether it has a role other than agent and worker."""
        return not PROGRAM_ROLES.issuperset(self.roles)

    @property
    def is_program(self) -> bool:
        """Whether it is just an agent or a worker, with nothing that marks it as a person."""
        is_joined = self.grouped_as is not None and len(self.grouped_as.principals) > 1
        is_person = self.sign_on or self.links or is_joined or is_email(self.name)
        return bool(self.roles) and not (self.is_overseer or is_person)

    @property
    def bound_to(self) -> tuple[str, ...]:
        """The patterns of the only tenants that exist for it. Empty if it is bound to none."""
        return (self.within,) if self.within else self.tenants

    @property
    def only_tenant(self) -> str | None:
        bound_to = self.bound_to
        return bound_to[0] if len(bound_to) == 1 and "*" not in bound_to[0] else None

    def tenant_meant(self, named: str | None) -> str | None:
        """A request that names no tenant is for the only one that the caller is bound to."""
        return named or self.only_tenant

    def acts_for(self, tenant: str | None) -> bool:
        """Whether, as an agent or a worker, it may act for this tenant, or else for none."""
        if tenant is None:
            return not self.bound_to
        is_given = any(globs.matches(pattern, tenant) for pattern in self.tenants)
        return is_given and self.within in (None, tenant)

    def oversees(self, tenant: str | None) -> bool:
        """Whether, in any other role, it reaches what is this tenant's, or else no tenant's."""
        return self.acts_for(tenant) if self.tenants else self.within in (None, tenant)

    def reaches_tenant(self, tenant: str | None) -> bool:
        """Whether the tenant exists for it, in any of its roles."""
        return self.oversees(tenant) if self.is_overseer else self.acts_for(tenant)

    def reaches(self, other: "Principal") -> bool:
        """Whether the other is wholly within its tenants. Only staff reach staff."""
        if not self.bound_to:
            return True
        return bool(other.tenants) and globs.all_included(self.bound_to, other.tenants)

    def knows_of(self, other: "Principal") -> bool:
        """Whether it may learn who the other is: staff, or someone who shares a tenant with it."""
        if not self.bound_to or other.name == self.name:
            return True
        if not other.tenants:
            return other.is_overseer
        return bool(globs.common(self.bound_to, other.tenants))

    def require(self, *roles: Role) -> None:
        if not any(role in self.roles for role in roles):
            raise Forbidden(f"This needs the role {' or '.join(roles)}, which {self.name} lacks.")

    def covers(self, type: str, resource: str) -> bool:
        return any(
            globs.matches(types, type) and globs.matches(resources, resource)
            for types, resources in self.patterns
        )

    def covers_type(self, type: str) -> bool:
        return any(globs.matches(types, type) for types, _ in self.patterns)

    def resources_of(self, type: str) -> list[str]:
        """The patterns of the resources that its scopes cover for this type."""
        return [resources for types, resources in self.patterns if globs.matches(types, type)]

    def sees_type(self, type: str) -> bool:
        """A worker's scopes give it tickets, and show it nothing else."""
        return self.roles != (Role.WORKER,) and self.covers_type(type)

    def covers_all_of(self, type: str) -> bool:
        return any(
            globs.matches(types, type) and resources == "*" for types, resources in self.patterns
        )

    def goes_by(self, name: str) -> bool:
        """The comparison is loose on purpose, since a match can only bar a vote."""
        return name.strip().casefold() in self.person.names

    def is_same_person(self, principal: str) -> bool:
        return principal in self.person.principals

    def may_see(self, effect: Effect) -> bool:
        own = Role.AGENT in self.roles and effect.principal == self.name
        tenant = effect.tenant
        reaches = (own and self.acts_for(tenant)) or (self.sees_others and self.oversees(tenant))
        return (
            reaches and self.covers(effect.type, effect.resource) and self.reaches_task_of(effect)
        )

    def sees_unmasked(self, effect: Effect) -> bool:
        """An approver has to see what they approve. Nobody else sees a sensitive parameter."""
        return Role.APPROVER in self.roles and not self.is_same_person(effect.principal)

    def reaches_task_of(self, effect: Effect) -> bool:
        return self.confined_to in (None, effect.task)


def is_email(name: str) -> bool:
    """A name of the form ISSUER#SUBJECT is not an address, even if its subject is one."""
    mailbox, _, domain = name.strip().rpartition("@")
    return bool(mailbox and domain) and ":" not in mailbox


def require_local_name(name: str, field: str = "name") -> None:
    """`:` and `#` mark the names of single sign-on and of the command line's user."""
    usable = 0 < len(name) <= 200 and name.isprintable() and name == name.strip()
    if not usable or name == SERVICE or {":", "#"} & set(name):
        fix = f"use up to 200 printable characters, without : or #, and not {SERVICE}"
        raise Invalid.at(field, fix)
