"""The shares of one budget that a caller may list: those of no tenant, and then each tenant's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from onceward.catalog.rules import Budget
from onceward.contract.requests import BudgetQuery
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Principal
from onceward.domain.limits import windows
from onceward.domain.limits.budgets import HELD, UNKNOWN_SHARE, Draw, pseudonym
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries.lists.shares import Usage, tenant_names


class Place(NamedTuple):
    """Where a share stands in the list."""

    budget: str
    tenant: str | None
    share: str

    @classmethod
    def at(cls, draw: Draw) -> Self:
        return cls(draw.budget.name, draw.tenant, draw.share)

    @classmethod
    def of(cls, cursor: str) -> Self:
        owner, _, share = cursor.partition("/")
        budget, _, tenant = owner.partition(":")
        return cls(budget, tenant or None, share)

    @property
    def cursor(self) -> str:
        return f"{':'.join(filter(None, [self.budget, self.tenant]))}/{self.share}"


class Shares:
    def __init__(
        self, uow: UnitOfWork, viewer: Principal, budget: Budget, query: BudgetQuery
    ) -> None:
        self._uow, self._viewer, self._budget, self._query = uow, viewer, budget, query
        self._descending = query.order == "desc"
        self._usage = Usage(budget.key, (HELD, *windows.present_periods(budget, uow.now)))
        covers_all = all(map(viewer.covers_all_of, filter(budget.covers, uow.catalog.types)))
        # A share's name may be a customer's, so only someone who sees all its effects lists them.
        self._sees_all = viewer.sees_others and covers_all
        # An admin sees a share while it is raised, so as to be able to end that.
        self._raised = self._raised_shares(
            self._sees_all or (Role.ADMIN in viewer.roles and covers_all)
        )

    def after(self, last: Place | None) -> Iterator[Draw]:
        last = last if last and last.budget == self._budget.name else None
        is_empty = not last
        for owners in self._owners(last):
            for tenant, shares in self._shares_of(owners):
                for share in sorted(shares, reverse=self._descending):
                    is_empty = False
                    if not (last and last.tenant == tenant and self._is_listed(share, last)):
                        yield self._draw(tenant, share)
        if is_empty:
            yield from self._unused()

    def _is_listed(self, share: str, last: Place) -> bool:
        return share >= last.share if self._descending else share <= last.share

    def _draw(self, tenant: str | None, share: str) -> Draw:
        allowance = self._budget.allowance(self._uow.tenants.get(tenant))
        return Draw(self._budget, share, 0, tenant, allowance)

    def _owners(self, last: Place | None) -> Iterator[Sequence[str] | None]:
        """Batches of tenants, from the cursor's on. None stands for the shares of no tenant."""
        viewer, start = self._viewer, last.tenant if last else None
        if not self._budget.has_per:
            return
        if tenant := self._only_tenant():
            if viewer.reaches_tenant(tenant):
                yield [tenant]
            return
        if viewer.reaches_tenant(None) and not self._descending and not start:
            yield None
        is_past_tenants = self._descending and last and not start
        if (viewer.is_overseer or viewer.tenants) and not is_past_tenants:
            raised = list(filter(None, self._raised))
            having = (
                None
                if self._budget.is_per_tenant
                else self._usage.by_tenant(self._wanted(), raised)
            )
            size = self._query.limit + 2  # A page, the cursor's own tenant, and one to look ahead.
            yield from tenant_names(
                self._uow.tx, viewer, having, start, size, descending=self._descending
            )
        if viewer.reaches_tenant(None) and self._descending:
            yield None

    def _only_tenant(self) -> str | None:
        named = self._query.per if self._budget.is_per_tenant else None
        return self._viewer.tenant_meant(self._query.tenant) or named

    def _shares_of(self, names: Sequence[str] | None) -> list[tuple[str | None, set[str]]]:
        self._uow.tenants.load(names or ())
        if names and self._budget.is_per_tenant:  # A tenant has its share before it draws on it.
            found = filter(None, map(self._uow.tenants.get, names))
            kept = (each.name for each in found if not each.erased)
            return [(name, {name}) for name in kept if self._query.per in (None, name)]
        stored = self._usage.shares(self._uow.tx, names)
        owners: Sequence[str | None] = names or [None]
        return [(each, self._shown(each, stored[each])) for each in owners]

    def _shown(self, tenant: str | None, stored: set[str]) -> set[str]:
        if (wanted := self._wanted()) is None:
            in_use = stored - set(map(pseudonym, stored))
        else:
            in_use = {self._query.per or self._viewer.name} if stored & wanted else set()
        return in_use | self._raised.get(tenant, set())

    def _wanted(self) -> set[str] | None:
        """The names under which the one share to show may be stored. None if all are shown."""
        name, own = self._query.per, self._viewer.name
        if self._sees_all and not name:
            return None
        if not self._sees_all and name not in (None, own):
            return set()
        return {name or own, pseudonym(name or own)}

    def _raised_shares(self, sees_raised: bool) -> dict[str | None, set[str]]:
        found = defaultdict[str | None, set[str]](set)
        for each in self._uow.raises:
            tenant, share = each.terms.tenant, each.terms.per or UNKNOWN_SHARE
            is_shown = self._query.per in (None, share) and (
                sees_raised or share == self._viewer.name
            )
            if (
                each.key == self._budget.key
                and each.lasts(self._uow.now)
                and (tenant or share)
                and is_shown
            ):
                found[tenant].add(share)
        return found

    def _unused(self) -> Iterator[Draw]:
        """Shows the limit where nothing is drawn: by the share that was asked for, or by none."""
        budget, asked, tenant = self._budget, self._query.per, self._only_tenant()
        if not budget.has_per:
            if not (asked or self._query.tenant):
                yield self._draw(None, UNKNOWN_SHARE)
            return
        may_exist = not tenant or (self._uow.tenants.get(tenant) and not budget.is_per_tenant)
        if may_exist and self._viewer.reaches_tenant(tenant) and self._wanted() != set():
            yield self._draw(tenant, asked or UNKNOWN_SHARE)
