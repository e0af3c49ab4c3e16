"""Resolves the names in a filter, so that a misspelt one does not read as "nothing matches"."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TypeVar

from onceward.catalog.faults import suggest
from onceward.contract.problems import Invalid
from onceward.contract.requests import Filters, StrictOption
from onceward.domain.admin import config_history
from onceward.domain.authority import globs
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import SERVICE
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries import configs
from onceward.store.queries.access import tenants
from onceward.store.queries.lists import listing

Query = TypeVar("Query", bound=Filters)


def normalized(uow: UnitOfWork, viewer: Principal, filters: Query) -> Query:
    """The filters with each name as it is stored."""
    if filters.strict and filters.since and filters.until and filters.until < filters.since:
        raise Invalid.at("until", "it is earlier than since, so nothing can match")
    _require_usable_bounds(filters)
    if filters.situation:
        uow.load_obstacles()
    readers = {
        "type": _type,
        "provider": _provider,
        "owner": _owner,
        "principal": _principal,
        "tenant": _tenant,
        "after": _effect_id,
        "config": _config,
    }
    names = {
        field: resolved(filters, getattr(filters, field), partial(read, uow, viewer))
        for field, read in readers.items()
    }
    approvers = [name for each in filters.approver for name in _person(uow, viewer, filters, each)]
    return filters.model_copy(update={**names, "approver": approvers})


def resolved(query: StrictOption, typed: str | None, read: Callable[[str], str]) -> str | None:
    """A program may rightly ask for a name that is not there yet, so only `strict` refuses it."""
    try:
        return typed and read(typed)
    except Invalid:
        if query.strict:
            raise
        return typed


def known_name(
    field: str, typed: str, known: Collection[str], *, unlisted: Collection[str] = ()
) -> str:
    """Ignores letter case and outer spaces. An `unlisted` name is accepted, and never suggested."""
    if typed in known or typed in unlisted:
        return typed
    plain = typed.strip().casefold()
    alike = {name for name in (*known, *unlisted) if name.strip().casefold() == plain}
    if len(alike) == 1:
        return alike.pop()
    if alike:
        raise Invalid.at(field, f"{typed!r} could be {' or '.join(sorted(alike))}; name one")
    if "*" in typed:
        fix = "give one whole name, since only a type can be a pattern"
    else:
        fix = suggest(typed, known, "check its spelling")
    raise Invalid.at(field, f"{typed!r} is not known, or not yours to see; {fix}")


def _type(uow: UnitOfWork, viewer: Principal, typed: str) -> str:
    known = list(filter(viewer.sees_type, listing.types_ever_configured(uow.tx)))
    if "*" not in typed:
        return known_name("type", typed, known)
    for pattern in (typed.strip(), typed.strip().lower()):
        if any(globs.matches(pattern, name) for name in known):
            return pattern
    fix = suggest(typed, known, "check its spelling")
    raise Invalid.at("type", f"{typed!r} matches no type that you may see; {fix}")


def _provider(uow: UnitOfWork, viewer: Principal, typed: str) -> str:
    types = uow.catalog.types
    known = {types[name].spec.provider for name in filter(viewer.sees_type, types)}
    return _configured_or_stored(uow, viewer, "provider", typed, known)


def _owner(uow: UnitOfWork, viewer: Principal, typed: str) -> str:
    types = uow.catalog.types
    known = {types[name].spec.owner for name in filter(viewer.sees_type, types)}
    # A person or a team may ask for their own effects before any has been assigned to them.
    if typed in (viewer.name, *viewer.groups):
        return typed
    return _configured_or_stored(uow, viewer, "owner", typed, known)


def _principal(uow: UnitOfWork, viewer: Principal, typed: str) -> str:
    known = [name for name, each in uow.principals.items() if viewer.knows_of(each)]
    others = [*known, SERVICE] if viewer.sees_others else []
    # A tenant keeps the effects of an agent that has since been given to another.
    if (
        viewer.bound_to
        and typed not in known
        and listing.any_has(uow.tx, viewer, "principal", typed)
    ):
        return typed
    return known_name("principal", typed, (), unlisted=(viewer.name, *others))


def _tenant(uow: UnitOfWork, viewer: Principal, typed: str) -> str:
    found = [each.name for each in tenants.named(uow.tx, [typed])]
    return known_name("tenant", typed, list(filter(viewer.reaches_tenant, found)))


def _person(uow: UnitOfWork, viewer: Principal, filters: Filters, typed: str) -> list[str]:
    """Every principal of the person who has this name or e-mail address."""
    plain = typed.strip().casefold()
    known = {name: each for name, each in uow.principals.items() if viewer.knows_of(each)}
    found = [known[typed]] if typed in known else []
    found = found or [
        each
        for each in known.values()
        if each.goes_by(typed) or (each.email or "").casefold() == plain != ""
    ]
    if not found and filters.strict and viewer.sees_others:
        raise Invalid.at("approver", f"{typed!r} is nobody's name or e-mail address here")
    return sorted({name for each in found for name in each.person.principals}) or [typed]


def _config(uow: UnitOfWork, _viewer: Principal, typed: str) -> str:
    if not (digest := config_history.digest_for(typed, configs.every_digest(uow.tx), "config")):
        raise Invalid.at("config", f"no configuration's digest starts with {typed!r}")
    return digest


def _require_usable_bounds(filters: Filters) -> None:
    least, most = filters.min_amount, filters.max_amount
    if not filters.unit and (least, most, filters.decimals) != (None, None, None):
        raise Invalid.at("unit", "give the currency that the amount is in, such as USD")
    if filters.strict and least and most is not None and most < least:
        raise Invalid.at("max_amount", "it is below the least amount, so nothing can match")


def _configured_or_stored(
    uow: UnitOfWork, viewer: Principal, field: listing.Named, typed: str, configured: set[str]
) -> str:
    """Only a name that is not configured costs a search, since these columns have no index."""
    if typed in configured or listing.any_has(uow.tx, viewer, field, typed):
        return typed
    return known_name(field, typed, configured | listing.values_of(uow.tx, viewer, field))


def _effect_id(_uow: UnitOfWork, _viewer: Principal, typed: str) -> str:
    if not (effect_id := typed.strip().lower()).startswith("eff_"):
        raise Invalid.at("after", "give an effect's id, which starts with eff_")
    return effect_id
