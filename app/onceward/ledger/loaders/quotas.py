"""Keeps count of what principals use of their quotas. One that has no quota costs no statement."""

from collections import Counter
from collections.abc import Iterable, Sequence

from onceward.domain.authority.principals import Principal
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import quotas
from onceward.domain.limits.quotas import Holder
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.engine.dialect import Lock
from onceward.store.queries.limits import quotas as stored


class Quotas:
    """The quotas that some new effects need. They stay locked until the commit."""

    def __init__(self, uow: UnitOfWork, wanted: Iterable[Effect]) -> None:
        holders = {Holder.of(each) for each in wanted if _is_limited(uow, each)}
        uow.tx.lock(Lock.QUOTA, (f"{each.tenant}/{each.principal}" for each in holders))
        self._uow, self._usage = uow, stored.usage_of(uow.tx, holders)
        self._has_admitted = False

    def require_room(self, effect: Effect) -> None:
        """Only the first effect of a run's commit needs room, or a large one might never fit."""
        usage = self._usage.get(Holder.of(effect)) if self._usage else None
        if usage and not (effect.run and self._has_admitted):
            usage.require_room(self._uow.principals[effect.principal], self._uow.now)

    def add(self, effect: Effect) -> None:
        """Lets the rest of the batch see an admitted effect. `follow` stores what it takes."""
        self._has_admitted = True
        if self._usage and (usage := self._usage.get(Holder.of(effect))):
            usage.take(self._uow.principals[effect.principal], self._uow.now)


def follow(uow: UnitOfWork, drafts: Sequence[Draft]) -> None:
    """Counts the effects that are new, that close and that open again."""
    opened, rated = Counter[Holder](), list[Holder]()
    for draft in drafts:
        before, effect = draft.original, draft.recorded
        if not (principal := uow.principals.get(effect.principal)):
            continue
        if principal.max_open:
            opened[Holder.of(effect)] += quotas.change_in_open(before, effect)
        if principal.rate and not before.version and quotas.is_limited(principal, effect):
            rated.append(Holder.of(effect))
    usage = stored.usage_of(uow.tx, set(rated))
    for holder in rated:
        usage[holder].take(uow.principals[holder.principal], uow.now)
    stored.add_open(uow.tx, opened)
    stored.put_refills(uow.tx, usage)


def adopt(uow: UnitOfWork, before: Principal | None, after: Principal) -> None:
    """The transaction must govern, so that no effect opens or closes while they are counted."""
    if not before:
        return
    if after.max_open and not before.max_open:
        stored.count_open(uow.tx, after.name)
    if after.rate != before.rate:
        stored.refill(uow.tx, after.name)


def _is_limited(uow: UnitOfWork, effect: Effect) -> bool:
    principal = uow.principals.get(effect.principal)
    return principal is not None and quotas.is_limited(principal, effect)
