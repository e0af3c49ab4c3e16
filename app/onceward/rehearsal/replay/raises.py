"""The raises that were in force at each moment, as the history tells them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from onceward.catalog.catalog import Catalog
from onceward.contract.budgets import BudgetRaise
from onceward.domain.limits.budgets import Draw, pseudonym
from onceward.domain.limits.raises import Raise, reaches
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.queries.history import events


@dataclass(frozen=True, slots=True)
class PastRaises:
    _by_key: Mapping[str, Sequence[BudgetRaise]]

    def on(self, draws: Sequence[Draw], now: datetime) -> list[Raise]:
        """As they stood at the time. The history names a share by its pseudonym."""
        return [
            Raise(draw.budget.key, terms.model_copy(update={"per": None, "ended_at": None}))
            for draw in draws
            for terms in self._by_key.get(draw.budget.key, ())
            if terms.at <= now < (terms.ended_at or terms.until)
            and reaches(terms, draw.tenant, pseudonym(draw.share))
        ]


@reads
def past_raises(uow: UnitOfWork, catalog: Catalog) -> PastRaises:
    """A budget that the new configuration makes count something else leaves its raises behind."""
    records = (entry.view().data.record for entry in events.of_stream(uow.tx, "budgets"))
    latest = {record["id"]: BudgetRaise.model_validate(record) for record in records if record}
    kept = {each.key for each in uow.catalog.budgets}
    return PastRaises(
        {
            budget.key: [each for each in latest.values() if each.budget == budget.name]
            for budget in catalog.budgets
            if budget.key in kept
        }
    )
