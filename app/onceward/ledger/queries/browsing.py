"""The console's list of effects and its overview, with what they come to."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from onceward.contract.requests import Filters, Paging
from onceward.contract.views import Effect, Page
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.views.tallies import Slice, Tally, added, tally_of
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.queries.filters import normalized
from onceward.store.queries.lists import browsing, listing, totals


@dataclass(frozen=True, slots=True)
class Listed:
    page: Page[Effect]
    tally: Tally
    """Of the whole list, and not only of this page."""
    is_exact: bool
    """If it is false, the tally is of the list's newest effects."""


@dataclass(frozen=True, slots=True)
class Choices:
    """The names by which the viewer can narrow the list."""

    types: set[str]
    providers: set[str]
    owners: set[str]
    principals: set[str]


@reads
def browse(uow: UnitOfWork, credential: Credential, filters: Filters, paging: Paging) -> Listed:
    viewer = uow.caller(credential)
    filters = normalized(uow, viewer, filters)
    found, cursor = browsing.page(uow.tx, viewer, filters, paging)
    page = Page[Effect](items=uow.views(found, viewer), next_cursor=cursor)
    if cursor or paging.cursor:
        return Listed(page, *browsing.tally(uow.tx, viewer, filters))
    return Listed(page, added(tally_of(1, each.charge) for each in found), True)


@reads
def choices(uow: UnitOfWork, credential: Credential) -> Choices:
    viewer, configured = uow.caller(credential), uow.catalog.types
    specs = [configured[name].spec for name in filter(viewer.sees_type, configured)]
    types = listing.types_ever_configured(uow.tx)
    return Choices(
        types=set(filter(viewer.sees_type, types)),
        providers={spec.provider for spec in specs},
        owners={spec.owner for spec in specs},
        principals=set(browsing.proposers(uow.tx) if _sees_all(viewer, types) else ()),
    )


@reads
def slices_since(
    uow: UnitOfWork, credential: Credential, since: datetime, span: timedelta
) -> list[Slice]:
    return totals.slices(uow.tx, uow.caller(credential), Filters(since=since), span)


def _sees_all(viewer: Principal, types: list[str]) -> bool:
    is_confined = viewer.confined_to or viewer.bound_to
    return viewer.sees_others and not is_confined and all(map(viewer.covers_all_of, types))
