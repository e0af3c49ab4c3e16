"""Budgets' running totals."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from operator import itemgetter

from sqlalchemy import bindparam, func, literal_column, select

from onceward.domain.limits.budgets import HELD, Line, pseudonym
from onceward.domain.limits.windows import SINCE
from onceward.store.engine.database import AnyRow, Transaction
from onceward.store.engine.dialect import Rows
from onceward.store.engine.precompiled import Precompiled
from onceward.store.tables import BudgetLineRow, table_of

lines = table_of(BudgetLineRow)
column = lines.c

_MOST = 2**63 - 1
MARK = "\x1f"
_KEY = "budget", "share", "period"
_TOTALS = Precompiled(
    select(lines).where(*(column[name].in_(bindparam(name, expanding=True)) for name in _KEY))
)
# `held` sorts after every time, so one range of the primary key has it and the slices that count.
_IN_WINDOW = (
    column.budget == bindparam("budget"),
    column.share.in_(bindparam("shares", expanding=True)),
    column.period >= bindparam("oldest"),
)
# Grouping by the share alone follows the primary key, and so needs no sort. The halves of an amount
# are added up apart, since SQLite fails on a sum that passes 64 bits.
_PARTS = (f"CASE WHEN period = '{HELD}' THEN amount END", "amount >> 32", "amount & 4294967295")
_SUMS = Precompiled(
    select(column.share, *(func.sum(literal_column(part)) for part in _PARTS))
    .where(*_IN_WINDOW)
    .group_by(column.share)
)
_SLICES = select(column.period, column.amount).where(*_IN_WINDOW, column.period != HELD)


def lock_name(line: Line) -> str:
    """A lock by name also covers a line that has no row yet."""
    return line.budget + _stored_share(line)


def totals(tx: Transaction, wanted: Collection[Line]) -> Counter[Line]:
    """One statement reads what a share holds and what it has spent, so the two agree."""
    if not wanted:
        return Counter()
    # What erased effects spent may be filed under the pseudonym of a share.
    towards = {line._replace(share=pseudonym(line.share)): line for line in wanted if line.share}
    read = {*wanted, *towards}
    rolling = {line for line in read if line.period.startswith(SINCE)}
    found = _sums(tx, rolling)
    if rest := read - rolling - {line._replace(period=HELD) for line in rolling}:
        keys = [_key_of(line) for line in rest]
        parts = {name: list({key[name] for key in keys}) for name in _KEY}
        found.update(_totals_in(tx.execute(_TOTALS, parts)))
    found.update({line: found[unnamed] for unnamed, line in towards.items()})
    return found


def held_elsewhere(tx: Transaction, wanted: Collection[Line]) -> set[Line]:
    """Locks the rows of these lines that are free, and returns the lines that are not."""
    if not (keys := [_key_of(line) for line in wanted]):
        return set()
    query = select(lines).where(*(column[name].in_({key[name] for key in keys}) for name in _KEY))
    stored = _totals_in(tx.execute(query))
    return stored.keys() - _totals_in(tx.execute(query.with_for_update(skip_locked=True))).keys()


def slices(tx: Transaction, window: Line) -> Counter[str]:
    """The parts of a rolling window's total, by period."""
    names: list[str] = [window.share, pseudonym(window.share)] if window.share else [""]
    shares = [_stored_share(window._replace(share=name)) for name in names]
    found = Counter[str]()
    for period, amount in tx.execute(_SLICES, _in_window(window.budget, shares, window.period)):
        found[period] += amount
    return found


def every_total(tx: Transaction) -> Counter[Line]:
    return _totals_in(tx.execute(select(lines)))


def in_periods(tx: Transaction, budget: str, periods: Collection[str]) -> Counter[Line]:
    query = select(lines).where(column.budget == budget, column.period.in_(periods))
    return _totals_in(tx.execute(query))


def add(tx: Transaction, changes: Counter[Line]) -> None:
    tx.upsert(lines, [row for row in _rows(changes) if row["amount"]], adding=True)


def put(tx: Transaction, amounts: Mapping[Line, int]) -> None:
    tx.upsert(lines, _rows(amounts))


def _rows(amounts: Mapping[Line, int]) -> Rows:
    """They are sorted, so that two transactions cannot each hold a row that the other needs."""
    rows = (
        {**_key_of(line), "tenant": line.tenant, "amount": min(amount, _MOST)}
        for line, amount in amounts.items()
    )
    return sorted(rows, key=itemgetter(*_KEY))


def _stored_share(line: Line) -> str:
    """An agent chooses a share's name, so one that looks like a tenant's is marked as no one's."""
    if line.tenant or line.share.startswith(MARK):
        return f"{MARK}{line.tenant or ''}{MARK}{line.share}"
    return line.share


def line_of(budget: str, stored_share: str, period: str) -> Line:
    if not stored_share.startswith(MARK):
        return Line(budget, stored_share, period)
    _, tenant, share = stored_share.split(MARK, 2)
    return Line(budget, share, period, tenant or None)


def _key_of(line: Line) -> dict[str, str]:
    return {"budget": line.budget, "share": _stored_share(line), "period": line.period}


def _totals_in(rows: Iterable[AnyRow]) -> Counter[Line]:
    return Counter({line_of(row.budget, row.share, row.period): row.amount for row in rows})


def _sums(tx: Transaction, wanted: Collection[Line]) -> Counter[Line]:
    """The totals of rolling windows, and what is held beside each."""
    shares = defaultdict[tuple[str, str], list[str]](list)
    for line in wanted:
        shares[line.budget, line.period].append(_stored_share(line))
    found = Counter[Line]()
    for (budget, window), names in shares.items():
        for share, *sums in tx.execute(_SUMS, _in_window(budget, names, window)):
            held, high, low = (int(each or 0) for each in sums)
            found[line_of(budget, share, HELD)] = held
            found[line_of(budget, share, window)] = (high << 32) + low - held
    return found


def _in_window(budget: str, shares: list[str], window: str) -> dict[str, object]:
    return {"budget": budget, "shares": shares, "oldest": window.removeprefix(SINCE)}
