"""The commands that keep running."""

import gc
import sys
from functools import partial
from pathlib import Path
from socket import AF_INET, AF_INET6, SO_REUSEADDR, SOL_SOCKET, socket
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli.local import actor, fail, opened, read_catalog

if TYPE_CHECKING:
    from onceward.catalog.catalog import Catalog
    from onceward.process.service import Service


def serve(
    config: Annotated[
        Path | None,
        typer.Option(
            help="A configuration to apply first, if it has changed since the last start."
        ),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    dispatcher: Annotated[bool, typer.Option(help="Also call providers.")] = True,
    workers: Annotated[
        int, typer.Option(min=1, max=64, help="How many processes. Several need PostgreSQL.")
    ] = 1,
) -> None:
    """Migrate the database, and serve the API."""
    import structlog

    from onceward.ledger.admin.configure import current_catalog
    from onceward.process.server import Server, create_app
    from onceward.process.supervisor import supervise

    catalog = read_catalog(config) if config else None
    _require_free(host, port)
    with opened() as service:
        if workers > 1 and service.database.dialect.writers == 1:
            fail(
                "SQLite takes one writer at a time, so more workers would only wait for each "
                "other. Leave out --workers, or set ONCEWARD_DATABASE_URL to a PostgreSQL database."
            )
        app = create_app(service, dispatch=dispatcher)
        if config and catalog:
            _apply_if_changed(service, config, catalog)
        if not service.ledger.run(current_catalog).types:
            structlog.get_logger().warning("no types yet: run `onceward config apply FILE`")
        server = Server(app, host, port)
        if workers == 1:
            _tune_garbage_collector()
            server.run()
            return
    supervise(partial(_serve_as_worker, dispatch=dispatcher), server.config.bind_socket(), workers)


def _apply_if_changed(service: "Service", path: Path, catalog: "Catalog") -> None:
    import structlog

    from onceward.ledger.admin.configure import apply_at_start, current_catalog
    from onceward.ledger.admin.recount_steps import Overtaken

    log = structlog.get_logger()
    try:
        is_in_force = apply_at_start(service.ledger, actor(), catalog, str(path.absolute()))
    except Overtaken as refusal:
        log.warning("this file was not applied", file=str(path), reason=str(refusal))
        return
    if is_in_force:
        log.info("this file's configuration is in force", file=str(path), digest=catalog.digest)
    else:
        log.warning(
            "this file has not changed, so the configuration that was applied later stays in "
            "force; `onceward config apply FILE --dry-run` shows how the two differ",
            file=str(path),
            digest=service.ledger.run(current_catalog).digest,
        )


def _serve_as_worker(listener: socket, *, dispatch: bool) -> None:
    from onceward.process.server import Server, create_app

    host, port, *_ = listener.getsockname()
    try:
        with opened() as service:
            server = Server(create_app(service, dispatch=dispatch), host, port)
            _tune_garbage_collector()
            server.run([listener])
    except typer.Exit as failure:
        # The reason has been printed. Typer does not run in a worker, so the worker exits itself.
        sys.exit(failure.exit_code)


def dispatch(
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="Serve /healthz, /readyz and /metrics here."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on, with --port.")] = "127.0.0.1",
) -> None:
    """Run a dispatcher alone. Any number can share one database."""
    import uvloop

    from onceward.process.server import Server, create_dispatcher_app, dispatch_alone

    if port:
        _require_free(host, port)
    with opened() as service:
        _tune_garbage_collector()
        if port:
            Server(create_dispatcher_app(service), host, port).run()
        else:
            uvloop.run(dispatch_alone(service))


def _require_free(host: str, port: int) -> None:
    """Checks the port early. Uvicorn binds it only after the dispatcher has begun to send."""
    with socket(AF_INET6 if ":" in host else AF_INET) as probe:
        probe.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            fail(f"Cannot listen on {host}:{port} ({error.strerror}). Check --host and --port.")


def _tune_garbage_collector() -> None:
    """By default the collector spends a sixth of a busy process's time on imported modules."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)
