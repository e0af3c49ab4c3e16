"""The tallies of large groups."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from hashlib import blake2b

from sqlalchemy import bindparam, delete, select

from onceward.domain.limits.recent import Group
from onceward.domain.limits.tallies import Sums, Tallies, Tally
from onceward.store.engine.database import Transaction
from onceward.store.engine.precompiled import Precompiled
from onceward.store.queries import seats
from onceward.store.tables import TallyRow, table_of
from onceward.store.times import from_micros, to_micros

tallies = table_of(TallyRow)
column = tallies.c

_IDS = Precompiled(select(column.id).where(column.id.in_(bindparam("ids", expanding=True))))
_ROWS = select(column.id, column.since, column.until, column.sums).where(
    # They are read in one statement, since tallies from two moments would not add up.
    column.id.in_(bindparam("ids", expanding=True, literal_execute=True))
)
_LOCATING = (
    "SELECT (SELECT t.id FROM onceward_tallies AS t WHERE t.group_key = w.group_key "
    "AND t.since < w.moment ORDER BY t.since DESC LIMIT 1) FROM w"
)
_NO_START = -seats.NEVER

Needs = Callable[[int, int], Iterable[int]]
"""The tallies to read for a block, given its number and the tail's."""


def key_of(group: Group) -> str:
    return blake2b(" ".join(group).encode(), digest_size=12).hexdigest()


def load(
    tx: Transaction, moments: Mapping[Group, Collection[datetime]], needs: Needs
) -> dict[Group, Tallies]:
    """Reads what is needed for the last block, and for the block of each moment.

    It leaves out a group that has no blocks, and takes just one statement if none has any.
    """
    groups = {key_of(group): group for group in moments}
    firsts = tx.execute(_IDS, {"ids": [f"{key}/1" for key in groups]}).all() if groups else []
    wanted = [
        (key, micros)
        for key, _ in (_parts(id) for (id,) in firsts)
        for micros in (*map(to_micros, moments[groups[key]]), seats.NEVER)
    ]
    if not wanted:
        return {}
    located = defaultdict[str, set[int]](set)
    for (id,) in seats.for_each(tx, "w (group_key, moment)", wanted, _LOCATING):
        key, number = _parts(id)
        located[key].add(number)
    ids = {
        f"{key}/{needed}"
        for key, numbers in located.items()
        for number in numbers
        for needed in needs(number, max(numbers) + 1)
    }
    found = defaultdict[Group, dict[int, Tally]](dict)
    for id, since, until, sums in tx.execute(_ROWS, {"ids": sorted(ids)}).all():
        key, number = _parts(id)
        start = None if since == _NO_START else from_micros(since)
        found[groups[key]][number] = Tally(
            number, start, from_micros(until), Sums(json.loads(sums))
        )
    return {group: Tallies(by_number) for group, by_number in found.items()}


def put(tx: Transaction, changed: Mapping[Group, Iterable[Tally]]) -> None:
    rows = [
        {
            "id": f"{key}/{tally.number}",
            "group_key": key,
            "type": group.type,
            "per": group.per,
            "since": to_micros(tally.since) if tally.since else _NO_START,
            "until": to_micros(tally.until),
            "sums": json.dumps(tally.sums, separators=(",", ":")),
        }
        for group, some in changed.items()
        for key in [key_of(group)]
        for tally in some
    ]
    tx.upsert(tallies, rows)


def drop_unless(tx: Transaction, is_kept: Callable[[str, str], bool]) -> None:
    """`is_kept` is asked about each type and `per` that has tallies."""
    for type, per in tx.execute(select(column.type, column.per).distinct()).all():
        if not is_kept(type, per):
            tx.execute(delete(tallies).where(column.type == type, column.per == per))


def _parts(id: str) -> tuple[str, int]:
    key, _, number = id.partition("/")
    return key, int(number)
