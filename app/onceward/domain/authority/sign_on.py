"""People who come by single sign-on.

Each claim follows the newest token of a kind that carries it. A token of such a kind that lacks the
claim takes its rights away, and a token of any other kind says nothing about it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import filterfalse

from onceward.domain.authority import globs
from onceward.domain.authority.principals import (
    ANY_OTHER,
    PROGRAM_ROLES,
    Membership,
    NewestToken,
    Principal,
    Rights,
    SignOn,
    TokenKind,
)

RightsOf = Callable[[Iterable[Membership]], Rights]


@dataclass(frozen=True, slots=True, kw_only=True)
class Assertion:
    """What a token with a good signature says of a person."""

    name: str
    aliases: frozenset[str]
    kind: TokenKind
    issued_at: datetime
    holds: frozenset[Membership]
    lacks: frozenset[Membership]
    carries: frozenset[str]
    """The claims that it has, of those that grants read."""
    display_name: str | None = None
    email: str | None = None

    @property
    def absent(self) -> frozenset[str]:
        return _claims(self.lacks) - self.carries


def newcomer(said: Assertion, principals: Mapping[str, Principal]) -> Principal:
    """Someone who was disabled under another subject at the issuer starts out disabled."""
    person = Principal(said.name, aliases=tuple(sorted(said.aliases)))
    earlier = (principals[name] for name in person.names_at_issuer if name in principals)
    return replace(person, disabled=any(each.disabled for each in earlier))


def is_in_question(person: Principal, said: Assertion) -> bool:
    """Whether the person's first token of a kind lacks a claim that their rights rest on."""
    known = person.sign_on
    if not (known and known.by_kind) or any(each.kind is said.kind for each in known.by_kind):
        return False
    return not said.absent.isdisjoint(_claims(known.holds))


def compared_with(said: Assertion, others: Iterable[Principal]) -> Assertion:
    """If other people's tokens of this kind carry a claim, its absence here means it was lost."""
    issuer = said.name[: said.name.index("#") + 1]
    carried = {
        claim
        for other in others
        if other.sign_on and other.name.startswith(issuer)
        for token in other.sign_on.by_kind
        if token.kind is said.kind
        for claim in token.carries
    }
    return replace(said, carries=said.carries | carried)


def updated(person: Principal, said: Assertion, rights_of: RightsOf) -> Principal:
    # An alias only ever bars a vote, so none is forgotten when a token leaves it out.
    person = replace(person, aliases=tuple(sorted(said.aliases.union(person.aliases))))
    person, known = _renamed(person, said), person.sign_on
    tokens = {each.kind: each for each in (known.by_kind if known else ())}
    if known and not tokens:
        if said.issued_at < known.issued_at:
            return person
        # The kind of the recorded token is unknown, so only its losses outlast a newer one.
        claims = tuple(sorted(_claims((*known.holds, *known.lacks))))
        tokens[None] = NewestToken(None, known.issued_at, (), known.lacks, claims)
    tokens[said.kind] = _newest(tokens.get(said.kind), said)
    sign_on = _summed_up(tuple(tokens.values()))
    if known and said.issued_at < tokens[said.kind].issued_at:
        # An older token can show that its kind carries a claim, but it never gives a right.
        return narrowed(replace(person, sign_on=sign_on), rights_of(sign_on.holds))
    return replace(person, sign_on=sign_on, **rights_of(sign_on.holds)._asdict())


def distrusted(person: Principal, known: SignOn) -> Principal:
    """Drops the rights from another configuration, so that a token with no claims restores none."""
    by_kind = tuple(
        replace(token, holds=(), lacks=tuple(each for each in token.lacks if each[1] != ANY_OTHER))
        for token in known.by_kind
    )
    return narrowed(replace(person, sign_on=replace(known, holds=(), by_kind=by_kind)), Rights())


def narrowed(person: Principal, allowed: Rights) -> Principal:
    """A new configuration takes rights away at once. It adds them only at the next sign-in."""
    tenants, roles = person.tenants or allowed.tenants, set(allowed.roles)
    if person.tenants and allowed.tenants:
        tenants = globs.common(person.tenants, allowed.tenants)
        if not tenants:  # An empty list would mean staff.
            return replace(person, roles=(), scopes=(), groups=())
    elif tenants:
        roles -= PROGRAM_ROLES  # For these, having no tenants is not the wider right.
    return replace(
        person,
        tenants=tenants,
        roles=tuple(role for role in person.roles if role in roles),
        scopes=tuple(scope for scope in person.scopes if scope in allowed.scopes),
        groups=tuple(group for group in person.groups if group in allowed.groups),
    )


def _renamed(person: Principal, said: Assertion) -> Principal:
    """A newer token changes what it carries. Any other only fills in what is missing."""
    is_newer = not person.sign_on or said.issued_at > person.sign_on.issued_at
    first, second = (said, person) if is_newer else (person, said)
    return replace(
        person,
        display_name=first.display_name or second.display_name,
        email=first.email or second.email,
    )


def _newest(known: NewestToken | None, said: Assertion) -> NewestToken:
    carries, lacks = tuple(sorted(said.carries.union(known.carries if known else ()))), said.lacks
    if known and said.issued_at < known.issued_at:
        return replace(known, carries=carries)
    holds = said.holds
    if known and said.issued_at == known.issued_at:
        # Either may be the newer, so a loss stands.
        holds, lacks = frozenset(filterfalse(known.denies, holds)), lacks.union(known.lacks)
    return NewestToken(
        said.kind, said.issued_at, tuple(sorted(holds)), tuple(sorted(lacks)), carries
    )


def _summed_up(tokens: Sequence[NewestToken]) -> SignOn:
    holds, lacks = set[Membership](), set[Membership]()
    for claim in {claim for token in tokens for claim in token.carries}:
        carriers = [token for token in tokens if claim in token.carries]
        latest = max(token.issued_at for token in carriers)
        newest = [token for token in carriers if token.issued_at == latest]
        held = (each for token in newest for each in token.holds if each[0] == claim)
        holds.update(each for each in held if not any(token.denies(each) for token in newest))
        lacks.update(each for token in newest for each in token.lacks if each[0] == claim)
    issued_at = max(token.issued_at for token in tokens)
    return SignOn(issued_at, tuple(sorted(holds)), tuple(sorted(lacks)), tuple(tokens))


def _claims(memberships: Iterable[Membership]) -> frozenset[str]:
    return frozenset(claim for claim, _ in memberships)
