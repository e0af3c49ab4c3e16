"""Shows a plan, asks once, has it run, and says what became of each effect."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import typer

from onceward import Client, Effect, Forbidden, NotFound, Unauthenticated, Unavailable
from onceward.cli import remote, rendering
from onceward.cli.effects import bulk_results, bulk_service, flags
from onceward.cli.effects.bulk_plan import Entry, Instruction, Task
from onceward.cli.effects.bulk_results import Result
from onceward.client.errors import AnswerLost, UnexpectedAnswer
from onceward.contract.display import counted
from onceward.contract.operating.group_steps import VOTES, GroupStep, ResultKind

INCOMPLETE = 3
"""The exit status when the step was not taken on every effect."""

_CONCURRENCY = 8
_SAMPLE = 5


def fetch(client: Client, ids: Iterable[str]) -> dict[str, Effect | None]:
    """Fetches each id once. An id that is not found maps to None."""

    def get(id: str) -> Effect | None:
        try:
            return client.get(id)
        except NotFound:
            return None

    wanted = list(dict.fromkeys(ids))
    with ThreadPoolExecutor(_CONCURRENCY) as pool:
        return dict(zip(wanted, pool.map(get, wanted), strict=True))


def preview(tasks: Sequence[Task]) -> None:
    """Summarizes the tasks on standard error, where the question is asked."""
    output = rendering.console(stderr=True)
    groups = defaultdict[tuple[str, str], list[Entry]](list)
    for task in tasks:
        entry = task.entry
        groups[_in_words(task.instruction), f"{entry.type}, {entry.state}, {entry.outcome}"].append(
            entry
        )
    for (action, kind), entries in sorted(groups.items()):
        output.print(rendering.text(rendering.one_line(f"{action}: {_tally(entries)} ({kind})")))
    # Whoever votes must see all that they vote on.
    voting = tasks[0].instruction.step in VOTES
    for entry in (task.entry for task in (tasks if voting else tasks[:_SAMPLE])):
        line = "  ".join(filter(None, (entry.id, entry.tenant, entry.charge, entry.summary)))
        if voting:
            facts = [(f"provider's {name}", fact) for name, fact in rendering.members(entry.facts)]
            fields = [*rendering.members(entry.params), *facts]
            rendering.print_fields(output, fields, rendering.one_line(line))
        else:
            rendering.print_note(f"  {line}")
    if not voting and len(tasks) > _SAMPLE:
        rendering.print_note(f"  and {len(tasks) - _SAMPLE:,} more")


def confirm_and_run(client: Client, tasks: Sequence[Task], *, yes: bool, as_json: bool) -> None:
    if not yes and not remote.at_terminal():
        raise remote.refuse("--yes", "there is no terminal to ask at, so nothing was changed")
    results = _results_of(client, tasks, yes)
    if as_json:
        rendering.print_json(results)
    else:
        bulk_results.print_each(results)
    bulk_results.print_summary(results)
    if any(each.result not in (ResultKind.DONE, ResultKind.ALREADY_DONE) for each in results):
        raise typer.Exit(INCOMPLETE)


def _results_of(client: Client, tasks: Sequence[Task], yes: bool) -> list[Result]:
    try:
        groups = bulk_service.preview(client, tasks)
    except Forbidden as refusal:
        return _for_all(tasks, ResultKind.REFUSED, f"{refusal.code}: {refusal.problem.detail}")
    _print_refusals(groups)
    flags.ask(f"Go ahead with {len(tasks):,}?", yes)
    try:
        return bulk_service.run(client, groups)
    except (Unavailable, Unauthenticated, AnswerLost, UnexpectedAnswer) as fault:
        return _for_all(tasks, ResultKind.FAILED, fault.problem.detail)


def _for_all(tasks: Sequence[Task], result: ResultKind, detail: str) -> list[Result]:
    return [Result(id=task.entry.id, result=result, detail=detail) for task in tasks]


def _print_refusals(groups: Sequence[GroupStep]) -> None:
    counts = Counter[str]()
    for refusal in (refusal for group in groups for refusal in group.refusals):
        counts[refusal.detail] += refusal.count
    for detail, count in counts.most_common():
        rendering.print_note(f"{count:,} would be refused: {detail}")


def _in_words(instruction: Instruction) -> str:
    words = instruction.step.capitalize()
    if instruction.accept_duplicate:
        return f"{words}, EVEN IF IT THEN HAPPENS TWICE"
    if instruction.verdict:
        return f"{words} as {instruction.verdict}"
    return f"{words} to {instruction.to}" if instruction.to else words


def _tally(entries: Sequence[Entry]) -> str:
    totals = defaultdict[str, Decimal](Decimal)
    for charge in filter(None, (entry.charge for entry in entries)):
        amount, _, unit = charge.partition(" ")
        totals[unit] += Decimal(amount.replace(",", ""))
    count = counted(len(entries), "effect")
    return ", ".join([count, *(f"{total:,} {unit}" for unit, total in sorted(totals.items()))])
