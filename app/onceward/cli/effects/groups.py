"""`onceward effects groups`: the group steps that the service runs, or has run."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli import rendering
from onceward.cli.effects import flags
from onceward.cli.remote import AsJson, connect
from onceward.cli.rendering import Column

if TYPE_CHECKING:
    from onceward.contract.operating.group_steps import GroupStep

app = typer.Typer(help="Look at and stop steps on many effects.", no_args_is_help=True)

GroupId = Annotated[
    str, typer.Argument(metavar="ID", help="The group step's id.", callback=flags.effect_id)
]
_COLUMNS = (
    Column("Id"),
    Column("Step"),
    Column("Status"),
    Column("Results", wraps=True),
    Column("By", from_width=100),
    Column("Started", from_width=120),
    Column("Reason", wraps=True, from_width=140),
)


@app.command("list")
def list_groups(
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List group steps, newest first."""
    with connect() as client:
        groups = list(islice(client.list_group_steps(order="desc"), limit))
    if as_json:
        rendering.print_json(groups)
    else:
        _print(groups)


@app.command()
def show(group_id: GroupId, as_json: AsJson = False) -> None:
    """Show a group step's progress, and what has become of each effect."""
    from onceward.cli.effects import bulk_results

    with connect() as client:
        group = client.get_group_step(group_id)
        results = list(map(bulk_results.Result.of, client.list_group_step_items(group)))
    if as_json:
        rendering.print_json(group, items=results)
    else:
        bulk_results.print_each(results)
        _print([group])


@app.command()
def stop(group_id: GroupId, as_json: AsJson = False) -> None:
    """Leave a group step's remaining effects untried. What has been done stays done."""
    with connect() as client:
        group = client.stop_group_step(group_id)
    if as_json:
        rendering.print_json(group)
    else:
        _print([group])


def _print(groups: Sequence["GroupStep"]) -> None:
    from onceward.cli.effects.bulk_results import in_words

    rows = [
        (
            *(each.id, each.step, each.status, in_words(each.results)),
            *(each.by, rendering.moment(each.started_at), each.reason),
        )
        for each in groups
    ]
    rendering.print_table(_COLUMNS, rows, if_empty="No group step has been started.")
    for each in groups:
        if each.note:
            rendering.print_note(f"{each.id}: {each.note}")
