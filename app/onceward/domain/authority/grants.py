"""How the grants that a person matches add up.

A principal has one list of tenants, and each of its rights applies to them all. So the sum leaves
out whatever would otherwise reach a tenant for which no grant gave it.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from onceward.domain.authority import globs
from onceward.domain.authority.principals import Rights

Right = TypeVar("Right", bound=str)


def summed(grants: Sequence[Rights]) -> Rights:
    """A role that is granted without tenants makes the person staff, and only such grants count."""
    for_staff = [grant for grant in grants if not grant.tenants]
    counted = for_staff if any(grant.roles for grant in for_staff) else grants
    tenants = tuple(sorted({each for grant in counted if grant.roles for each in grant.tenants}))

    def common(rights_in: Callable[[Rights], Iterable[Right]]) -> tuple[Right, ...]:
        given = {right for grant in counted for right in rights_in(grant)}
        for tenant in tenants:
            covering = (each for each in counted if _covers(each, tenant))
            given &= {right for grant in covering for right in rights_in(grant)}
        return tuple(sorted(given))

    return Rights(
        roles=common(lambda grant: grant.roles),
        scopes=common(lambda grant: grant.scopes),
        groups=common(lambda grant: grant.groups),
        tenants=tenants,
    )


def why_left_out(grants: Sequence[Rights]) -> str | None:
    """Names what a grant gives and the sum lacks, if there is any such right."""
    if not any(each.roles for each in grants):
        return None
    total = summed(grants)
    given = {right for each in grants for right in (*each.roles, *each.scopes, *each.groups)}
    if not (lost := sorted(given.difference(total.roles, total.scopes, total.groups))):
        return None
    if total.tenants:
        why = "A right counts only if it is granted for every one of your tenants"
    else:
        why = "Grants for tenants do not count beside one that makes you staff"
    return f"{why}, so you lack {', '.join(lost)}. Ask an admin."


def _covers(grant: Rights, tenant: str) -> bool:
    return not grant.tenants or globs.all_included(grant.tenants, [tenant])
