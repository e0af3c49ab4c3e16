"""The `effects` commands that work on many effects: the backlog, bulk steps and CSV files."""

import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from onceward.cli import local, rendering
from onceward.cli.effects import display, flags, groups
from onceward.cli.effects.filters import (
    FilterFlags,
    checked_filters,
    note_exact_matching,
    with_filter_flags,
)
from onceward.cli.remote import AsJson, connect, refuse
from onceward.contract.vocabulary import Step

if TYPE_CHECKING:
    from onceward import Client, Effect

app = typer.Typer()
_PANEL = "For many effects"

app.add_typer(groups.app, name="groups", rich_help_panel=_PANEL)

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the list, and change nothing.")]


@app.command(rich_help_panel=_PANEL)
@with_filter_flags()
def bulk(
    filter_flags: FilterFlags,
    step: Annotated[
        Literal[
            "reconcile",
            "redeliver",
            "resolve",
            "assign",
            "cancel",
            "acknowledge",
            "approve",
            "reject",
        ],
        typer.Argument(help="The step to take on each effect."),
    ],
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="In place of filters.")
    ] = None,
    reason: flags.OptionalReason = None,
    verdict: Annotated[
        Literal["happened", "not_happened", "unknown"] | None, typer.Option(help="For resolve.")
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="OWNER", help="For assign.")] = None,
    accept_duplicate: flags.AcceptDuplicate = False,
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to keep the list. By default, here.")
    ] = None,
    dry_run: DryRun = False,
    yes: flags.Yes = False,
    as_json: AsJson = False,
) -> None:
    """Freeze a list of effects in a plan file, show it, ask, and take one step on each."""
    from onceward.cli.effects import bulk_plan, bulk_run
    from onceward.contract.operating.group_steps import Action

    instruction = bulk_plan.Instruction(
        step=Action(step), reason=reason, verdict=verdict, to=to, accept_duplicate=accept_duplicate
    )
    with connect() as client:
        effects = _chosen(client, instruction.step, ids, checked_filters(client, filter_flags))
        if not effects:
            return _nothing_to_do(f"No effects to {step}.", as_json)
        entries = [bulk_plan.Entry.of(effect, instruction.step) for effect in effects]
        plan = plan or Path(f"{step}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.plan")
        bulk_plan.write(plan, instruction, entries)
        tasks = [bulk_plan.Task(instruction, entry) for entry in entries]
        bulk_run.preview(tasks)
        command = f"onceward effects apply {shlex.quote(str(plan))}"
        rendering.print_note(f"The list is frozen. To run it later, or again: {command}")
        if not dry_run:
            bulk_run.confirm_and_run(client, tasks, yes=yes, as_json=as_json)
        elif as_json:
            rendering.print_json(entries)
    return None


@app.command(rich_help_panel=_PANEL)
def apply(
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help="A file that `bulk` wrote.")],
    yes: flags.Yes = False,
    as_json: AsJson = False,
) -> None:
    """Run a plan, or finish it. No step is taken twice."""
    from onceward.cli.effects import bulk_plan, bulk_run

    instruction, entries = bulk_plan.read(plan)
    if not entries:
        return _nothing_to_do("The plan lists no effects.", as_json)
    tasks = [bulk_plan.Task(instruction, entry) for entry in entries]
    bulk_run.preview(tasks)
    with connect() as client:
        return bulk_run.confirm_and_run(client, tasks, yes=yes, as_json=as_json)


@app.command(rich_help_panel=_PANEL)
@with_filter_flags()
def export(
    filter_flags: FilterFlags,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new CSV file.")],
) -> None:
    """Write effects to a CSV file for a spreadsheet, with empty columns for verdicts."""
    from onceward.cli.effects import bulk_plan, sheets

    with connect() as client:
        effects = _matching(client, checked_filters(client, filter_flags))
    # Excel reads UTF-8 only after a byte-order mark.
    bulk_plan.create(file, sheets.write(effects), "utf-8-sig")
    rendering.print_note(
        f"Wrote {len(effects):,} to {file}. To resolve them, fill in verdict (happened, "
        "not_happened or unknown) and reason, and run: "
        f"onceward effects import {shlex.quote(str(file))}"
    )


@app.command("import", rich_help_panel=_PANEL)
def import_verdicts(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An export, with verdicts.")],
    reason: Annotated[str | None, typer.Option(help="For the rows that give none.")] = None,
    dry_run: DryRun = False,
    yes: flags.Yes = False,
    as_json: AsJson = False,
) -> None:
    """Resolve effects by the verdicts in a CSV file. One bad row stops all of them."""
    from onceward.cli.effects import bulk_plan, bulk_run, sheets

    sheet = sheets.read(bulk_plan.text_of(file), reason)
    with connect() as client:
        tasks = []
        for id, effect in bulk_run.fetch(client, sheet.rows).items():
            row = sheet.rows[id]
            if effect is None:
                sheet.faults.append((row.line, f"no effect that you may see has the id {id}"))
            elif row.version > effect.version:
                sheet.faults.append((row.line, f"{id} has no version {row.version}"))
            elif row.version == effect.version and Step.RESOLVE not in effect.next_actions:
                sheet.faults.append((row.line, f"{id} is {effect.state}, and takes no verdict"))
            else:
                entry = bulk_plan.Entry.of(effect, row.instruction.step)
                seen = entry.model_copy(update={"version": row.version})
                tasks.append(bulk_plan.Task(row.instruction, seen))
        if sheet.faults:
            lines = (f"{file}:{line}: {fault}" for line, fault in sorted(sheet.faults))
            local.fail("\n".join([*lines, "Nothing was changed."]))
        if not tasks:
            raise refuse(str(file), "no row has a verdict; fill in that column and save the file")
        bulk_run.preview(tasks)
        if sheet.undecided:
            rendering.print_note(f"Left alone, having no verdict: {sheet.undecided:,}.")
        if dry_run:
            display.print_verdicts(list(sheet.rows.values()), as_json)
        else:
            bulk_run.confirm_and_run(client, tasks, yes=yes, as_json=as_json)


def _chosen(
    client: "Client", step: str, ids: list[str] | None, filters: dict[str, Any]
) -> list["Effect"]:
    from onceward.cli.effects import bulk_run

    if bool(ids) == bool(filters):
        raise refuse("ID", "give either ids or filters, such as --next-step or --state")
    if ids:
        found = bulk_run.fetch(client, map(flags.effect_id, ids))
        if unknown := [id for id, effect in found.items() if effect is None]:
            raise refuse("ID", f"no effect that you may see has the id {', '.join(unknown)}")
        return list(filter(None, found.values()))
    matching = _matching(client, filters)
    if step == Step.ACKNOWLEDGE:  # `next_actions` never names it.
        return matching
    chosen = [effect for effect in matching if step in effect.next_actions]
    if left_out := len(matching) - len(chosen):
        rendering.print_note(f"Left out, because {step} is not among their steps: {left_out:,}.")
    return chosen


def _matching(client: "Client", filters: dict[str, Any]) -> list["Effect"]:
    # With a limit, the client asks for larger pages.
    effects = list(client.list_effects(limit=sys.maxsize, **filters))
    if not effects:
        note_exact_matching(filters)
    return effects


def _nothing_to_do(message: str, as_json: bool) -> None:
    rendering.print_note(message)
    if as_json:
        rendering.print_json([])
