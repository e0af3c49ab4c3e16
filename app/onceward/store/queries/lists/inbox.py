"""Pending effects by deadline. Every query follows an index of ballots."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    and_,
    false,
    func,
    literal,
    or_,
    select,
    tuple_,
)

from onceward.contract.operating import sums
from onceward.contract.requests import Filters
from onceward.contract.values import Charge
from onceward.contract.vocabulary import NextStep, Role, Step
from onceward.domain.authority.ballots import Need, Span
from onceward.domain.authority.principals import EVERYTHING, Principal
from onceward.domain.effect.model import Effect
from onceward.domain.effect.states import STEP_STATES
from onceward.store.engine.database import Transaction
from onceward.store.paging import numbers_in
from onceward.store.queries.access import tenants
from onceward.store.queries.access.tenants import overseen_by
from onceward.store.queries.effects import decode
from onceward.store.queries.least import least
from onceward.store.queries.lists.listing import column, matching
from onceward.store.times import to_micros

MOST_COUNTED = 1000

_NEVER = 10**18 - 1
_DEADLINE = func.coalesce(column.alarm_at, literal(_NEVER, BigInteger))
_ORDER = tuple_(_DEADLINE, column.position)


class Place(NamedTuple):
    """Where an effect stands in the order of deadlines."""

    deadline: int
    position: int

    def __str__(self) -> str:
        return f"{self.deadline}.{self.position}"

    @classmethod
    def parse(cls, cursor: str) -> Self:
        return cls(*numbers_in(cursor, 2))


@dataclass(frozen=True, slots=True)
class Count:
    number: int
    capped: bool
    """There are more than `number`."""

    @classmethod
    def of(cls, found: int) -> Self:
        return cls(min(found, MOST_COUNTED), found > MOST_COUNTED)

    def __add__(self, other: Self) -> Self:
        return self.of(self.number + other.number + self.capped + other.capped)

    def __format__(self, spec: str) -> str:
        return format(self.number, spec) + "+" * self.capped

    def __bool__(self) -> bool:
        return self.number > 0


class Share(NamedTuple):
    """Which of a ballot's effects belong to a queue."""

    need: Need
    amounts: Span
    resources: tuple[str, ...]
    """The patterns of the viewer's scopes for the ballot's type."""
    has_long_resources: bool
    proposer: str | None
    """The only one that is wanted from a pooled ballot."""


@dataclass(frozen=True, slots=True)
class Queue:
    _tx: Transaction
    _conditions: tuple[ColumnElement[bool], ...]

    @classmethod
    def of(
        cls, tx: Transaction, viewer: Principal, shares: Mapping[str, Share], term: str | None
    ) -> Self:
        """The unexpired effects in these shares of their ballots, which have the search term."""
        alike = defaultdict[Share, list[str]](list)
        for ballot, share in shares.items():
            if not share.need.never_holds:
                alike[share].append(ballot)
        if not alike:
            return cls(tx, (false(),))
        return cls(
            tx,
            (
                column.ballot.in_([ballot for ballots in alike.values() for ballot in ballots]),
                literal(to_micros(tx.now), BigInteger) < _DEADLINE,
                *(
                    or_(column.ballot.not_in(ballots), and_(*within))
                    for share, ballots in alike.items()
                    if (within := list(_within(tx, share)))
                ),
                # The shares apply the scopes, and do so without reading the effects' rows.
                *matching(tx, replace(viewer, scopes=(EVERYTHING,)), Filters(q=term)),
            ),
        )

    @classmethod
    def to_confirm(cls, tx: Transaction, viewer: Principal, filters: Filters) -> Self:
        """`votes.is_open_to` for a confirmation, as SQL."""
        if Role.APPROVER not in viewer.roles:
            return cls(tx, (false(),))
        waiting = matching(tx, viewer, filters.model_copy(update={"next_step": NextStep.CONFIRM}))
        states = column.state.in_([state.value for state in STEP_STATES[Step.CONFIRM]])
        return cls(tx, (*waiting, states, column.principal.not_in(viewer.person.principals)))

    def before(self, place: Place) -> "Queue":
        return self._where(_literal(place) > _ORDER)

    def after(self, place: Place) -> "Queue":
        return self._where(_literal(place) < _ORDER)

    def since(self, position: int) -> "Queue":
        return self._where(column.position > _long(position))

    def without(self, effect_id: str) -> "Queue":
        position = select(column.position).where(column.id == effect_id).correlate(None)
        return self._where(column.position != position.scalar_subquery())

    def has(self, effect_id: str) -> bool:
        return bool(self._where(column.id == effect_id).count())

    def count(self) -> Count:
        some = self._select(column.position).limit(MOST_COUNTED + 1).subquery()
        return Count.of(self._tx.execute(select(func.count()).select_from(some)).scalar_one())

    def pinned(self) -> "Queue":
        """The same queue, for several questions. If it is short, it is searched for only once."""
        query = self._select(column.position).limit(MOST_COUNTED + 1)
        found = self._tx.execute(query).scalars().all()
        return self if len(found) > MOST_COUNTED else Queue(self._tx, (column.position.in_(found),))

    def ballots(self) -> list[str]:
        return list(self._tx.execute(self._select(column.ballot).distinct()).scalars())

    def proposers(self, limit: int) -> list[str]:
        query = self._select(column.principal).distinct().limit(limit)
        return list(self._tx.execute(query).scalars())

    def totals(self) -> tuple[Charge, ...]:
        """Reads a row for each effect, so it is for a queue whose count is not capped."""
        rows = self._tx.execute(self._select(column.amount, column.unit, column.decimals))
        return sums.totals(Charge(**row._mapping) for row in rows if row.unit)

    def first(self, limit: int) -> dict[Place, Effect]:
        # The index alone is sorted, and only the chosen rows are read.
        query = self._select(_DEADLINE, column.position).order_by(_DEADLINE, column.position)
        places = [Place(*row) for row in self._tx.execute(query.limit(limit))]
        chosen = column.position.in_([place.position for place in places])
        rows = self._tx.execute(select(column.position, column.id, column.document).where(chosen))
        found = {row.position: decode(self._tx, row.id, row.document) for row in rows.all()}
        return {place: found[place.position] for place in places}

    def _where(self, condition: ColumnElement[bool]) -> "Queue":
        return Queue(self._tx, (*self._conditions, condition))

    def _select(self, *columns: ColumnElement[Any]) -> Any:
        return select(*columns).select_from(column.id.table).where(and_(*self._conditions))


def samples(tx: Transaction, viewer: Principal) -> dict[str, Effect]:
    """One effect of each ballot in the viewer's tenants. It hops along the index of ballots."""
    in_reach = column.ballot.is_not(None), *tenants.overseen_by(tx, viewer, column.tenant)
    first = least(column.ballot).where(*in_reach)
    hops = select(first.scalar_subquery().label("ballot")).cte("hops", recursive=True)
    following = first.where(column.ballot > hops.c.ballot).scalar_subquery()
    hops = hops.union_all(select(following).where(hops.c.ballot.is_not(None)))
    # The order keeps PostgreSQL from scanning the table in the hope of an early match.
    one = select(column.position).where(column.ballot == hops.c.ballot, *in_reach)
    one = one.order_by(column.alarm_at).limit(1).correlate(hops)
    positions = tx.execute(select(one.scalar_subquery()).select_from(hops)).scalars().all()
    query = select(column.ballot, column.id, column.document)
    rows = tx.execute(query.where(column.position.in_(list(filter(None, positions))))).all()
    return {row.ballot: decode(tx, row.id, row.document) for row in rows}


def last_position(tx: Transaction, viewer: Principal) -> int:
    """Within the viewer's tenants, so that it does not move when another tenant acts."""
    own = overseen_by(tx, viewer, column.tenant)
    return int(tx.execute(select(func.max(column.position)).where(*own)).scalar() or 0)


def place_of(tx: Transaction, effect_id: str, deadline: datetime | None) -> Place:
    """An effect keeps its place once it is decided, so that the queue goes on from there."""
    position = tx.execute(select(column.position).where(column.id == effect_id)).scalar_one()
    return Place(to_micros(deadline) or _NEVER, position)


def _within(tx: Transaction, share: Share) -> Iterator[ColumnElement[bool]]:
    if share.need.except_for or share.need.own:
        yield _holds(share.need)
    if share.proposer:
        yield column.principal == share.proposer
    if share.amounts.least is not None:
        yield column.amount >= _long(share.amounts.least)
    if share.amounts.most is not None:
        yield column.amount <= _long(share.amounts.most)
    if "*" not in share.resources:
        resource = column.resource if share.has_long_resources else column.ballot_resource
        yield or_(false(), *(tx.dialect.glob(resource, each) for each in share.resources))


def _holds(need: Need) -> ColumnElement[bool]:
    excepted = column.ballot_subject.in_(need.except_for) if need.except_for else false()
    by_subject = ~excepted if need.as_a_rule else excepted
    if not need.own:
        return by_subject
    own = column.principal.in_(need.own)
    return or_(own, by_subject) if need.if_own else and_(~own, by_subject)


def _long(number: int) -> ColumnElement[int]:
    return literal(min(number, 2**63 - 1), BigInteger)


def _literal(place: Place) -> ColumnElement[Any]:
    return tuple_(*map(_long, place))
