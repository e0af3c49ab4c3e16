"""The command tree."""

import io
import re
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from onceward.cli import demo, fake, login, mcp, relay, rendering, serving, work
from onceward.cli.admin import audit, backups, budgets, doctor, pauses, principals, tenants, tokens
from onceward.cli.config import config_files, config_history, policy, types
from onceward.cli.effects import commands
from onceward.cli.importing import commands as importing

app = typer.Typer(
    help="Make AI agents' side effects safe: approved, sent once, and verified.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"token_normalize_func": str.lower},  # `--state Pending` means `pending`.
)

config = typer.Typer(help="Check and apply a configuration.", no_args_is_help=True)
config.command()(config_files.check)
config.command()(config_files.apply)
config.command()(config_files.schema)
config.command()(config_history.history)
config.command()(config_history.show)
config.command()(config_history.diff)

token = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)
token.command()(tokens.create)
token.command("list")(principals.list_tokens)
token.command("revoke")(principals.revoke_token)

app.command()(demo.demo)
app.command()(config_files.init)
app.command()(serving.serve)
app.command()(serving.dispatch)
app.command()(doctor.doctor)
app.command()(relay.relay)
app.command()(work.work)
app.command()(mcp.mcp)
app.command()(backups.backup)
app.command()(backups.restored)
app.command()(login.login)
app.command()(login.logout)
app.command()(principals.whoami)
app.add_typer(config, name="config")
app.add_typer(policy.app, name="policy")
app.add_typer(types.app, name="types")
app.add_typer(importing.app, name="import")
app.add_typer(token, name="token")
app.add_typer(commands.app, name="effects")
app.add_typer(budgets.app, name="budgets")
app.add_typer(pauses.app, name="pauses")
app.add_typer(audit.app, name="audit")
app.add_typer(relay.app, name="outbox")
app.add_typer(principals.app, name="principals")
app.add_typer(tenants.app, name="tenants")
app.add_typer(fake.app, name="fake")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(version("onceward"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            # Standard error already spells out what the terminal's encoding cannot hold.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="onceward")
    except Exception as error:
        from pydantic import ValidationError

        from onceward.contract.problems import OncewardError
        from onceward.contract.validation import invalid_from

        refusal = invalid_from(error.errors()) if isinstance(error, ValidationError) else error
        if not isinstance(refusal, OncewardError):
            raise
        rendering.print_problem(refusal)
        _note_undecodable_arguments()
        sys.exit(1)


def _note_undecodable_arguments() -> None:
    """Explains undecodable arguments. They are allowed, as a file's name need not be text."""
    for argument in sys.argv[1:]:
        if re.search("[\udc80-\udcff]", argument):
            rendering.print_note(
                f"The argument {argument} is not {sys.getfilesystemencoding()} text. Give the "
                "terminal or script and the locale one encoding, such as UTF-8 with LC_ALL=C.UTF-8."
            )
