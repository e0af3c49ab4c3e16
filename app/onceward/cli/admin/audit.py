"""`onceward audit`, which works on the database, or on a file alone."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli import times
from onceward.cli.effects.flags import Yes
from onceward.cli.local import actor, fail, opened, say
from onceward.cli.remote import refuse
from onceward.contract.display import counted

if TYPE_CHECKING:
    from onceward.audit.checkpoints import Checkpoint
    from onceward.audit.keys import AuditKey
    from onceward.audit.report import Report
    from onceward.contract.audit import Erasure
    from onceward.process.service import Service

app = typer.Typer(help="Check, sign, export and erase the history.", no_args_is_help=True)

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", dir_okay=False, help="A new file, in place of standard output."),
]
Preview = Annotated[bool, typer.Option("--preview", help="Only say what would go.")]
_WHY_LEFT = {
    "open": "it is not closed",
    "watched": "its evidence is still being watched",
    "dependant": "an unfinished effect comes after it",
}


@app.command()
def verify(
    checkpoint: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A saved checkpoint. Can be repeated."),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Check this export, and no database."),
    ] = None,
    public_key: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Trust only this key's signatures. Can be repeated."),
    ] = None,
) -> None:
    """Check the chains, each row against its events, and budgets. Exits 1 on a fault."""
    from onceward.audit.report import Report

    trusted = [each.strip().lower() for each in public_key or ()]
    if not all(re.fullmatch("[0-9a-f]{64}", each) for each in trusted):
        raise refuse("--public-key", "give the 64 characters that `onceward audit key` prints")
    if export and checkpoint:
        raise refuse("--checkpoint", "it is checked against a database; leave out --export")
    if export and not trusted:
        raise refuse("--public-key", "give the key that `onceward audit key` prints at the service")
    report = Report(lambda fault: say(f"{fault.where}: {fault.what}."))
    if export:
        checked = _verify_export(export, report, trusted)
    else:
        checked = _verify_database(checkpoint or [], report, trusted)
    if report.faults:
        fail(f"Found {counted(report.faults, 'fault')}.")
    say(f"Verified {checked}.")


@app.command()
def checkpoint(output: Output = None) -> None:
    """Sign the history so far. Keep the result where the database's owner cannot change it."""
    from onceward.audit.checkpoints import make_checkpoint

    with opened(must_exist=True) as service:
        made = make_checkpoint(service.ledger, signing_key(service))
    _write([json.dumps(made.model_dump(), indent=2) + "\n"], output)


@app.command()
def key() -> None:
    """Print the public key that checkpoints and exports are checked with."""
    with opened(must_exist=True) as service:
        say(signing_key(service).public)


@app.command()
def export(
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="At or after: a day in UTC, a time, or 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Before.")] = None,
    output: Output = None,
) -> None:
    """Write a period's events as signed JSON Lines, which can be checked offline."""
    from onceward.audit.export import export_lines

    start, end = times.past(since, "--since"), times.past(until, "--until")
    if start and end and end <= start:
        raise refuse("--until", "it must come after --since, and is not part of the period")
    with opened(must_exist=True) as service:
        signer = signing_key(service)
        write_export(export_lines(service.database, service.namespace, signer, start, end), output)


@app.command()
def erase(
    subject: Annotated[str, typer.Option(help="Exactly as the effects give it.")],
    reason: Annotated[
        str, typer.Option(help="It stays in the history, so name the request, not the person.")
    ] = "The subject's payloads were erased on request.",
    tenant: Annotated[str | None, typer.Option(help="Erase only within this tenant.")] = None,
    preview: Preview = False,
    yes: Yes = False,
) -> None:
    """Erase the payloads of one subject's finished effects, for good."""
    from onceward.contract.audit import Erase
    from onceward.contract.validation import validated
    from onceward.ledger.admin.erasure import erase_subject

    request = validated(Erase, {"subject": subject, "tenant": tenant, "reason": reason})
    with opened(must_exist=True) as service:

        def run(preview: bool) -> "Erasure":
            asked = request.model_copy(update={"preview": preview})
            _show(found := erase_subject(service.ledger, service.database, actor(), asked))
            return found

        if preview or not yes:
            found = run(preview=True)
            if preview or not (found.effects or found.refusals):
                return
            confirm_erasure()
        run(preview=False)


def confirm_erasure() -> None:
    if not sys.stdin.isatty():
        fail("Nothing was erased. Pass --yes to go ahead.")
    typer.confirm("This cannot be undone. Erase them?", abort=True)


def write_export(lines: Iterable[str], output: Path | None) -> None:
    from onceward.audit.export import Unsignable

    try:
        _write(lines, output)
    except Unsignable as fault:
        fail(f"{fault}. The export was not signed. Run `onceward audit verify`.")


def _verify_database(files: list[Path], report: "Report", trusted: list[str]) -> str:
    from onceward.audit import verification

    saved = {str(file): _read_checkpoint(file) for file in files}
    with opened(must_exist=True) as service:
        if saved and not trusted:
            trusted = [each.public for each in service.audit_keys]
        verification.verify(service.ledger, report, saved, trusted)
    if not report.events and not report.faults:
        fail("This database has no history. Check ONCEWARD_DATABASE_URL.")
    return (
        f"{counted(report.events, 'event')}, {counted(report.effects, 'effect')} "
        f"and {counted(report.checkpoints, 'checkpoint')}"
    )


def _verify_export(file: Path, report: "Report", trusted: list[str]) -> str:
    from onceward.audit.export_file import TenantHeader, verify_export
    from onceward.contract.primitives import format_time

    try:
        with file.open(encoding="utf-8-sig") as lines:
            header = verify_export(lines, report, trusted)
    except UnicodeDecodeError:
        fail(f"{file} is not in UTF-8. Export with --output, which no shell re-encodes.")
    if not header:
        return "nothing"
    if isinstance(header, TenantHeader):
        counts = f"{counted(report.events, 'event')} and {counted(report.effects, 'effect')}"
        return f"{counts} of the tenant {header.tenant.name} in {header.namespace}"
    since = format_time(header.since) if header.since else "the start"
    period = f"from {since} until {format_time(header.until)}"
    return f"{counted(report.events, 'event')} of {header.namespace}, {period}"


def _read_checkpoint(file: Path) -> "Checkpoint":
    from onceward.audit.checkpoints import Checkpoint

    try:
        return Checkpoint.model_validate(json.loads(file.read_bytes()))
    except ValueError:
        fail(f"{file} is not a checkpoint. `onceward audit checkpoint` writes one.")


def signing_key(service: "Service") -> "AuditKey":
    if not service.audit_keys:
        fail("There is no key to sign with. Set ONCEWARD_AUDIT_KEY or ONCEWARD_SIGNING_KEY.")
    return service.audit_keys[0]


def _write(lines: Iterable[str], output: Path | None) -> None:
    """Never overwrites a file, which may be the only evidence of an earlier history."""
    if not output:
        sys.stdout.writelines(lines)
        return
    try:
        file = output.open("x", encoding="ascii", newline="\n")
    except OSError as error:
        fail(f"Cannot create {output}: {error.strerror}.")
    try:
        with file:
            file.writelines(lines)
    except BaseException:
        output.unlink()
        raise


def _show(erasure: "Erasure") -> None:
    if not (erasure.effects or erasure.refusals or erasure.left):
        say("Nothing is held for this subject. Subjects match exactly, letter case included.")
        return
    show_erasure(erasure)
    say("Keys, amounts, times, actors and runs' data stay.")


def show_erasure(erasure: "Erasure") -> None:
    counts = f"{counted(erasure.effects, 'effect')} and {counted(erasure.refusals, 'refusal')}"
    say(f"{'Would erase' if erasure.preview else 'Erased'} the payloads of {counts}.")
    for left in erasure.left:
        say(f"Left for now: {left.id} ({left.state}), since {_WHY_LEFT[left.why]}.")
    for budget in erasure.budgets:
        say(f"The budget {budget} keeps the share's name and total until its window ends.")
