"""What a type's expressions may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from onceward.contract.currencies import Scale
from onceward.contract.primitives import JsonObject
from onceward.contract.tenants import Tenant
from onceward.contract.values import Charge
from onceward.domain.effect.model import Effect


@dataclass(frozen=True, slots=True)
class Context:
    effect: Effect
    now: datetime
    after: Mapping[str, Effect] = field(default_factory=dict)
    vars: JsonObject = field(default_factory=dict)
    scale: Scale = None
    tenant: Tenant | None = None


@dataclass(frozen=True, slots=True)
class Recent:
    """The sum of an effect and those admitted shortly before it on the same resource."""

    amount: int
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Description:
    """The fields that a type derives from an effect's parameters."""

    resource: str
    summary: str
    charge: Charge | None
    identity: str | None
    """The value of the type's `unique_by`."""
    rejection_by: tuple[str, ...] = ()


class Unevaluable(Exception):
    """An expression or template could not be evaluated. The message names it and says why."""


class TooCostly(Unevaluable):
    """An expression was not run, because it would cost too much with the values that it reads."""
