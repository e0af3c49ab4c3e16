"""Policy rules and budgets, compiled."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.templates import Text
from onceward.catalog.expressions.variables import SharedVariables, variables_of
from onceward.catalog.spec.base import short_hash
from onceward.catalog.spec.config import BudgetSpec, RuleSpec
from onceward.contract.currencies import Scale, stated_decimals
from onceward.contract.primitives import format_duration
from onceward.contract.tenants import Tenant
from onceward.contract.values import Requirement
from onceward.contract.vocabulary import Window
from onceward.domain.authority.policy import Memo
from onceward.domain.effect.context import Context, Recent, Unevaluable
from onceward.domain.limits import allowances
from onceward.domain.limits.allowances import Allowance
from onceward.domain.limits.windows import SLICES


def _facts_read_by(per: Text | None) -> frozenset[str]:
    paths = (path for each in (per.expressions if per else ()) for path in each.paths)
    return frozenset(name for path in paths if path[0] == "facts" for name in path[1:2])


class Rule:
    def __init__(self, spec: RuleSpec) -> None:
        self.name, self.deny, self.covers = spec.name, spec.deny, spec.covers
        self.requirement: Requirement | None = None
        if spec.approvals:
            self.requirement = Requirement(
                rule=spec.name,
                approvals=spec.approvals,
                group=spec.group,
                not_subject=spec.not_subject,
            )
        self.window: timedelta | None = None if spec.window == "total" else spec.window
        self._when = Expression(f"policy.{spec.name}.when", spec.when)
        self.reads_recent = self._when.reads("recent")
        self.has_per, self.per_key = spec.per is not None, short_hash(spec.per)
        self._per = Text(f"policy.{spec.name}.per", spec.per) if spec.per else None
        self.facts = _facts_read_by(self._per)

    def share(self, context: Context) -> str:
        """Which group's effects `recent` adds up."""
        return self._per.text(variables_of(context, context.vars)) if self._per else ""

    def applies(self, context: Context, recent: Recent | None, memo: Memo | None = None) -> bool:
        memo = {} if memo is None else memo
        if (variables := memo.get(recent)) is None:
            variables = memo[recent] = SharedVariables(variables_of(context, context.vars))
            if recent:
                variables["recent"] = {"amount": recent.amount, "count": recent.count}
        try:
            return self._when.holds(variables)
        except Unevaluable as fault:
            if self._when.reads("tenant") and not context.tenant:
                raise Unevaluable(f"{fault}. It has no tenant, so `tenant` is null.") from None
            raise


class Budget:
    def __init__(self, spec: BudgetSpec, scale: Scale = None) -> None:
        self.name, self.unit = spec.name, spec.unit
        self.window, self.zone, self.covers = spec.window, ZoneInfo(spec.timezone), spec.covers
        self.decimals = stated_decimals(spec.unit, scale)
        # The key covers what is counted. It leaves out the limit, so a new limit keeps the totals.
        counted = [spec.name, sorted(set(spec.types)), spec.unit, spec.per, _named(spec.window)]
        self.key = short_hash(*counted, spec.timezone, *filter(None, [self.decimals]))
        self.has_per = spec.per is not None
        self.has_idle_lines = self.has_per or isinstance(spec.window, timedelta)
        """Whether it leaves enough totals behind that they have to be removed."""
        self.per_key = short_hash(spec.per)
        self._per = Text(f"budgets.{spec.name}.per", spec.per) if spec.per else None
        self.facts = _facts_read_by(self._per)
        alone = self._per.alone if self._per else None
        self.is_per_tenant = alone is not None and alone.source.strip() == "effect.tenant"
        """Whether each tenant has just one share, which goes by the tenant's name."""
        self._limit = (
            Allowance(spec.limit)
            if isinstance(spec.limit, int)
            else Text(f"budgets.{spec.name}.limit", spec.limit)
        )

    def share(self, context: Context) -> str:
        """Which of the budget's separate totals the effect counts towards."""
        if self.is_per_tenant:
            return context.effect.tenant or ""
        return self._per.text(variables_of(context, context.vars)) if self._per else ""

    def allowance(self, tenant: Tenant | None) -> Allowance:
        if isinstance(self._limit, Allowance):
            return self._limit
        if not tenant:
            return Allowance(0, "its limit is a tenant's own, and there is no tenant")
        try:
            value = self._limit.value({"tenant": {"name": tenant.name, "vars": tenant.vars}})
        except Unevaluable as fault:
            return Allowance(0, str(fault))
        source = " and ".join(each.source for each in self._limit.expressions)
        return allowances.read(value, source, self.unit, self.decimals)


def _named(window: Window | timedelta) -> str:
    return f"{format_duration(window)}/{SLICES}" if isinstance(window, timedelta) else window
