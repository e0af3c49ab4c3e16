"""The commands that work with a configuration file."""

import json
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli import times
from onceward.cli.local import actor, fail, opened, read_catalog, say
from onceward.cli.remote import refuse
from onceward.contract.display import visible

if TYPE_CHECKING:
    from onceward.catalog.catalog import Catalog

DEFAULT_FILE = Path("onceward.yaml")
_SCHEMA_FILE = "onceward.schema.json"
_FIRST_PROPOSAL = """
In another terminal, propose as an agent. Within a task, asking twice credits once:

  export ONCEWARD_TOKEN=$(onceward token create my-agent --role agent --scope 'billing.*:*' \\
    --rate 100/s --max-open 10000)
  onceward effects propose billing.credit --task ticket-1 -p customer=cus_1 -p amount=2500 --wait"""


def init(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = DEFAULT_FILE,
) -> None:
    """Write a starter configuration, and a JSON Schema beside it for your editor."""
    starter = resources.files("onceward.catalog").joinpath("starter.yaml").read_bytes()
    schema_file = file.parent / _SCHEMA_FILE
    try:
        with file.open("xb") as new:
            new.write(starter)
        if not schema_file.exists():
            schema_file.write_text(f"{_schema_text()}\n", encoding="utf-8")
    except FileExistsError:
        fail(f"{file} already exists, and was left as it is. Give another name to start afresh.")
    except OSError as error:
        fail(f"Cannot write {error.filename}: {error.strerror}.")
    say(f"Wrote {file}. Point it at your provider, set BILLING_TOKEN to its key, then run:\n")
    say(f"  onceward config check {file}\n  onceward serve --config {file}")
    say(_FIRST_PROPOSAL)


def check(
    file: Annotated[Path, typer.Argument(help="The configuration, in YAML.")] = DEFAULT_FILE,
) -> None:
    """Check a configuration offline, and show what each of its types guarantees."""
    catalog = read_catalog(file)
    say(f"{file} is valid.")
    for name, effect_type in catalog.types.items():
        say(f"  {name}: {effect_type.settings.guarantee_text}")
    _warn(file, catalog)


def apply(
    file: Annotated[Path, typer.Argument(help="The configuration, in YAML.")] = DEFAULT_FILE,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    replay: Annotated[
        str | None,
        typer.Option(
            metavar="SINCE",
            help="With --dry-run: decide the past again, from a day or as far back as 30d.",
        ),
    ] = None,
    in_full: Annotated[
        bool, typer.Option("--list", help="With --replay: list every proposal that differs.")
    ] = False,
) -> None:
    """Store a configuration for all replicas, and show what changes. It is in force on return."""
    from onceward.cli.config.config_display import lines_of
    from onceward.cli.config.replay_display import show_replay
    from onceward.ledger.admin.config_preview import preview_config
    from onceward.ledger.admin.configure import apply_in_steps

    if replay is not None and not dry_run:
        raise refuse("--replay", "add --dry-run; read the replay first, and then apply the file")
    if in_full and replay is None:
        raise refuse("--list", "add --replay, such as --replay 30d")
    catalog = read_catalog(file)
    _warn(file, catalog)
    with opened(must_exist=replay is not None) as service:
        since = times.past(replay, "--replay", service.clock())
        if since and since > service.clock():
            raise refuse("--replay", "give a time in the past")
        preview = service.ledger.run(preview_config, catalog)
        for line in lines_of(preview):
            say(line)
        if since:
            show_replay(service.ledger, catalog, since, in_full=in_full)
        if dry_run:
            say("This was a dry run." if preview.changes else f"{file} would change nothing.")
            return
        changed = apply_in_steps(service.ledger, actor(), catalog)
    say(f"{file} is {'now' if changed else 'already'} in force ({catalog.digest[:12]}).")


def schema() -> None:
    """Print the configuration's JSON Schema."""
    typer.echo(_schema_text())


def _warn(file: Path, catalog: "Catalog") -> None:
    from onceward.catalog.checks.warnings import warnings_of

    for warning in warnings_of(catalog.config):
        typer.echo(visible(f"{file}: warning: {warning}"), err=True)


def _schema_text() -> str:
    from onceward.catalog.spec.config import config_schema

    return json.dumps(config_schema(), indent=2)
