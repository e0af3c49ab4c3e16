"""The subtotals of the large groups that `recent` adds up."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime

from sqlalchemy import bindparam, column, delete, select, table

from onceward.domain.limits.recent import Group
from onceward.domain.limits.subtotals import Subtotal, Subtotals, Sums
from onceward.store.engine.database import Transaction
from onceward.store.engine.for_each import ForEach
from onceward.store.tables import SubtotalRow, table_of
from onceward.store.times import from_micros, to_micros

NEVER = 2**62
_NO_START = -NEVER

subtotals = table_of(SubtotalRow)
own = subtotals.c
_GROUP = own.type, own.per, own.group_hash

_moments = table("moments", *map(column, ("n", "name", "type", "moment")))
_LATEST_BEGUN = (
    select(own.number)
    .where(own.group_hash == _moments.c.name, own.type == _moments.c.type)
    .where(own.since < _moments.c.moment)
    .order_by(own.since.desc())
    .limit(1)
)
_BLOCKS_AT = ForEach(_moments, select(_moments.c.n, _LATEST_BEGUN.scalar_subquery()))
_BY_ID = select(*_GROUP, own.number, own.since, own.until, own.sums).where(
    # However many there are they take one statement, since two snapshots would not add up.
    own.id.in_(bindparam("ids", expanding=True, literal_execute=True))
)

Needs = Callable[[int, int], Iterable[int]]
"""The subtotals to read for a block, given its number and the tail's."""


def id_of(group: Group, number: int) -> str:
    return f"{group.name}/{group.type}/{number}"


def load(
    tx: Transaction, moments: Mapping[Group, Collection[datetime]], needs: Needs
) -> dict[Group, Subtotals]:
    """Reads what is needed for the last block, and for the block of each moment.

    It leaves out a group that has no blocks, and takes just one statement if none has any.
    """
    groups, blocks = list(moments), defaultdict[Group, set[int]](set)
    given = [
        (n, group.name, group.type, micros)
        for n, group in enumerate(groups)
        for micros in (*map(to_micros, moments[group]), NEVER)
    ]
    for n, number in _BLOCKS_AT.run(tx, given):
        if number:
            blocks[groups[n]].add(number)
    wanted = [
        (group, needed)
        for group, numbers in blocks.items()
        for number in numbers
        for needed in needs(number, max(numbers) + 1)
    ]
    return {group: Subtotals(some.values()) for group, some in numbered(tx, wanted).items()}


def numbered(
    tx: Transaction, wanted: Iterable[tuple[Group, int]]
) -> dict[Group, dict[int, Subtotal]]:
    ids = sorted({id_of(group, number) for group, number in wanted})
    found = defaultdict[Group, dict[int, Subtotal]](dict)
    for *group, number, since, until, sums in tx.execute(_BY_ID, {"ids": ids}).all() if ids else ():
        start = None if since == _NO_START else from_micros(since)
        subtotal = Subtotal(number, start, from_micros(until), Sums(json.loads(sums)))
        found[Group(*group)][number] = subtotal
    return found


def listed(tx: Transaction, after: str, most: int) -> dict[str, tuple[Group, int]]:
    """The group and number of some subtotals, by their ids and in that order."""
    query = select(own.id, own.number, *_GROUP).where(own.id > after).order_by(own.id).limit(most)
    return {id: (Group(*group), number) for id, number, *group in tx.execute(query).all()}


def put(tx: Transaction, changed: Mapping[Group, Iterable[Subtotal]]) -> None:
    """A sum of zero is left out, so that nothing remains of a unit that was amended away."""
    rows = [
        {
            "id": id_of(group, each.number),
            "type": group.type,
            "per": group.per,
            "group_hash": group.name,
            "number": each.number,
            "since": to_micros(each.since) or _NO_START,
            "until": to_micros(each.until),
            "sums": json.dumps({name: total for name, total in each.sums.items() if total}),
        }
        for group, some in changed.items()
        for each in some
    ]
    tx.upsert(subtotals, rows)


def drop_unless(tx: Transaction, is_kept: Callable[[str, str], bool]) -> None:
    """`is_kept` is asked about each type and `per` that has subtotals."""
    for type, per in tx.execute(select(own.type, own.per).distinct()).all():
        if not is_kept(type, per):
            tx.execute(delete(subtotals).where(own.type == type, own.per == per))
