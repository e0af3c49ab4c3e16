"""The backlog's counts and sums. One index holds all that they read, in the order they group by."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import func, select

from onceward.contract.operating.backlog import Figures
from onceward.contract.operating.situations import Situation
from onceward.contract.requests import Filters
from onceward.domain.authority.principals import Principal
from onceward.domain.views.situations import EXPIRING, ROUTINE, SOON
from onceward.store.engine.database import Transaction
from onceward.store.queries.lists.figures import charge_from, first_key_lapse, halves_of
from onceward.store.queries.lists.listing import matching, visible_to
from onceward.store.queries.lists.situations import column, situation
from onceward.store.times import from_micros, to_micros

# Naming every situation lets the index go straight to one provider's entries.
_IS_INDEXED = column.situation.in_([each.value for each in Situation])


class Size(NamedTuple):
    effects: int
    is_routine: bool
    """All of them were accepted, and only wait for evidence."""


class Part(NamedTuple):
    """Some of the effects of one provider and situation."""

    provider: str
    situation: Situation
    figures: Figures
    by_tenant: Counter[str]


def parts(tx: Transaction, viewer: Principal, filters: Filters) -> Iterator[Part]:
    """The parts are yet to be added. Their number does not grow with that of the tenants."""
    shown = situation(tx)
    query = (
        select(
            # An obstacle covers a whole group or none of it, so the group has one situation.
            *(column.provider, func.min(shown), column.situation, column.unit, column.decimals),
            *(column.tenant, func.count(), *halves_of(column.amount)),
            *(func.min(column.situation_since), first_key_lapse(tx), func.min(column.alarm_at)),
            func.count().filter(column.alarm_at <= to_micros(tx.now + SOON)),
        )
        .where(_IS_INDEXED, shown.is_not(None), *matching(tx, viewer, filters))
        .group_by(column.situation, column.provider, column.type, column.principal)
        .group_by(column.tenant, column.account, column.unit, column.decimals)
    )
    alike = defaultdict[tuple[Any, ...], list[Sequence[Any]]](list)
    for row in tx.execute(query).all():
        alike[tuple(row[:5])].append(row[5:])
    for (provider, name, stored, unit, decimals), groups in alike.items():
        by_tenant = Counter[str]()
        for tenant, count, *_ in groups:
            if tenant:
                by_tenant[tenant] += count
        yield Part(provider, Situation(name), _figures(stored, unit, decimals, groups), by_tenant)


def size(tx: Transaction, viewer: Principal) -> Size:
    query = select(column.situation, func.count(situation(tx))).group_by(column.situation)
    counts = tx.execute(query.where(_IS_INDEXED, *visible_to(tx, viewer))).all()
    is_routine = all(name in ROUTINE for name, count in counts if count)
    return Size(sum(count for _, count in counts), is_routine)


def owners(tx: Transaction, viewer: Principal) -> set[str]:
    query = select(column.owner).where(_IS_INDEXED, *visible_to(tx, viewer)).distinct()
    return set(tx.execute(query).scalars())


def _figures(
    stored: str, unit: str | None, decimals: int | None, groups: Sequence[Sequence[Any]]
) -> Figures:
    _, counts, highs, lows, sinces, key_lapses, alarms, alarms_soon = zip(*groups, strict=True)
    charge = charge_from(unit, decimals, sum(highs), sum(lows))
    expires_at = _earliest(alarms) if stored in EXPIRING else None
    return Figures(
        count=sum(counts),
        totals=(charge,) if charge else (),
        since=_earliest(sinces),
        key_lapses_at=_earliest(key_lapses),
        expires_at=expires_at,
        expiring=sum(alarms_soon) if expires_at else 0,
    )


def _earliest(times: Sequence[int | None]) -> datetime | None:
    micros = min(filter(None, times), default=None)
    return from_micros(micros) if micros else None
