"""One server process: its surfaces, and the dispatcher that may run beside them."""

import asyncio
import math
import signal
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from types import FrameType
from typing import Any

import structlog
import uvicorn
from fastapi import FastAPI

from onceward.api import app as api
from onceward.api import problems
from onceward.api.routes import health
from onceward.api.tracing import TraceRequests
from onceward.console import route as console
from onceward.dispatch.dispatcher import Dispatcher, serving_duties, standard_duties
from onceward.ledger.core.pg_notify import forwarding_wakeups
from onceward.mcp import route as mcp
from onceward.monitoring.monitor import Monitor
from onceward.process import traces
from onceward.process.connections import Connection, Timeouts, Uploads
from onceward.process.service import Service

TIMEOUTS = Timeouts()

log = structlog.get_logger()


def create_app(service: Service, *, dispatch: bool = True) -> FastAPI:
    app = _without_routes(service, dispatch=dispatch)
    service.authenticator  # noqa: B018  # A bad signing key should stop the start, not a request.
    api.install(app)
    mcp.install(app)
    console.install(app)
    if traces.are_on():
        app.add_middleware(TraceRequests)
    return app


def create_dispatcher_app(service: Service) -> FastAPI:
    """A dispatcher that can be probed and scraped, and has no other route."""
    app = _without_routes(service, dispatch=True, openapi_url=None)
    app.include_router(health.routes)
    problems.install(app)
    return app


def _without_routes(
    service: Service, *, dispatch: bool, openapi_url: str | None = "/openapi.json"
) -> FastAPI:
    dispatcher = Dispatcher(standard_duties(service) if dispatch else serving_duties(service))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with _background_work(service, dispatcher, dispatches=dispatch):
            yield

    # FastAPI's own documentation pages would load their scripts from a CDN.
    app = FastAPI(
        lifespan=lifespan,
        openapi_url=openapi_url,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's telemetry could export a request's content. `traces` exports only what is safe.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service, app.state.dispatcher = service, dispatcher
    app.state.monitor = Monitor(service)
    return app


@asynccontextmanager
async def _background_work(
    service: Service, dispatcher: Dispatcher, *, dispatches: bool
) -> AsyncIterator[None]:
    wakeups = forwarding_wakeups(service.database, service.ledger.wakeup_bus, dispatches=dispatches)
    async with aclosing(service.provider_client), wakeups, dispatcher.running():
        yield


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, host: str, port: int) -> None:
        self._timeouts = TIMEOUTS
        protocol: Any = partial(Connection, self._timeouts, Uploads())
        super().__init__(
            uvicorn.Config(
                app,
                host=host,
                port=port,
                http=protocol,
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                timeout_keep_alive=math.ceil(self._timeouts.idle),
                timeout_graceful_shutdown=10,
                ws="none",
            )
        )
        self._state = app.state
        self.is_listening = False

    async def main_loop(self) -> None:
        log.info("listening", url=f"http://{self.config.host}:{self.config.port}")
        self.is_listening = True
        checking = asyncio.create_task(self._check_connections())
        await super().main_loop()
        checking.cancel()
        # Claiming and waiting stop now, and not only after the last request has been answered.
        self._state.dispatcher.stop()
        self._state.service.ledger.wakeup_bus.closing = True

    async def _check_connections(self) -> None:
        while True:
            await asyncio.sleep(self._timeouts.check_every)
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection):
                    connection.check()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's handler raises the signal again, which makes a clean stop look like a kill."""
        self.force_exit, self.should_exit = self.should_exit and sig == signal.SIGINT, True


async def dispatch_alone(service: Service) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    dispatcher = Dispatcher(standard_duties(service))
    async with _background_work(service, dispatcher, dispatches=True):
        log.info("dispatching")
        await stopped.wait()
