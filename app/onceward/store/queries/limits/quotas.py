"""What principals have used of their quotas, in one row for each principal and tenant."""

from collections.abc import Collection, Mapping

from sqlalchemy import bindparam, func, select

from onceward.domain.limits.quotas import Holder, Usage
from onceward.store.engine.database import Transaction
from onceward.store.states import OPEN
from onceward.store.tables import EffectRow, QuotaRow, table_of
from onceward.store.times import from_micros, to_micros

quotas, _effect = table_of(QuotaRow), table_of(EffectRow).c
_KEY = "principal", "tenant"
_USAGE = select(quotas).where(
    *(quotas.c[name].in_(bindparam(name, expanding=True)) for name in _KEY)
)


def usage_of(tx: Transaction, holders: Collection[Holder]) -> dict[Holder, Usage]:
    if not holders:
        return {}
    parts = {name: list({_key_of(each)[name] for each in holders}) for name in _KEY}
    stored = {
        Holder(row.principal, row.tenant or None): Usage(
            row.open_effects, row.refilled_at and from_micros(row.refilled_at)
        )
        for row in tx.execute(_USAGE, parts)
    }
    return {each: stored.get(each) or Usage() for each in holders}


def add_open(tx: Transaction, changes: Mapping[Holder, int]) -> None:
    rows = [_key_of(each) | {"open_effects": changes[each]} for each in _in_order(changes)]
    tx.upsert(quotas, [row for row in rows if row["open_effects"]], adding=True)


def put_refills(tx: Transaction, usage: Mapping[Holder, Usage]) -> None:
    rows = [
        _key_of(each) | {"refilled_at": to_micros(at)}
        for each in _in_order(usage)
        if (at := usage[each].refilled_at)
    ]
    tx.upsert(quotas, rows)


def refill(tx: Transaction, principal: str) -> None:
    tx.execute(quotas.update().filter_by(principal=principal).values(refilled_at=None))


def count_open(tx: Transaction, principal: str) -> None:
    # The concatenation keeps the planner off the principal's index, which has its whole past.
    is_open = _effect.state.in_(OPEN)
    query = select(_effect.tenant, func.count()).where(
        is_open, _effect.principal.concat("") == principal
    )
    counts = tx.execute(query.group_by(_effect.tenant)).all()
    tx.execute(quotas.update().filter_by(principal=principal).values(open_effects=0))
    add_open(tx, {Holder(principal, tenant): count for tenant, count in counts})


def _key_of(holder: Holder) -> dict[str, str | int]:
    return {"principal": holder.principal, "tenant": holder.tenant or ""}


def _in_order(holders: Collection[Holder]) -> list[Holder]:
    """Two transactions then cannot each hold a row that the other needs."""
    return sorted(holders, key=lambda each: (each.principal, each.tenant or ""))
