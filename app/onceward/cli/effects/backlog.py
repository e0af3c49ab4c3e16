"""`effects backlog`: the picture of an incident, with the command for each of its rows."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import typer
from rich.text import Text

from onceward.cli import rendering
from onceward.cli.effects.filters import FilterFlags, checked_filters, with_filter_flags
from onceward.cli.remote import AsJson, connect
from onceward.cli.rendering import Column, moment, one_line
from onceward.contract.display import counted
from onceward.contract.vocabulary import NextStep, Step

if TYPE_CHECKING:
    from onceward.contract.operating.backlog import BacklogRow, Figures, ProviderBacklog

app = typer.Typer()

_COLUMNS = (
    Column("Next step"),
    Column("Situation"),
    Column("Count", "right"),
    Column("Totals", "right", wraps=True),
    Column("Next key lapses"),
)


@app.command(rich_help_panel="For many effects")
@with_filter_flags("type", "provider", "principal", "tenant", "owner", "since", "until")
def backlog(filter_flags: FilterFlags, as_json: AsJson = False) -> None:
    """Show what is late, held, in doubt or closed undone, with the command for each group."""
    with connect() as client:
        filters = checked_filters(client, filter_flags)
        whole = client.get_backlog(**filters)
    if as_json:
        rendering.print_json(_by_next_step([row for each in whole.providers for row in each.rows]))
    elif not whole.count:
        rendering.print_note("Nothing is unresolved, late, held, or closed undone and unseen.")
    else:
        sheets = chain(["verdicts.csv"], (f"verdicts-{number}.csv" for number in count(2)))
        for provider in whole.providers:
            _print_provider(provider, filters, sheets)
        rendering.console().print(Text(f"In all: {_in_words(whole)}", "bold"), soft_wrap=True)


def _by_next_step(rows: Sequence["BacklogRow"]) -> list[Any]:
    """Scripts look an unresolved group up by its next step. The others go by their situation."""
    from onceward.contract.operating.sums import added  # Imports pydantic, which is slow.

    groups = defaultdict[str, list["BacklogRow"]](list)
    for row in rows:
        groups[row.next_step or row.situation].append(row)
    return [
        {"group": name, **dict(added(groups[name])), "rows": groups[name]}
        for name in sorted(groups)
    ]


def _print_provider(
    provider: "ProviderBacklog", filters: dict[str, Any], sheets: Iterator[str]
) -> None:
    output = rendering.console()
    heading = one_line(f"{provider.provider}: {_in_words(provider)}")
    output.print(Text(heading, "bold"), soft_wrap=True)
    if status := provider.status:
        accounts = [f"{each.tenant}: {each.summary}" for each in status.accounts]
        pauses = (
            f"Paused by {each.by}{f' for {each.tenant}' if each.tenant else ''}: {each.reason}"
            for each in status.pauses
        )
        for line in (status.summary, *_some(accounts, status.accounts_in_trouble), *pauses):
            output.print(Text(one_line(line)), soft_wrap=True)
    cells = [
        (
            *(row.next_step or row.step or NextStep.WAIT, row.situation),
            *(f"{row.count:,}", ", ".join(map(str, row.totals)), moment(row.key_lapses_at)),
        )
        for row in provider.rows
    ]
    rendering.print_table(_COLUMNS, cells, if_empty="")
    for row in provider.rows:
        words = f"{row.title}, since {moment(row.since)}. {row.advice}"
        if row.expiring:
            words += f" {row.expiring:,} expire within an hour, from {moment(row.expires_at)}."
        if tenants := [f"{each.name} ({each.count:,})" for each in row.tenants]:
            words += f" Tenants: {', '.join(_some(tenants, row.tenant_count))}."
        output.print(Text.assemble((f"\n{one_line(row.situation)}: ", "bold"), one_line(words)))
        output.print(Text(f"  {one_line(_command(row, filters, sheets))}"), soft_wrap=True)
    output.print()


def _some(shown: list[str], total: int) -> list[str]:
    return [*shown, f"and {total - len(shown):,} more"] if total > len(shown) else shown


def _command(row: "BacklogRow", filters: dict[str, Any], sheets: Iterator[str]) -> str:
    chosen = filters | {"provider": row.provider, "situation": row.situation}
    flags = [word for name, value in chosen.items() for word in (f"--{name}", value)]
    match row.step:
        case Step.RECONCILE:
            words = ["bulk", row.step, *flags]
        case Step.REDELIVER | Step.ACKNOWLEDGE:
            words = ["bulk", row.step, *flags, "--reason", "REASON"]
        case Step.RESOLVE:
            words = ["export", next(sheets), *flags]
        case _:
            words = ["list", *flags]
    return shlex.join(["onceward", "effects", *words])


def _in_words(figures: "Figures") -> str:
    effects = counted(figures.count, "effect")
    return ", ".join([effects, *map(str, figures.totals), f"since {moment(figures.since)}"])
