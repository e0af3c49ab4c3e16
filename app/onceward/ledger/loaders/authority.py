"""What the authority of some effects depends on, read once for all of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from onceward.domain.admission.dependencies import After
from onceward.domain.authority import policy
from onceward.domain.authority.authorization import Authority
from onceward.domain.authority.policy import Rejection
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.loaders.neighbours import Neighbours
from onceward.store.queries import effects, runs
from onceward.store.queries.effects import Place


@dataclass(frozen=True, slots=True)
class AuthorityLoader:
    _uow: UnitOfWork
    _rejections: defaultdict[Place, list[Rejection]]
    neighbours: Neighbours

    @classmethod
    def load(cls, uow: UnitOfWork, wanted: Sequence[Effect], *, joining: bool = False) -> Self:
        uow.tenants.load(effect.tenant for effect in wanted)
        places = set(map(place_of, wanted))
        rejections = effects.rejections(uow.tx, places, uow.now - policy.REJECTION_LASTS)
        return cls(uow, rejections, Neighbours(uow, wanted, joining=joining))

    def of(self, draft: Draft, after: After) -> Authority:
        uow, effect, place = self._uow, draft.effect, place_of(draft.effect)
        decision = policy.evaluate(
            uow.context(effect, after),
            draft.settings,
            uow.catalog.rules_for(effect.type),
            partial(self.neighbours.around, draft.original),
            self._rejections[place],
        )
        epoch, undone = self._run_epoch(draft), self._undone(draft)
        limits, tenant = uow.limits_on_facts(effect), uow.tenants.get(effect.tenant)
        return Authority(uow.principals, decision, epoch, undone, limits, tenant)

    def _run_epoch(self, draft: Draft) -> int | None:
        effect = draft.effect
        if not (draft.settings.reject_on_takeover and effect.run and effect.epoch):
            return None
        run = runs.get(self._uow.tx, effect.principal, effect.run, effect.tenant)
        return run.epoch if run else None

    def _undone(self, draft: Draft) -> Effect | None:
        if not draft.effect.compensates:
            return None
        [stored] = effects.by_id(self._uow.tx, [draft.effect.compensates])
        return stored.effect


def authority_of(uow: UnitOfWork, draft: Draft) -> Authority:
    return AuthorityLoader.load(uow, [draft.effect]).of(draft, dependencies_of(uow, draft.effect))


def place_of(effect: Effect) -> Place:
    return effect.type, effect.resource_hash
