"""The index by which a rule's `per` finds the effects that `recent` adds up."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import bindparam, delete, select

from onceward.domain.limits.recent import Membership, Neighbour
from onceward.store.engine.database import Transaction
from onceward.store.queries.effects import column
from onceward.store.tables import MembershipRow, table_of
from onceward.store.times import from_micros, to_micros

memberships = table_of(MembershipRow)
own = memberships.c

_MEMBERS = select(
    own.group_hash, own.effect, own.joined_at, column.unit, column.amount, column.decimals
).where(
    own.group_hash.in_(bindparam("groups", expanding=True)),
    own.joined_at > bindparam("since"),
    own.effect == column.id,
    column.counts,
)


def members(
    tx: Transaction, groups: Collection[str], since: datetime | None
) -> defaultdict[str, list[Neighbour]]:
    found = defaultdict[str, list[Neighbour]](list)
    if groups:
        wanted = {"groups": list(groups), "since": to_micros(since) or 0}
        for group, id, joined_at, *charge in tx.execute(_MEMBERS, wanted).all():
            found[group].append(Neighbour(id, from_micros(joined_at), *charge))
    return found


def file(tx: Transaction, places: Mapping[tuple[str, str], Membership | None]) -> None:
    """The keys are an effect's id and the hash of a `per`. None takes it out of its group."""
    rows, leaving = [], defaultdict[str, list[str]](list)
    for (id, per), place in places.items():
        if place:
            joined_at = to_micros(place.joined_at)
            rows.append(
                {"effect": id, "per": per, "group_hash": place.group, "joined_at": joined_at}
            )
        else:
            leaving[per].append(id)
    tx.upsert(memberships, rows)
    for per, ids in leaving.items():
        tx.execute(delete(memberships).where(own.effect.in_(ids), own.per == per))
