"""Has the service run a plan as a group step, and follows it to its end."""

import json
import time
from collections.abc import Iterator, Sequence

from rich.progress import Progress

from onceward import Client
from onceward.cli import rendering
from onceward.cli.effects.bulk_plan import Task
from onceward.cli.effects.bulk_results import Result
from onceward.contract.operating.group_steps import GroupStep, ResultKind, Seen, Status
from onceward.contract.primitives import MAX_BODY_BYTES

_PART_BYTES = MAX_BODY_BYTES // 2
_POLL_SECONDS = (0.02, 1.0)
"""The first wait and the longest."""


def preview(client: Client, tasks: Sequence[Task]) -> list[GroupStep]:
    """A plan that is too long for one request becomes several group steps."""
    first = tasks[0].instruction
    # A spreadsheet's rows can each have a verdict and a reason of their own.
    verdict = first.verdict if all(t.instruction.verdict == first.verdict for t in tasks) else None
    reason = first.reason if all(t.instruction.reason == first.reason for t in tasks) else None
    entries = (
        Seen(
            id=task.entry.id,
            version=task.entry.version,
            digest=task.entry.digest or None,
            verdict=None if verdict else task.instruction.verdict,
            reason=None if reason else task.instruction.reason,
        )
        for task in tasks
    )
    return [
        client.preview_group_step(
            first.step,
            effects=[each.model_dump(exclude_none=True) for each in part],
            reason=reason,
            verdict=verdict,
            owner=first.to,
            accept_duplicate=first.accept_duplicate,
        )
        for part in _parts(entries)
    ]


def run(client: Client, groups: Sequence[GroupStep]) -> list[Result]:
    """Ctrl-C stops the groups, as the person who presses it expects."""
    try:
        for group in groups:
            client.start_group_step(group)
            rendering.print_note(
                "The service runs it. Ctrl-C stops it, and closing this terminal does not. "
                f"To look from elsewhere: onceward effects groups show {group.id}"
            )
        _follow(client, groups)
    except KeyboardInterrupt:
        rendering.print_note("Stopping. What has been done stays done.")
        for group in groups:
            client.stop_group_step(group)
    return [Result.of(item) for group in groups for item in client.list_group_step_items(group)]


def _parts(entries: Iterator[Seen]) -> Iterator[list[Seen]]:
    part, size = list[Seen](), 0
    for entry in entries:
        if size > _PART_BYTES:
            yield part
            part, size = [], 0
        part.append(entry)
        size += len(json.dumps(entry.model_dump(exclude_none=True)))
    yield part


def _follow(client: Client, groups: Sequence[GroupStep]) -> None:
    output, (wait, longest), said = rendering.console(stderr=True), _POLL_SECONDS, set[str]()
    with Progress(console=output, disable=not output.is_terminal) as progress:
        bar = progress.add_task("", total=sum(group.count for group in groups))
        while True:
            groups = [client.get_group_step(group) for group in groups]
            tried = (each.count - each.results.get(ResultKind.NOT_TRIED, 0) for each in groups)
            progress.update(bar, completed=sum(tried))
            for note in {group.note for group in groups if group.note} - said:
                rendering.print_note(note)
                said.add(note)
            if all(group.status is not Status.RUNNING for group in groups):
                return
            time.sleep(wait)
            wait = min(wait * 1.5, longest)
