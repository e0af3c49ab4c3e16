"""The job on DBOS: a workflow of one step, started directly, so that no queue is polled."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import sqlalchemy
from dbos import DBOS, SetWorkflowID

from bench.job import CLIENTS, Tally
from bench.peers.front import DATABASE_URL, Credit, Front

DBOS(
    config={
        "name": "bench",
        "system_database_url": DATABASE_URL,
        "sys_db_pool_size": CLIENTS,
        # By default, a round trip tests a connection before each use. Onceward makes none.
        "db_engine_kwargs": {"pool_pre_ping": False},
        "log_level": "WARNING",
    }
)
engine = sqlalchemy.create_engine(DATABASE_URL.replace("postgresql:", "postgresql+psycopg:"))


@DBOS.step()
async def call_sink(credit: dict[str, Any]) -> dict[str, Any]:
    return await app.call_sink(credit)


@DBOS.workflow()
async def credit_customer(credit: dict[str, Any]) -> dict[str, Any]:
    return await call_sink(credit)


@asynccontextmanager
async def running() -> AsyncIterator[None]:
    DBOS.launch()
    yield
    DBOS.destroy()


async def submit(credit: Credit) -> str:
    with SetWorkflowID(f"credit-{credit.number}"):
        handle = await DBOS.start_workflow_async(credit_customer, credit.model_dump())
    return handle.workflow_id


def count_statuses() -> Counter[str]:
    table = "workflow_status" if engine.name == "sqlite" else "dbos.workflow_status"
    with engine.connect() as connection:
        rows = connection.exec_driver_sql(f"SELECT status, count(*) FROM {table} GROUP BY status")
        return Counter(dict(rows.all()))


async def tally() -> Tally:
    statuses = await asyncio.to_thread(count_statuses)
    return Tally(done=statuses["SUCCESS"], unfinished=statuses.total() - statuses["SUCCESS"])


app = Front(running, submit, tally)
