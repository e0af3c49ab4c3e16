"""The effects and refusals of a span of time, read a little at a time."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, func, literal, select, text

from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.effect.history import Entry
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.limits.recent import Membership
from onceward.domain.tenants.streams import RECORD, REFUSALS
from onceward.store.engine.database import Transaction
from onceward.store.queries.access.tenants import tenants
from onceward.store.queries.effects import column, decode
from onceward.store.queries.history import events
from onceward.store.queries.limits.recent import memberships
from onceward.store.states import OPEN
from onceward.store.tables import KEPT_REFUSAL
from onceward.store.times import from_micros, to_micros

_event = events.column


def last_position(tx: Transaction) -> int:
    return tx.execute(select(func.max(column.position))).scalar() or 0


def admissions(
    tx: Transaction, positions: range, active_since: datetime | None
) -> list[tuple[int, int, int]]:
    """The position, and the times of creation and admission, of effects that are open or recent."""
    query = select(column.position, column.created_at, column.admitted_at).where(
        column.position.between(positions[0], positions[-1]),
        column.principal != SERVICE,
        (column.updated_at >= (to_micros(active_since) or 0)) | column.state.in_(OPEN),
    )
    return [(position, created, admitted) for position, created, admitted in tx.execute(query)]


def effects_at(tx: Transaction, positions: Collection[int]) -> dict[int, Effect]:
    query = select(column.position, column.id, column.document)
    rows = tx.execute(query.where(column.position.in_(positions))).all()
    return {position: decode(tx, id, document) for position, id, document in rows}


def reassessed(tx: Transaction, ids: Collection[str]) -> dict[str, list[Entry]]:
    """The history of each of these effects whose requirements were ever judged again."""
    found = defaultdict[str, list[Entry]](list)
    query = select(_event.stream).where(_event.stream.in_(ids), _event.kind == EventKind.REASSESSED)
    if streams := set(tx.execute(query).scalars()):
        whole = select(events.events).where(_event.stream.in_(streams)).order_by(_event.seq)
        for row in tx.execute(whole):
            found[row.stream].append(events.entry_of(row))
    return found


def filed_groups(tx: Transaction, ids: Collection[str]) -> defaultdict[str, dict[str, Membership]]:
    """By an effect's id, and then by the hash of a `per`."""
    own, found = memberships.own, defaultdict[str, dict[str, Membership]](dict)
    if ids:  # Every save comes here, and even building the query takes time.
        query = select(own.effect, own.per, own.group_hash, own.joined_at)
        for id, per, group, joined_at in tx.execute(query.where(own.effect.in_(ids))):
            found[id][per] = Membership(group, from_micros(joined_at))
    return found


def refusal_times(tx: Transaction, after: int, most: int) -> list[tuple[int, int]]:
    """The position and the time of refusals that have their payloads."""
    query = select(_event.position, _event.at).where(text(KEPT_REFUSAL), _event.position > after)
    rows = tx.execute(query.order_by(_event.position).limit(most))
    return [(position, at) for position, at in rows]


def refusals_at(tx: Transaction, positions: Collection[int]) -> dict[int, tuple[Entry, EventData]]:
    query = select(events.events).where(_event.position.in_(positions), text(KEPT_REFUSAL))
    return {
        row.position: (events.entry_of(row), EventData(**json.loads(row.payload)["data"]))
        for row in (tx.execute(query) if positions else ())
    }


def erased_refusals(tx: Transaction, streams: Collection[str], since: datetime) -> int:
    """Counts those of these streams, and those of every tenant."""
    of_tenants = select(literal(RECORD) + tenants.c.name + REFUSALS)
    return sum(
        _erased_refusals(tx, _event.stream.in_(each), since) for each in (streams, of_tenants)
    )


def _erased_refusals(tx: Transaction, which: ColumnElement[bool], since: datetime) -> int:
    query = select(func.count()).where(
        which,
        _event.kind == EventKind.PROPOSAL_REFUSED,
        _event.at >= to_micros(since),
        _event.payload.is_(None),
    )
    return int(tx.execute(query).scalar_one())
