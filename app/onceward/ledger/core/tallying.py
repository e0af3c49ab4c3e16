"""Keeps the tallies of large groups true as effects are saved, and cuts long tails into blocks.

Whoever changes a member or cuts a group holds the group's tally lock, so either the cut sees the
change or the change sees the new block. A new member of a tail is spared that: its admission holds
the lock under which members join, and no cut is made without that one too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from onceward.catalog.catalog import Catalog
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import tallies
from onceward.domain.limits.recent import BY_RESOURCE, Group, Membership
from onceward.domain.limits.tallies import Move, Tallies, Tally
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.engine.dialect import Lock
from onceward.store.queries import seats
from onceward.store.queries import tallies as stored
from onceward.store.queries.seats import Span

_MOST_GROUPS, _MOST_SEATS = 32, 20_000
"""What one save cuts. The rest is cut when it is next read."""


def follow(uow: UnitOfWork, drafts: Iterable[Draft], refiled: Iterable[Move]) -> None:
    """It runs once the effects are stored. `refiled` are the moves in the groups of a `per`."""
    seen = uow.groups_seen
    moves = [each for each in (*_on_resources(uow, drafts), *refiled) if not seen.is_in_tail(each)]
    long = _lockable(uow, list(islice(seen.long_tails, _MOST_GROUPS)))
    seen.long_tails.clear()
    if moves or long:
        uow.tx.lock(Lock.TALLY, map(stored.key_of, {*long, *(each.group for each in moves)}))
        _apply(uow, moves)
        _cut(uow, long)


def follow_config(uow: UnitOfWork, catalog: Catalog) -> None:
    """Tallies are kept true only while a rule reads them, so the others go."""
    if catalog.config.policy != uow.catalog.config.policy:
        stored.drop_unless(uow.tx, lambda type, per: per in catalog.recent_windows(type))


def _on_resources(uow: UnitOfWork, drafts: Iterable[Draft]) -> Iterator[Move]:
    def place(effect: Effect) -> Membership:
        return Membership(effect.resource_hash, effect.admitted_at)

    for draft in drafts:
        before, after = draft.original, draft.recorded
        if BY_RESOURCE in uow.catalog.recent_windows(after.type):
            yield from tallies.moves(BY_RESOURCE, (before, place(before)), (after, place(after)))


def _lockable(uow: UnitOfWork, groups: Sequence[Group]) -> list[Group]:
    """It does not wait, because these locks come before others that it holds."""
    tx, busy = uow.tx, set[str]()
    for kind, has_per in ((Lock.RESOURCE, False), (Lock.RECENT, True)):
        if names := {group.name for group in groups if bool(group.per) == has_per}:
            busy |= tx.dialect.lock_free(tx.connection, kind, names)
    return [group for group in groups if group.name not in busy]


def _apply(uow: UnitOfWork, moves: Sequence[Move]) -> None:
    moments = defaultdict[Group, set[datetime]](set)
    for move in moves:
        moments[move.group].add(move.member.joined_at)
    found = stored.load(uow.tx, moments, tallies.covering)
    changed = defaultdict[Group, dict[int, Tally]](dict)
    for group, member, sign in moves:
        if (known := found.get(group)) and (block := known.block_at(member.joined_at)):
            for number in tallies.covering(block, known.tail):
                changed[group][number] = known.by_number[number]
                tallies.add(known.by_number[number].sums, member, sign)
    stored.put(uow.tx, {group: each.values() for group, each in changed.items()})


def _cut(uow: UnitOfWork, groups: Collection[Group]) -> None:
    found = stored.load(uow.tx, dict.fromkeys(groups, ()), lambda last, _: tallies.summing(last))
    new, left = {}, _MOST_SEATS
    for group in groups:
        known = found.get(group) or Tallies()
        tail = seats.earliest(uow.tx, Span(group, known.until), left)
        new[group], left = tallies.cut(known, tail), left - len(tail)
        uow.groups_seen.tail_starts.pop(group, None)
    stored.put(uow.tx, new)
