"""An approver's queue: what needs their vote, what waits for others, and what they can confirm."""

from collections.abc import Sequence
from dataclasses import dataclass

from onceward.contract.requests import Filters
from onceward.contract.values import Charge
from onceward.contract.views import Effect
from onceward.domain.authority import votes
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.effect import model
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.ballots import Ballots, Choices, Narrowing, as_ruled_today
from onceward.store.queries.lists import inbox as store
from onceward.store.queries.lists.inbox import Count, Place, Queue


@dataclass(frozen=True, slots=True)
class Item:
    effect: Effect
    barred: str | None
    """Why the viewer cannot vote."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Inbox:
    mine: Count
    others: Count
    items: list[Item]
    next_cursor: str | None
    totals: tuple[Charge, ...]
    """Of the whole list, by unit. It is empty if the list's count is capped."""
    newest: int
    """The latest effect's position, by which `arrivals` tells what came later."""
    to_confirm: Count
    first_to_confirm: list[Effect]


@dataclass(frozen=True, slots=True)
class Progress:
    """Where one effect stands in the viewer's queue."""

    waiting: Count
    number: int | None
    """It is None if the effect is not in the queue, or is further on than was counted."""
    next_id: str | None
    """After the last effect comes the first again, so that none that was skipped is forgotten."""


@reads
def choices(uow: UnitOfWork, credential: Credential, tenant: str | None) -> Choices:
    return Ballots.load(uow, uow.caller(credential), tenant).choices()


@reads
def inbox(
    uow: UnitOfWork,
    credential: Credential,
    narrowing: Narrowing,
    for_others: bool,
    cursor: str | None,
    limit: int,
) -> Inbox:
    viewer = uow.caller(credential)
    ballots = Ballots.load(uow, viewer, narrowing.filters.tenant)
    mine, others = ballots.mine(narrowing).pinned(), ballots.for_others(narrowing).pinned()
    counts = mine.count(), others.count()
    shown = others if for_others else mine
    found = (shown.after(Place.parse(cursor)) if cursor else shown).first(limit + 1)
    to_confirm = Queue.to_confirm(uow.tx, viewer, narrowing.filters).pinned()
    return Inbox(
        mine=counts[0],
        others=counts[1],
        items=items_of(uow, viewer, list(found.values())[:limit]),
        next_cursor=str(list(found)[limit - 1]) if len(found) > limit else None,
        totals=() if counts[for_others].capped else shown.totals(),
        newest=store.last_position(uow.tx, viewer),
        to_confirm=to_confirm.count(),
        first_to_confirm=uow.views(list(to_confirm.first(limit).values()), viewer),
    )


@reads
def arrivals(uow: UnitOfWork, credential: Credential, narrowing: Narrowing, newest: int) -> Count:
    ballots = Ballots.load(uow, uow.caller(credential), narrowing.filters.tenant)
    return ballots.mine(narrowing).since(newest).count()


@reads
def progress(
    uow: UnitOfWork, credential: Credential, effect_id: str, narrowing: Narrowing
) -> Progress:
    viewer = uow.caller(credential)
    effect = uow.find(viewer, effect_id).effect
    queue = Ballots.load(uow, viewer, narrowing.filters.tenant).mine(narrowing).pinned()
    place = store.place_of(uow.tx, effect.id, effect.expires_at)
    rest = queue.without(effect.id)
    following = rest.after(place).first(1) or rest.first(1)
    ahead = rest.before(place).count()
    return Progress(
        waiting=queue.count(),
        number=ahead.number + 1 if queue.has(effect.id) and not ahead.capped else None,
        next_id=next((each.id for each in following.values()), None),
    )


def to_decide(uow: UnitOfWork, viewer: Principal) -> Count:
    """How many effects the viewer can approve or confirm. Every page of the console asks."""
    to_approve = Ballots.load(uow, viewer).mine(Narrowing()).count()
    return to_approve + Queue.to_confirm(uow.tx, viewer, Filters()).count()


def items_of(uow: UnitOfWork, viewer: Principal, effects: Sequence[model.Effect]) -> list[Item]:
    today = [as_ruled_today(uow, each) for each in effects]
    return [
        Item(view, votes.bar_to_voting(viewer, effect))
        for effect, view in zip(today, uow.views(today, viewer), strict=True)
    ]
