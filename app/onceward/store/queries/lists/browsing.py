"""The console's list of effects: a page of it, and what the whole of it comes to."""

from datetime import datetime, timedelta

from sqlalchemy import BigInteger, func, literal, select

from onceward.contract.requests import Filters, Paging
from onceward.contract.vocabulary import State
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect
from onceward.domain.views.tallies import Tally, added
from onceward.store.engine.database import Transaction
from onceward.store.paging import numbers_in, page_by
from onceward.store.queries.effects import decode
from onceward.store.queries.history import past
from onceward.store.queries.lists import access_paths, listing, totals
from onceward.store.queries.lists.figures import halves_of
from onceward.store.queries.lists.listing import column
from onceward.store.times import EPOCH, from_micros, id_start

STRETCH = 50_000
"""How many effects one page reads, when no index narrows the list."""
MOST_COUNTED = 10_000
"""How many effects are added up, when each one's row has to be read for it."""

_MOST_PROPOSERS = 100
_OVERTAKING = timedelta(minutes=5)
"""Concurrent writers can store effects a little out of the order of their times."""


def page(
    tx: Transaction, viewer: Principal, filters: Filters, paging: Paging
) -> tuple[list[Effect], str | None]:
    """The newest effects come first. Only with no `q` can a page be short and have a cursor."""
    if viewer.bound_to:
        return listing.page(tx, viewer, filters, paging.model_copy(update={"order": "desc"}))
    end = numbers_in(paging.cursor, 1)[0] if paging.cursor else _end(tx)
    if _is_narrow(filters):
        return listing.page(tx, viewer, filters, _before(end, paging))
    start, end, is_last = _stretch(tx, filters, end)
    query = listing.ROWS.where(*listing.matching(tx, viewer, filters))
    query = query.where(column.position >= literal(start, BigInteger))
    rows, cursor = page_by(tx, query, column.position, _before(end, paging))
    further = None if is_last else str(start)
    return [decode(tx, row.id, row.document) for row in rows], cursor or further


def tally(tx: Transaction, viewer: Principal, filters: Filters) -> tuple[Tally, bool]:
    """Also says whether that is all of them. If all would be slow, it is only the newest."""
    if totals.can_answer(viewer, filters):
        return added(each.tally for each in totals.slices(tx, viewer, filters)), True
    conditions, *later = listing.in_turn(tx, viewer, filters, "desc")
    is_last = not later
    if not (viewer.bound_to or _is_narrow(filters)):
        start, end, is_last = _stretch(tx, filters, _end(tx))
        conditions.append(column.position.between(start, end))
    query = select(column.unit, column.decimals, column.amount).where(*conditions)
    newest = query.order_by(column.position.desc()).limit(MOST_COUNTED).subquery().c
    groups = newest.unit, newest.decimals
    sums = select(*groups, func.count(), *halves_of(newest.amount)).group_by(*groups)
    counted = added(totals.tally_from(*row) for row in tx.execute(sums))
    return counted, is_last and counted.effects < MOST_COUNTED


def proposers(tx: Transaction) -> list[str]:
    """Hops through the index from each name to the next, since DISTINCT would read all of it."""
    names = [""]
    while len(names) <= _MOST_PROPOSERS:
        following = select(func.min(column.principal)).where(column.principal > names[-1])
        if not (name := tx.execute(following).scalar()):
            break
        names.append(name)
    return names[1:]


def _is_narrow(filters: Filters) -> bool:
    """Whether few of the effects' rows are read, however many closed effects are stored."""
    few_states = filters.state and State.VERIFIED not in filters.state
    return access_paths.is_selective(filters) or any((filters.task, filters.tenant, few_states))


def _stretch(tx: Transaction, filters: Filters, end: int) -> tuple[int, int, bool]:
    """The positions to read before `end`, and whether nothing older can match."""
    if filters.until:
        end = min(end, _first_position(tx, filters.until + _OVERTAKING))
    oldest = _first_position(tx, filters.since - _OVERTAKING) if filters.since else 1
    return max(oldest, end - STRETCH), end, end - oldest <= STRETCH


def _first_position(tx: Transaction, moment: datetime) -> int:
    """Finds the first effect created at or after `moment` by its id, which starts with the time."""
    later = select(column.created_at).where(column.id >= id_start("eff", max(moment, EPOCH)))
    micros = tx.execute(later.order_by(column.id).limit(1)).scalar()
    if micros is None:
        return _end(tx)
    first, beyond = (id_start("eff", from_micros(each)) for each in (micros, micros + 1))
    batch = select(column.position).where(column.id >= first, column.id < beyond)
    return min(tx.execute(batch).scalars(), default=1)


def _before(end: int, paging: Paging) -> Paging:
    return Paging(limit=paging.limit, cursor=str(end), order="desc")


def _end(tx: Transaction) -> int:
    return past.last_position(tx) + 1
