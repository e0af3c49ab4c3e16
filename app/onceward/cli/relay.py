"""The commands that work on an application's outbox."""

import signal
from contextlib import closing
from typing import Annotated

import typer

from onceward.cli import rendering
from onceward.cli.remote import AsJson, connect
from onceward.cli.rendering import Column

app = typer.Typer(help="Look into an application's outbox.", no_args_is_help=True)

Database = Annotated[
    str,
    typer.Option(
        envvar="ONCEWARD_OUTBOX_URL", metavar="URL", help="The application's own database."
    ),
]

_COLUMNS = (
    Column("row", justify="right"),
    Column("state"),
    Column("principal"),
    Column("tenant", optional=True),
    Column("key", wraps=True),
    Column("staged", from_width=120),
    Column("problem", wraps=True),
)


def relay(
    database: Database,
    once: Annotated[
        bool, typer.Option("--once", help="Forward what can go now, and exit.")
    ] = False,
) -> None:
    """Forward the outbox rows of ONCEWARD_TOKEN's principal. Safe to kill, and to run twice."""
    from onceward.outbox.relay import Relay
    from onceward.outbox.rows import Rows
    from onceward.outbox.table import RowState
    from onceward.process.logs import configure_logs

    with closing(Rows.for_url(database)) as rows, connect(may_use_login=False) as client:
        forwarder = Relay(rows, client)
        if once:
            count = forwarder.drain()
            typer.echo(f"{count[RowState.FORWARDED]} forwarded, {count[RowState.REFUSED]} refused.")
            return
        configure_logs("info")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: forwarder.stop())
        forwarder.run()


@app.command("list")
def list_rows(
    database: Database,
    refused: Annotated[bool, typer.Option("--refused", help="Leave out pending rows.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most rows to show.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List the rows that are refused or still pending, oldest first, with their problems."""
    from onceward.outbox.rows import Rows
    from onceward.outbox.table import RowState

    states = [RowState.REFUSED] if refused else [RowState.REFUSED, RowState.PENDING]
    with closing(Rows.for_url(database)) as rows:
        found = rows.unforwarded(states, limit + 1)
    if as_json:
        rendering.print_json(found[:limit])
    else:
        cells = [
            (
                str(row.id),
                row.state,
                row.principal,
                row.tenant,
                row.key,
                rendering.moment(row.staged_at),
                f"{row.problem.code}: {row.problem.detail}" if row.problem else None,
            )
            for row in found[:limit]
        ]
        rendering.print_table(_COLUMNS, cells, if_empty=f"No row is {' or '.join(states)}.")
    if len(found) > limit:
        rendering.print_note("There are more. Raise --limit to see them.")


@app.command()
def retry(
    database: Database,
    ids: Annotated[list[int], typer.Argument(metavar="ROW...", min=1, max=2**63 - 1)],
) -> None:
    """Hand refused rows back to the relay. Each keeps its key and its expiry."""
    from onceward.outbox.rows import Rows

    with closing(Rows.for_url(database)) as rows:
        rows.retry(ids)
    typer.echo(f"{len(set(ids))} pending again.")
