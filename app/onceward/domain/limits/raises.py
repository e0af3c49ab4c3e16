"""A raise lifts a budget's limit for a while. Nothing has to happen for it to end."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from onceward.contract.budgets import BudgetRaise, NewBudgetRaise
from onceward.contract.problems import Forbidden, Invalid
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Principal

LONGEST = timedelta(days=90)


@dataclass(frozen=True, slots=True)
class Raise:
    key: str
    """Its budget's. A budget that comes to count something else leaves its raises behind."""
    terms: BudgetRaise

    @property
    def id(self) -> str:
        return self.terms.id

    def lasts(self, now: datetime) -> bool:
        return not self.terms.ended_at and now < self.terms.until

    def repeats(self, key: str, request: NewBudgetRaise, by: str) -> bool:
        asked = request.model_dump() | {"by": by}
        return key == self.key and self.terms.model_dump(include=set(asked)) == asked


def reaches(terms: BudgetRaise, tenant: str | None, share: str) -> bool:
    """Each tenant's share of one name is its own, so only a raise that names neither is for all."""
    if terms.tenant is terms.per is None:
        return True
    return terms.tenant == tenant and terms.per in (None, share)


def in_force(
    raises: Iterable[Raise], key: str, tenant: str | None, share: str, now: datetime
) -> list[BudgetRaise]:
    """Those that apply to one share. The first is the highest, and so sets the limit."""
    found = [
        each.terms
        for each in raises
        if each.key == key and reaches(each.terms, tenant, share) and each.lasts(now)
    ]
    return sorted(found, key=lambda each: (each.limit, each.until), reverse=True)


def require_right(admin: Principal, types: Iterable[str], everyone: Iterable[Principal]) -> None:
    """Nobody lifts a limit on their own spending, under whichever name they propose."""
    if admin.tenants:
        raise Forbidden("Only an admin who is bound to no tenant may raise a limit.")
    covered = list(types)
    if not all(map(admin.covers_all_of, covered)):
        raise Forbidden("Raising a budget needs scopes that cover every effect of its types.")
    for each in everyone:
        spends = Role.AGENT in each.roles and any(map(each.covers_type, covered))
        if spends and (each.name == admin.name or admin.is_same_person(each.name)):
            raise Forbidden(
                f"As the agent {each.name} you can spend this budget. Ask another admin."
            )


def require_end(until: datetime, now: datetime) -> None:
    if until <= now:
        raise Invalid.at("until", "give a time in the future")
    if until > now + LONGEST:
        fix = f"a raise lasts at most {LONGEST.days} days; for longer, change the configuration"
        raise Invalid.at("until", fix)
