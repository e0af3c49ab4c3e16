"""Keeps the subtotals of large groups true as effects are saved, and cuts long tails into blocks.

Whoever changes a member or cuts a group holds the lock of its subtotals, so either the cut sees the
change or the change sees the new block. A new member of a tail is spared that: its admission holds
the lock under which members join, and no cut is made without that one too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

from onceward.catalog.catalog import Catalog
from onceward.domain.effect.draft import Draft
from onceward.domain.limits import subtotals
from onceward.domain.limits.recent import BY_RESOURCE, Group
from onceward.domain.limits.subtotals import NO_SUBTOTALS, Move, Subtotal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.engine.dialect import Lock
from onceward.store.queries.limits.recent import group_members
from onceward.store.queries.limits.recent import subtotals as stored
from onceward.store.queries.limits.recent.group_members import Span

_MOST_GROUPS, _MOST_MEMBERS = 32, 20_000
"""The most that one save cuts into blocks. The rest is cut when it is next read."""


def follow(uow: UnitOfWork, drafts: Iterable[Draft], refiled: Iterable[Move]) -> None:
    """It runs once the effects are stored. `refiled` are the moves in the groups of a `per`."""
    moves = [
        each for each in (*_on_resources(uow, drafts), *refiled) if not uow.tails.include(each)
    ]
    too_long = _lock_for_cutting(uow) if uow.tails.too_long else []
    if groups := [*too_long, *(each.group for each in moves)]:
        uow.tx.lock(Lock.SUBTOTALS, (group.name for group in groups))
        _apply(uow, moves)
        _cut(uow, too_long)


def follow_config(uow: UnitOfWork, catalog: Catalog) -> None:
    """Subtotals are kept true only while a rule reads them, so the others go."""
    if catalog.config.policy != uow.catalog.config.policy:
        stored.drop_unless(uow.tx, lambda type, per: per in catalog.recent_windows(type))


def _on_resources(uow: UnitOfWork, drafts: Iterable[Draft]) -> Iterator[Move]:
    for draft in drafts:
        if BY_RESOURCE in uow.catalog.recent_windows(draft.effect.type):
            yield from subtotals.moves_on_resource(draft.original, draft.recorded)


def _lock_for_cutting(uow: UnitOfWork) -> list[Group]:
    """Gives the groups that were free. It cannot wait, as it holds locks that come after these."""
    tx, groups, busy = uow.tx, sorted(uow.tails.too_long)[:_MOST_GROUPS], set[str]()
    uow.tails.too_long.clear()
    for kind, has_per in ((Lock.RESOURCE, False), (Lock.RECENT, True)):
        if names := {group.name for group in groups if bool(group.per) == has_per}:
            busy |= tx.dialect.lock_free(tx.connection, kind, names)
    return [group for group in groups if group.name not in busy]


def _apply(uow: UnitOfWork, moves: Sequence[Move]) -> None:
    moments = defaultdict[Group, set[datetime]](set)
    for move in moves:
        moments[move.group].add(move.member.joined_at)
    found = stored.load(uow.tx, moments, subtotals.covering)
    changed = defaultdict[Group, dict[int, Subtotal]](dict)
    for group, member, sign in moves:
        if (known := found.get(group)) and (block := known.block_at(member.joined_at)):
            for number in subtotals.covering(block, known.tail):
                changed[group][number] = known.by_number[number]
                subtotals.add(known.by_number[number].sums, member, sign)
    stored.put(uow.tx, {group: each.values() for group, each in changed.items()})


def _cut(uow: UnitOfWork, groups: Collection[Group]) -> None:
    found = stored.load(uow.tx, dict.fromkeys(groups, ()), lambda last, _: subtotals.summing(last))
    new, left = {}, _MOST_MEMBERS
    for group in groups:
        known = found.get(group, NO_SUBTOTALS)
        tail = group_members.earliest(uow.tx, Span(group, known.until), left)
        new[group], left = subtotals.cut(known, tail), left - len(tail)
        uow.tails.starts.pop(group, None)
    stored.put(uow.tx, new)
