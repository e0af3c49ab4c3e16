"""What every import does with its result: prints it, or merges it into a file and says how."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli.local import fail, say
from onceward.cli.rendering import one_line, print_note
from onceward.contract.display import clipped, counted

if TYPE_CHECKING:
    from onceward.importing.merge import Change
    from onceward.importing.model import Imported

Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", help="Write to this file. Importing into it again keeps your edits."
    ),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what would change in --output, and write nothing.")
]

_LONGEST_VALUE = 200


@contextmanager
def refusals() -> Iterator[None]:
    """Ends the command with the message of an `ImportRefused`."""
    from onceward.importing.model import ImportRefused

    try:
        yield
    except ImportRefused as refusal:
        fail(str(refusal))


def deliver(imported: "Imported", output: Path | None, *, dry_run: bool = False) -> None:
    """Without a file, standard output gets the configuration and nothing else."""
    from onceward.importing.checked import checked
    from onceward.importing.output import OutputFile

    with refusals():
        new = checked(imported)
        for each in new.imported.skipped:
            print_note(f"Skipped {each.name}: {each.reason}.")
        if new.imported.skipped and not new.imported.types:
            fail("Nothing was imported.")
        if output is None:
            typer.echo(new.text.encode(), nl=False)
            return
        file = OutputFile(output)
        update = file.update_for(new)
        if not dry_run:
            file.write(update)
    for line in map(_line_of, update.changes):
        say(one_line(line))
    if update.removed_types:
        names = ", ".join(update.removed_types)
        print_note(f"You removed {names}. To have one back, import without --output and copy it.")
    if dry_run:
        say(f"This was a dry run. {output} was not {'changed' if file.last else 'written'}.")
    elif file.last:
        say(_summary(output, update.changes))
    else:
        count = len(new.imported.types)
        say(f"Wrote {counted(count, 'type')} to {output}. Review it, then run:\n")
        say(f"  onceward config check {shlex.quote(str(output))}\n")
        say(f"Keep {file.record_path} with it, so that importing again can keep your edits.")


def _line_of(change: "Change") -> str:
    from onceward.catalog.faults import dotted
    from onceward.importing.merge import MISSING

    key, own, new = dotted(change.key), change.in_file, change.in_source
    if change.is_conflict:
        yours = "stays removed" if own is MISSING else f"keeps your {_shown(own)}"
        theirs = "no longer has it" if new is MISSING else f"now has {_shown(new)}"
        return f"! {key} {yours}; the source {theirs}"
    if own is MISSING:
        return f"+ {key}" if isinstance(new, dict) else f"+ {key}: {_shown(new)}"
    return f"- {key}" if new is MISSING else f"~ {key}: {_shown(own)} -> {_shown(new)}"


def _shown(value: object) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), _LONGEST_VALUE)


def _summary(output: Path, changes: Sequence["Change"]) -> str:
    if not changes:
        return f"{output} is up to date."
    conflicts = sum(each.is_conflict for each in changes)
    summary = f"Updated {output}." if conflicts < len(changes) else f"{output} is unchanged."
    review = " Where you and the source both changed a value (!), yours was kept. Review those."
    return summary + review if conflicts else summary
