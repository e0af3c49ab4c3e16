"""Which principals are one person. Being grouped can bar a vote, and never gives a right."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from onceward.domain.authority.principals import Person, Principal, is_email


def grouped(principals: Iterable[Principal]) -> dict[str, Principal]:
    """The principals by name, each with the person that shared aliases join it to."""
    by_name = {each.name: each for each in principals}
    keys = {name: set(_keys(each, by_name)) for name, each in by_name.items()}
    holders = defaultdict[str, list[str]](list)
    for name in by_name:
        for key in keys[name]:
            holders[key].append(name)
    person_of: dict[str, Person | None] = {}
    for first in by_name:
        if first in person_of:
            continue
        members, unvisited = {first}, [first]
        while unvisited:
            found = {name for key in keys[unvisited.pop()] for name in holders.pop(key, ())}
            unvisited += found - members
            members |= found
        # There may be thousands of lone programs, and a `Person` each would double their memory.
        is_lone_program = len(members) == 1 and by_name[first].is_program
        person = None if is_lone_program else Person.of([by_name[name] for name in members])
        person_of |= dict.fromkeys(members, person)
    return {name: replace(each, grouped_as=person_of[name]) for name, each in by_name.items()}


def every_alias(principal: Principal) -> set[str]:
    """All that could join it to another principal, whichever others there come to be."""
    return set(_keys(principal, names=principal.aliases))


def _keys(principal: Principal, names: Container[str]) -> Iterator[str]:
    """Two principals that have one of these in common are one person."""
    yield principal.name
    yield from principal.links
    yield from principal.names_at_issuer
    for alias in (principal.name, *principal.aliases, *principal.links):
        if is_email(alias):
            yield alias.strip().casefold()
        elif alias in names:
            yield alias
