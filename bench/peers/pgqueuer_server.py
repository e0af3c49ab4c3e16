"""The job on PgQueuer, with its fastest driver: a pool to enqueue, and a connection to work."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import asyncpg
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager

from bench.job import Tally
from bench.peers.front import CONCURRENCY, DATABASE_URL, LEASE_SECONDS, Credit, Front

ENTRYPOINT = "credit"
NO_STATISTICS = timedelta(0)
TALLY = """
    SELECT (SELECT count(*) FROM pgqueuer_log WHERE status = 'successful') AS done,
           (SELECT count(*) FROM pgqueuer) AS unfinished
"""


async def credit_customer(job: Job) -> None:
    await app.call_sink(json.loads(job.payload))


async def keep_session(_: asyncpg.Connection) -> None:
    """By default, a round trip resets a connection after each use. Onceward makes none."""


@asynccontextmanager
async def running() -> AsyncIterator[None]:
    async with asyncpg.create_pool(DATABASE_URL, reset=keep_session) as pool:
        app.state.pool = pool
        app.state.queries = Queries(AsyncpgPoolDriver(pool))
        if await pool.fetchval("SELECT to_regclass('pgqueuer')") is None:
            await app.state.queries.install()

        manager = QueueManager(Queries(AsyncpgDriver(await asyncpg.connect(DATABASE_URL))))
        manager.entrypoint(ENTRYPOINT)(credit_customer)
        lease = timedelta(seconds=LEASE_SECONDS)
        # The HTTP client bounds the calls at once, which is cheaper for PgQueuer
        # than `max_concurrent_tasks`, a limit that every dequeue would count in SQL.
        worker = asyncio.create_task(
            manager.run(
                batch_size=CONCURRENCY,
                dequeue_timeout=lease,
                heartbeat_timeout=lease,
                log_aggregation_interval=NO_STATISTICS,
            )
        )
        yield
        manager.shutdown.set()
        await worker


async def submit(credit: Credit) -> str:
    (job_id,) = await app.state.queries.enqueue(ENTRYPOINT, credit.model_dump_json().encode())
    return str(job_id)


async def tally() -> Tally:
    return Tally(**await app.state.pool.fetchrow(TALLY))


app = Front(running, submit, tally)
