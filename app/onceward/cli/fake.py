"""`onceward fake`: stand-ins for providers, to try Onceward without an account."""

import os
import signal
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from onceward.cli import rendering
from onceward.cli.local import fail

app = typer.Typer(help="Run a fake provider on this machine.", no_args_is_help=True)


@app.command()
def stripe(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 9111,
    lose_answers: Annotated[
        int,
        typer.Option(
            min=0, help="Carry out this many POSTs at first, but drop each one's connection."
        ),
    ] = 0,
    connect: Annotated[
        list[str] | None,
        typer.Option(metavar="ACCOUNT", help="Add a connected account. Can be repeated."),
    ] = None,
) -> None:
    """Serve a fake Stripe with two charges to refund, and print what it does."""
    from onceward.demo.stripe import FakeStripe

    fake = FakeStripe(port, log=_print)
    fake.answers_to_lose = lose_answers
    connected = {id: fake.connect(id) for id in connect or ()}
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        try:
            stack.enter_context(fake)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            fail(f"Cannot listen on 127.0.0.1:{port} ({reason}). Choose another with --port.")
        _print(f"A fake Stripe is listening at {fake.url}. Ctrl-C stops it.")
        for charge in fake.charges:
            _print(f"It has {charge}.")
        for id, account in connected.items():
            _print(f"The account {id} has {account.charges[0]}.")
        while True:
            signal.pause()
    made = len(fake.refunds) + sum(len(account.refunds) for account in connected.values())
    _print(f"Stopped. Refunds made: {made}.")


def _print(line: str) -> None:
    typer.echo(rendering.one_line(line))
