"""The commands that read the configurations that have been in force."""

from typing import Annotated

import typer

from onceward.cli import rendering
from onceward.cli.local import opened, say
from onceward.cli.remote import AsJson
from onceward.contract.display import SHORT_DIGEST

_DIGEST = "A digest, or the start of one."
_OR_CURRENT = f"{_DIGEST} By default, the one in force."


def history(as_json: AsJson = False) -> None:
    """List who applied which configuration and when, oldest first, with what each changed."""
    from onceward.ledger.queries.config_history import applied, change_of

    with opened(must_exist=True) as service:
        entries = service.ledger.run(applied)
        if as_json:
            rendering.print_json(entries)
            return
        for entry in entries:
            when, digest = rendering.moment(entry.at), entry.digest[:SHORT_DIGEST]
            now = "" if entry.until else ", in force"
            say(f"{entry.number}. {digest} applied at {when} by {entry.by}{now}")
            for sentence in service.ledger.run(change_of, entry).sentences:
                say(f"    {rendering.one_line(sentence)}")
    if not entries:
        say("No configuration has been applied.")


def show(
    digest: Annotated[str | None, typer.Argument(help=_OR_CURRENT)] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the exact text, whose SHA-256 is the digest.")
    ] = False,
) -> None:
    """Print a configuration that is or was in force, with its defaults written out."""
    from onceward.catalog.comparison import readable
    from onceward.ledger.queries.config_history import text_of

    with opened(must_exist=True) as service:
        config = service.ledger.run(text_of, digest)
    if as_json:
        typer.echo(config.text.encode(), nl=False)
    else:
        say(f"# {config.digest}\n{readable(config.text).rstrip()}")


def diff(
    old: Annotated[str, typer.Argument(metavar="A", help=_DIGEST)],
    new: Annotated[str | None, typer.Argument(metavar="[B]", help=_OR_CURRENT)] = None,
) -> None:
    """Show how configuration B differs from A, in words and line by line."""
    from onceward.catalog.comparison import compare
    from onceward.ledger.queries.config_history import text_of

    with opened(must_exist=True) as service:
        before, after = (service.ledger.run(text_of, each) for each in (old, new))
    if before == after:
        say("They are the same configuration.")
        return
    comparison = compare(before.text, after.text)
    for sentence in comparison.sentences:
        say(rendering.one_line(sentence))
    say("\n".join(["", f"--- {before.digest}", f"+++ {after.digest}", *comparison.lines]))
