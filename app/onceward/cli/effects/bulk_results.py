"""Says what became of each effect of a group step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Self

import typer

from onceward.cli import rendering
from onceward.contract.operating.group_steps import Item, ResultKind
from onceward.contract.primitives import View
from onceward.contract.vocabulary import Outcome, State

_RANK = {kind: rank for rank, kind in enumerate(ResultKind)}


class Result(View):
    id: str
    result: ResultKind
    state: State | None = None
    outcome: Outcome | None = None
    detail: str = ""

    @classmethod
    def of(cls, item: Item) -> Self:
        detail = f"{item.code}: {item.detail}" if item.code else item.detail
        return cls(**item.model_dump(exclude={"code", "detail"}), detail=detail)


def print_each(results: Sequence[Result]) -> None:
    """Results that need attention come last, so that they do not scroll away."""
    for each in sorted(results, key=lambda each: _RANK.get(each.result, len(_RANK))):
        standing = "/".join(filter(None, (each.state, each.outcome))) or rendering.NOTHING
        line = f"{each.id}  {each.result:<12}  {standing}  {each.detail}"
        typer.echo(rendering.one_line(line.rstrip()))


def in_words(counts: Mapping[ResultKind, int]) -> str:
    kinds = sorted(counts, key=lambda kind: _RANK.get(kind, len(_RANK)))
    return ", ".join(f"{counts[kind]:,} {kind.replace('_', ' ')}" for kind in kinds)


def print_summary(results: Sequence[Result]) -> None:
    kinds = Counter(each.result for each in results)
    rendering.print_note(f"{in_words(kinds)}.")
    left = Counter(
        f"{each.state}/{each.outcome}" for each in results if each.result is ResultKind.DONE
    )
    if left:
        standings = ", ".join(f"{count:,} {standing}" for standing, count in left.most_common())
        rendering.print_note(f"Of those done: {standings}.")
    if kinds[ResultKind.NO_NEWS]:
        rendering.print_note("No news means that nothing was learnt. Ask about those again later.")
    if kinds[ResultKind.FAILED] or kinds[ResultKind.NOT_TRIED]:
        rendering.print_note("Run the same file again to finish. No step is repeated.")
