"""How a replay reads in a terminal."""

from collections.abc import Iterator
from datetime import datetime

from onceward.catalog.catalog import Catalog
from onceward.cli import rendering
from onceward.cli.local import say
from onceward.contract.primitives import format_time
from onceward.ledger.core.runner import Ledger
from onceward.rehearsal.replay import past
from onceward.rehearsal.replay.findings import Change, Finding, Gap, Summary, Tally
from onceward.rehearsal.replay.run import replay

PROGRESS_EVERY = 10_000
_CHANGES = {
    Change.REFUSED: "Refused, but really admitted",
    Change.HELD: "Held for approval, but really let through",
    Change.LET_THROUGH: "Let through, but really held or refused",
    Change.HELD_NOT_REFUSED: "Held for approval, but really refused",
    Change.OTHER_APPROVALS: "Held for other approvals",
    Change.REPEAT: "Answered as a repeat of one that was really refused",
    Change.NONE: "Unchanged",
}
_GAPS = {
    Gap.ERASED: "erased, or after one that is",
    Gap.TYPE_GONE: "of a type that is gone",
    Gap.NO_FACTS: "without the facts that a limit needs",
    Gap.NOT_KEPT: "refused, without their parameters (see keep_refused_params)",
}


def show_replay(ledger: Ledger, catalog: Catalog, since: datetime, *, in_full: bool) -> None:
    summary = Summary()
    for finding in replay(ledger, catalog, since, _show_progress):
        summary.add(finding)
        if in_full and finding.change is not Change.NONE:
            say(_line_of(finding))
    for line in _lines_of(summary, since, ledger.run(past.erased_refusals, since)):
        say(line)


def _show_progress(done: int, total: int) -> None:
    if done % PROGRESS_EVERY == 0:
        rendering.print_note(f"Replaying: {done:,} of {total:,} read.")


def _line_of(finding: Finding) -> str:
    effect, now = finding.effect, finding.now
    if isinstance(now, Gap):
        verdict = f"not judged: {_GAPS[now]}"
    else:
        verdict = f"repeats {finding.repeats}" if finding.repeats else str(now)
    at, charge = format_time(effect.admitted_at), effect.charge or rendering.NOTHING
    return f"{effect.id}  {at}  {effect.type}  {charge}  {finding.was} -> {verdict}"


def _lines_of(summary: Summary, since: datetime, erased_refusals: int) -> Iterator[str]:
    found = summary.by_change
    total = sum(each.count for each in found.values())
    yield f"\nProposals since {format_time(since)}: {total:,}."
    if any(change in found for change in Change):
        yield "Under this configuration they would have been:"
    for change in filter(found.__contains__, Change):
        causes = summary.by_cause[change]
        yield f"  {_CHANGES[change]}: {_figures(found[change])}"
        for cause, tally in sorted(causes.items(), key=lambda each: -each[1].count):
            yield f"    {cause}: {_figures(tally)}, such as {' '.join(tally.examples)}"
    gaps = [gap for gap in Gap if gap in found]
    if gaps or erased_refusals:
        yield "Not judged, and counted in the totals as they really went:"
    for gap in gaps:
        yield f"  {_GAPS[gap]}: {_figures(found[gap])}, such as {' '.join(found[gap].examples)}"
    if erased_refusals:
        yield f"  further refusals, which have been erased: {erased_refusals:,}"
    if summary.has_tenants:
        yield "Each tenant was judged with the variables that it has today."
    yield ""


def _figures(tally: Tally) -> str:
    money = ", ".join(map(str, tally.totals))
    return f"{tally.count:,} ({money})" if money else f"{tally.count:,}"
