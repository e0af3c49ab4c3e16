"""Effects' rows: loading them to decide on, and storing what was decided."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import structlog
from pydantic import ValidationError
from sqlalchemy import ColumnElement, bindparam, func, select

from onceward.contract.requests import Paging
from onceward.contract.vocabulary import State
from onceward.domain.authority import ballots
from onceward.domain.authority.policy import Rejection
from onceward.domain.delivery import schedule
from onceward.domain.delivery.schedule import Plan, Queue
from onceward.domain.effect import history, identity
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings
from onceward.domain.tenants.accounts import Account
from onceward.domain.views import advice, situations
from onceward.domain.views.effect_view import key_lapses_at
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.engine.dialect import Access
from onceward.store.engine.precompiled import Precompiled
from onceward.store.paging import page_by
from onceward.store.queries import configs
from onceward.store.queries.delivery import lines, queues
from onceward.store.queries.history import events, provenance
from onceward.store.queries.lists import search
from onceward.store.tables import EffectRow, table_of
from onceward.store.times import from_micros, to_micros

log = structlog.get_logger()
effects = table_of(EffectRow)
column = effects.c

Place = tuple[str, str]
"""A type, and the hash of a resource."""


class Stored(NamedTuple):
    effect: Effect
    head: str


class Revision(NamedTuple):
    """An effect to store, with what its row derives from."""

    effect: Effect
    settings: TypeSettings
    plan: Plan
    postponed: bool
    head: str

    @property
    def queue(self) -> Queue | None:
        operation = self.plan.operation
        return schedule.queue_for(operation, self.effect, self.settings) if operation else None


_wanted: Any = bindparam("wanted", expanding=True)
_DOCUMENTS = select(column.id, column.document, column.head)
_WITH_ID = _DOCUMENTS.where(column.id.in_(_wanted)).order_by(column.id)
_WITH_REF = _DOCUMENTS.where(column.first_ref.in_(_wanted)).order_by(column.id)
_BY_ID, _BY_REF = Precompiled(_WITH_ID), Precompiled(_WITH_REF)
_LOCKING = {
    _BY_ID: Precompiled(_WITH_ID.with_for_update()),
    _BY_REF: Precompiled(_WITH_REF.with_for_update()),
}
_REJECTIONS = Precompiled(
    select(column.type, column.resource_hash, column.rejection_hashes, func.max(column.rejected_at))
    .where(column.resource_hash.in_(_wanted), column.rejected_at.is_not(None))
    .where(column.rejected_at > bindparam("since"))
    .group_by(column.resource_hash, column.type, column.rejection_hashes)
)
_BY_IDENTITY = Precompiled(
    _DOCUMENTS.where(column.identity_hash.in_(_wanted), column.counts).order_by(column.position)
)


def by_id(tx: Transaction, ids: Collection[str], *, lock: bool = False) -> list[Stored]:
    return _load(tx, _BY_ID, ids, lock)


def by_first_ref(tx: Transaction, refs: Collection[str], *, lock: bool = False) -> list[Stored]:
    return _load(tx, _BY_REF, refs, lock)


def encode(effect: Effect) -> str:
    return formats.encode(history.EFFECT_JSON, effect, with_defaults=False)


def decode(tx: Transaction, id: str, document: str) -> Effect:
    try:
        return formats.decode(history.EFFECT_JSON, document)
    except ValidationError:
        log.error("unreadable row, rebuilt from its events", effect=id)
        return history.rebuild(events.of_stream(tx, id), configs.timeline(tx).at_position)


def rejections(
    tx: Transaction, places: Collection[Place], since: datetime
) -> defaultdict[Place, list[Rejection]]:
    found = defaultdict[Place, list[Rejection]](list)
    if places:
        wanted = {"wanted": list({resource for _, resource in places}), "since": to_micros(since)}
        for type, resource, hashes, at in tx.execute(_REJECTIONS, wanted):
            found[type, resource].append(
                Rejection(from_micros(at), frozenset((hashes or "").split()))
            )
    return found


def by_identity(tx: Transaction, hashes: Collection[str]) -> list[Effect]:
    """The effects with these identities, oldest first, except those that closed undone."""
    return [stored.effect for stored in _load(tx, _BY_IDENTITY, hashes, lock=False)]


def ids_in_states(
    tx: Transaction, states: Collection[State], paging: Paging
) -> tuple[list[str], str | None]:
    query = select(column.position, column.id).where(
        column.state.in_([state.value for state in states])
    )
    rows, cursor = page_by(tx, query, column.position, paging)
    return [row.id for row in rows], cursor


def types_in_use(tx: Transaction) -> list[str]:
    return list(tx.execute(select(column.type).distinct()).scalars())


def may_be_charged(types: Collection[str], since: datetime | None) -> list[ColumnElement[bool]]:
    relevant = column.updated_at >= (to_micros(since) or 0)
    unsent = column.state.in_(("pending", "authorized", "dead_letter", "observed"))
    return [column.type.in_(types), column.counts, relevant | unsent]


def charged(tx: Transaction, types: Collection[str], since: datetime | None) -> Iterator[Effect]:
    """Every effect that may hold a charge, or may have spent one after `since`."""
    query = (
        select(column.position, column.id, column.document)
        .where(*may_be_charged(types, since))
        .order_by(column.position)
        .limit(1000)
    )
    last = 0
    while rows := tx.execute(query.where(column.position > last)).all():
        yield from (decode(tx, id, document) for _, id, document in rows)
        last = rows[-1].position


def store(tx: Transaction, new: Sequence[Revision], changed: Sequence[Revision]) -> None:
    tx.insert(effects, [fixed_columns(each.effect) | _changing_columns(each) for each in new])
    tx.update(effects, "id", [_changing_columns(each) for each in changed])
    search.file(tx, [each.effect for each in new])
    lines.join(tx, _entries(tx, [*new, *changed]))


def refile(tx: Transaction, changed: Sequence[Effect]) -> None:
    """Updates the columns that `store` leaves out, since SQLite would rewrite their indexes."""
    tx.update(effects, "id", [fixed_columns(effect) for effect in changed])
    search.file(tx, changed)


def fixed_columns(effect: Effect) -> dict[str, Any]:
    return {
        "id": effect.id,
        "first_ref": identity.first_ref_of(effect.ref),
        "principal": effect.principal,
        "key": effect.key,
        "type": effect.type,
        "tenant": effect.tenant,
        "task": effect.task,
        "run": effect.run,
        "created_at": to_micros(effect.created_at),
        "provider": effect.provider,
        "account": effect.tenant and Account.rendered(effect.provider, effect.account).id,
        "subject": effect.subject,
        "resource": effect.resource,
        "resource_hash": effect.resource_hash,
        "identity_hash": effect.identity_hash,
        "unit": effect.charge.unit if effect.charge else None,
        "amount": effect.charge.amount if effect.charge else 0,
        "decimals": effect.charge.decimals if effect.charge else None,
        "admitted_at": to_micros(effect.admitted_at),
        "rejected_at": to_micros(effect.rejected_at),
        "rejection_hashes": (effect.rejected_at and " ".join(effect.rejection_hashes)) or None,
        "erased": effect.erased,
    }


FIXED_FIELDS = frozenset(
    {"ref", "provider", "account", "subject", "resource", "charge"}
    | {"admitted_at", "rejected_at", "erased"}
)
"""When one of these fields changes, `refile` must be called as well as `store`."""


def status_columns(effect: Effect, settings: TypeSettings) -> dict[str, Any]:
    return {
        "id": effect.id,
        "owner": effect.owner,
        "state": effect.state.value,
        "outcome": effect.outcome.value,
        "counts": not effect.closed_as_not_happened,
        "needs_operator": schedule.needs_operator(effect, settings),
        "next_step": advice.next_step(effect, settings),
        "ballot": ballots.ballot_of(effect),
        "ballot_resource": ballots.resource_of(effect),
        "ballot_subject": ballots.subject_of(effect),
        "updated_at": to_micros(effect.updated_at),
        "key_lapses_at": to_micros(key_lapses_at(effect, settings)),
        **provenance.columns(effect, settings),
    }


def situation_columns(effect: Effect, settings: TypeSettings) -> dict[str, Any]:
    lasting = situations.lasting(effect, settings)
    return {
        "situation": lasting.situation.value if lasting else None,
        "situation_since": to_micros(lasting.since) if lasting else None,
    }


def _changing_columns(revision: Revision) -> dict[str, Any]:
    effect, settings, plan, postponed, head = revision
    return status_columns(effect, settings) | {
        "queue": queues.name_of(queue) if (queue := revision.queue) else None,
        "due_at": to_micros(plan.due_at),
        "postponed": postponed,
        "alarm_at": to_micros(plan.alarm_at),
        **situation_columns(effect, settings),
        "head": head,
        "document": encode(effect),
    }


def _entries(tx: Transaction, revisions: Sequence[Revision]) -> list[lines.Entry]:
    soonest: dict[Queue, datetime] = {}
    for each in revisions:
        is_in_line = each.effect.tenant or tx.state.is_crowded
        if is_in_line and (queue := each.queue) and (due_at := each.plan.due_at):
            soonest[queue] = min(due_at, soonest.get(queue, due_at))
    return [lines.Entry(queue, due_at) for queue, due_at in soonest.items()]


def _load(tx: Transaction, query: Precompiled, wanted: Collection[str], lock: bool) -> list[Stored]:
    if not wanted:
        return []
    if lock and tx.access is not Access.READ:
        query = _LOCKING[query]
    rows = tx.execute(query, {"wanted": list(wanted)}).all()
    return [Stored(decode(tx, id, document), head) for id, document, head in rows]
