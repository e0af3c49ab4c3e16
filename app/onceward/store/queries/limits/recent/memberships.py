"""The index by which a rule's `per` finds the effects that `recent` adds up."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import delete

from onceward.domain.limits.recent import Membership
from onceward.store.engine.database import Transaction
from onceward.store.tables import MembershipRow, table_of
from onceward.store.times import to_micros

memberships = table_of(MembershipRow)
own = memberships.c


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
