"""PostgreSQL's sessions, as an administrator sees them from a connection of their own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import psycopg

SAMPLE_SECONDS = 0.02
Admin = psycopg.AsyncConnection[Any]
_BACKENDS = """
    SELECT count(*), count(*) FILTER (WHERE wait_event_type = 'Lock') FROM pg_stat_activity
    WHERE datname = current_database() AND xact_start IS NOT NULL AND application_name LIKE %s
"""


class Backends(NamedTuple):
    in_transaction: int
    waiting_for_lock: int


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[Admin]:
    async with await psycopg.AsyncConnection.connect(url, autocommit=True) as admin:
        yield admin


async def count(admin: Admin, application: str) -> Backends:
    """`application` is a pattern for LIKE."""
    return Backends(*await (await admin.execute(_BACKENDS, [application])).fetchone())


async def share_waiting(admin: Admin, application: str, during: asyncio.Task[Any]) -> float:
    """The share of their time in transactions that the backends spend waiting for a lock."""
    samples = []
    while not during.done():
        samples.append(await count(admin, application))
        await asyncio.sleep(SAMPLE_SECONDS)
    busy = sum(each.in_transaction for each in samples)
    return sum(each.waiting_for_lock for each in samples) / max(busy, 1)


async def slow_down_commits(admin: Admin, seconds: float) -> None:
    """A commit that has written an event waits with its locks held, as for a distant standby."""
    await admin.execute(f"""
        CREATE FUNCTION bench_wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF current_setting('bench.waited', true) IS DISTINCT FROM 'yes' THEN
                PERFORM set_config('bench.waited', 'yes', true), pg_sleep({seconds});
            END IF;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER bench_wait AFTER INSERT ON onceward_events
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION bench_wait()
    """)
