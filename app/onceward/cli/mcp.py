"""The command that an MCP client starts."""

from typing import Annotated

import typer

from onceward.cli.effects.flags import Task


def mcp(
    provider: Annotated[
        str | None,
        typer.Option(help="Serve the guarded tools of this MCP provider, under their own names."),
    ] = None,
    task: Task = None,
    subject: Annotated[str | None, typer.Option(help="Whom the agent acts for.")] = None,
    tenant: Annotated[str | None, typer.Option(help="At whose account it acts.")] = None,
) -> None:
    """Serve MCP on standard input and output, for ONCEWARD_URL and ONCEWARD_TOKEN."""
    import asyncio
    import signal

    from onceward.mcp.stdio import serve

    # The thread that reads the input cannot be interrupted, and nothing here needs saving.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve(provider, task, subject, tenant))
