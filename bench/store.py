"""Onceward's database, reached behind its back: to weigh it, and to fill it with a long history."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import psycopg

from onceward.store.tables import EffectRow, EventRow, TwinRow, table_of
from onceward.store.times import to_micros

CUSTOMERS = 100_000
NUMBERED = "NUMBER"
"""In an original's key, it asks that each copy have its own number wherever this word stands."""


@dataclass(frozen=True)
class Past:
    """How long ago the copies begin and end, and how many turns each original takes."""

    begins: timedelta
    ends: timedelta
    turns: int = 1
    keeps_resource: bool = False
    """Whether the copies stay on their original's resource."""


LONG_AGO = Past(timedelta(days=21), timedelta(days=1))


class Store:
    def __init__(self, connection: sqlite3.Connection | psycopg.Connection[Any]) -> None:
        self._run = connection.execute
        self._is_sqlite = isinstance(connection, sqlite3.Connection)

    def stored_bytes(self) -> int:
        """Tables and indexes as they stand, with whatever space updates have left unused."""
        if self._is_sqlite:
            return self._value("PRAGMA page_count") * self._value("PRAGMA page_size")
        return self._value("SELECT pg_database_size(current_database())")

    def log_bytes(self) -> int:
        """How much PostgreSQL has written ahead, which is what a replica receives."""
        return int(self._value("SELECT pg_current_wal_lsn() - '0/0'"))

    def effects_with_twin_hash(self, task: str) -> int:
        return self._value(
            "SELECT count(*) FROM onceward_effects JOIN onceward_twins ON effect = id "
            f"WHERE task = '{task}'"
        )

    def add_spending(self, budget: str, shares: list[str], periods: list[str], total: int) -> None:
        """Adds to a budget's totals evenly, with no effects behind them."""
        amount = -(-total // (len(shares) * len(periods)))
        for period in periods:  # In the order in which they would have come.
            rows = ", ".join(f"('{budget}', '{share}', '{period}', {amount})" for share in shares)
            self._run(
                f"INSERT INTO onceward_budget_lines (budget, share, period, amount) VALUES {rows} "
                "ON CONFLICT (budget, share, period) "
                "DO UPDATE SET amount = onceward_budget_lines.amount + excluded.amount"
            )
        if not self._is_sqlite:
            self._run("VACUUM ANALYZE onceward_budget_lines")

    def copy_effects(self, copies: dict[str, int], now: datetime, past: Past = LONG_AGO) -> None:
        """Repeats each effect so many times, with its events, spread over the past in this order.

        A copy has its own id, key, time, customer and twin hash, and keeps the task. The hashes of
        its events are stale, and would not verify.
        """
        last = self._value("SELECT max(position) FROM onceward_effects")
        began = to_micros(now - past.begins)
        step = (past.begins - past.ends) // timedelta.resolution // sum(copies.values())
        at, first = f"({began} + CAST(n AS bigint) * {step})", 0
        for turn in range(past.turns):
            for id, count in copies.items():
                if share := len(range(turn, count, past.turns)):
                    self._copy(id, range(first, first + share), at, past.keeps_resource)
                    first += share
        self._run(f"""
            INSERT INTO onceward_search_texts (position, text)
            SELECT position, lower(key || '\n' || coalesce(task || '\n', '')
                || coalesce(subject || '\n', '') || resource || '\n' || id || '\n' || first_ref)
            FROM onceward_effects WHERE position > {last}
        """)
        # As if checkpoints had kept up, so that none is being worked out during a measure.
        self._run("""
            INSERT INTO onceward_checkpoints (events, transaction_id, position, document)
            SELECT last.position, last.transaction_id, last.position, signed.document
            FROM onceward_events AS last CROSS JOIN onceward_checkpoints AS signed
            WHERE last.position = (SELECT max(position) FROM onceward_events) LIMIT 1
        """)
        if not self._is_sqlite:  # As autovacuum and the checkpointer would have, long since.
            self._run("VACUUM ANALYZE")
            self._run("CHECKPOINT")

    def _copy(self, id: str, numbers: range, at: str, keeps_resource: bool) -> None:
        series = (
            f"(WITH RECURSIVE series(n) AS (SELECT {numbers.start} UNION ALL "
            f"SELECT n + 1 FROM series WHERE n + 1 < {numbers.stop}) SELECT n FROM series) AS each"
        )
        digits = f"printf('%014x', {at})" if self._is_sqlite else f"lpad(to_hex({at}), 14, '0')"
        new_id = f"'eff_' || {digits} || '{id[-14:]}'"
        customer = f"'customer/old_' || (n % {CUSTOMERS})"
        effect = {
            "id": new_id,
            "first_ref": "'ow_' || md5('ref' || n)",
            "key": "'old-' || n",
            "resource": customer,
            "ballot_resource": f"CASE WHEN ballot IS NOT NULL THEN {customer} END",
            "resource_hash": f"md5({customer})",
            "document": f"replace(document, '{id}', {new_id})",
            **dict.fromkeys(("created_at", "admitted_at", "updated_at"), at),
        }
        if keeps_resource:
            del effect["resource"], effect["ballot_resource"], effect["resource_hash"]
        if NUMBERED in self._value(f"SELECT key FROM onceward_effects WHERE id = '{id}'"):
            for name in ("key", "task", "subject", "resource", "document"):
                original = effect[name] if name == "document" else name
                effect[name] = f"replace({original}, '{NUMBERED}', CAST(n AS text))"
        self._insert(EffectRow, effect, series, f"id = '{id}'")
        self._insert(EventRow, {"stream": new_id, "at": at}, series, f"stream = '{id}'")
        twin = {"hash": "md5(hash || n)", "effect": new_id}
        self._insert(TwinRow, twin, series, f"effect = '{id}'")

    def _insert(self, row: type, changed: dict[str, str], series: str, original: str) -> None:
        table = table_of(row)
        names = [each.name for each in table.c if each.name not in ("position", "transaction_id")]
        self._run(
            f"INSERT INTO {table.name} ({', '.join(names)}) "
            f"SELECT {', '.join(changed.get(name, name) for name in names)} "
            f"FROM {series} CROSS JOIN {table.name} WHERE {original}"
        )

    def _value(self, query: str) -> Any:
        return self._run(query).fetchone()[0]


@contextmanager
def opened(url: str) -> Iterator[Store]:
    if not url.startswith("sqlite"):
        with psycopg.connect(url, autocommit=True) as connection:
            yield Store(connection)
        return
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)) as file:
        file.execute("PRAGMA cache_size=-500000")
        file.create_function("md5", 1, lambda text: hashlib.md5(text.encode()).hexdigest())
        yield Store(file)
