"""The columns that answer an auditor's questions, and the filters that read them."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, and_, func, literal, literal_column, or_

from onceward.contract.currencies import ISO_4217_DIFFERS, rescaled
from onceward.contract.requests import Filters
from onceward.domain.delivery import evidence
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings
from onceward.store.tables import ASSERTED, EffectRow, table_of

column = table_of(EffectRow).c

_DIGEST_KEPT = 16
_LARGEST = 2**63 - 1


def columns(effect: Effect, settings: TypeSettings) -> dict[str, Any]:
    provenance = effect.provenance
    return {
        "configs": _lines(*(digest[:_DIGEST_KEPT] for digest in provenance.configs)),
        "approvers": _lines(*provenance.approvers),
        "automatic": provenance.automatic,
        "asserted": evidence.is_asserted(effect, settings),
    }


def matching(filters: Filters) -> Iterator[ColumnElement[bool]]:
    if filters.config:
        yield _has(column.configs, filters.config[:_DIGEST_KEPT])
    if filters.approver:
        yield column.approvers.is_not(None)  # An index holds just these.
        yield or_(*(_has(column.approvers, name) for name in filters.approver))
    if filters.automatic is not None:
        yield column.automatic == filters.automatic
    if filters.asserted is not None:
        yield literal_column(ASSERTED) if filters.asserted else ~column.asserted
    if filters.unit:
        unit = filters.unit.strip().upper()
        yield func.upper(column.unit) == unit
        scales = dict.fromkeys((None, ISO_4217_DIFFERS.get(unit)))
        yield or_(*(_within(filters, unit, decimals) for decimals in scales))


def _within(filters: Filters, unit: str, decimals: int | None) -> ColumnElement[bool]:
    """Whether an amount is stored on this scale, and is within the bounds once they are too."""
    least = rescaled(filters.min_amount or 0, unit, filters.decimals, decimals)
    most = _LARGEST
    if filters.max_amount is not None:
        most = -rescaled(-filters.max_amount, unit, filters.decimals, decimals)  # Rounds down.
    low, high = (literal(min(each, _LARGEST), BigInteger) for each in (least, most))
    return and_(column.decimals == decimals, column.amount.between(low, high))


def _lines(*values: str) -> str | None:
    return "\n".join(("", *values, "")) if values else None


def _has(lines: ColumnElement[str], value: str) -> ColumnElement[bool]:
    # SQLite's LIKE would ignore letter case, by which two principals may differ.
    return func.replace(lines, _lines(value), "") != lines
