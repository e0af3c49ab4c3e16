"""What the peers share: a front with no authentication, and an aiohttp client.

The front is plain Starlette, because Onceward's busiest route also skips FastAPI's injection.
"""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import asdict
from typing import Any

import aiohttp
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from bench.job import Tally

DATABASE_URL = os.environ["BENCH_DATABASE_URL"]
SINK_URL = os.environ["BENCH_SINK_URL"]
CONCURRENCY = int(os.environ["BENCH_CONCURRENCY"])
LEASE_SECONDS = int(os.environ["BENCH_LEASE_SECONDS"])


class Credit(BaseModel):
    number: int
    customer: str
    amount: int


class Front(Starlette):
    def __init__(
        self,
        running: Callable[[], AbstractAsyncContextManager[None]],
        submit: Callable[[Credit], Awaitable[str]],
        tally: Callable[[], Awaitable[Tally]],
    ) -> None:
        @asynccontextmanager
        async def lifespan(_: Starlette) -> AsyncIterator[None]:
            connector = aiohttp.TCPConnector(limit=CONCURRENCY)
            self._session = aiohttp.ClientSession(
                SINK_URL, connector=connector, cookie_jar=aiohttp.DummyCookieJar()
            )
            async with self._session, running():
                yield

        async def propose(request: Request) -> JSONResponse:
            credit = Credit.model_validate_json(await request.body())
            return JSONResponse({"id": await submit(credit)}, 201)

        async def count(_: Request) -> JSONResponse:
            return JSONResponse(asdict(await tally()))

        routes = [
            Route("/credits", propose, methods=["POST"]),
            Route("/tally", count),
            Route("/healthz", JSONResponse({"status": "ok"})),
        ]
        super().__init__(routes=routes, lifespan=lifespan)

    async def call_sink(self, credit: dict[str, Any]) -> dict[str, Any]:
        path = f"/customers/{credit['customer']}/credits"
        body = {"number": credit["number"], "amount": credit["amount"]}
        async with self._session.post(path, json=body, raise_for_status=True) as response:
            return await response.json()
