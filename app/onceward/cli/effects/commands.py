"""`onceward effects`: finding, reading and proposing effects."""

from functools import partial
from typing import Annotated, Literal

import typer

from onceward.cli import rendering, times
from onceward.cli.effects import backlog, bulk, display, flags, steps
from onceward.cli.effects.filters import (
    FilterFlags,
    checked_filters,
    note_exact_matching,
    trimmed,
    with_filter_flags,
)
from onceward.cli.remote import AsJson, connect
from onceward.contract.vocabulary import CauseCode, State

NOT_VERIFIED = 3
"""The exit status of `propose --wait` for an effect that was admitted and is not verified."""

app = typer.Typer(help="Find, read and act on effects.", no_args_is_help=True)


@app.command("list")
@with_filter_flags()
def list_effects(
    filter_flags: FilterFlags,
    limit: Annotated[int, typer.Option(min=1, help="The most to show.")] = 50,
    everything: Annotated[bool, typer.Option("--all", help="Show every match.")] = False,
    order: Annotated[Literal["asc", "desc"], typer.Option(help="By age.")] = "desc",
    as_json: AsJson = False,
) -> None:
    """List effects, newest first."""
    with connect() as client:
        # One extra effect is fetched, to learn whether there are more.
        wanted = None if everything else limit + 1
        filters = checked_filters(client, filter_flags)
        found = list(client.list_effects(order=order, limit=wanted, **filters))
    effects = found if everything else found[:limit]
    if as_json:
        rendering.print_json(effects)
    else:
        display.print_list(effects)
        if not effects:
            note_exact_matching(filters)
    if len(found) > len(effects):
        rendering.print_note(f"More than {limit:,} match. Raise --limit, or use --all.")


@app.command()
@with_filter_flags()
def summary(
    filter_flags: FilterFlags,
    by: Annotated[
        Literal["state", "outcome", "type", "provider", "tenant", "owner", "next_step"],
        typer.Option(help="What to group by."),
    ] = "state",
    as_json: AsJson = False,
) -> None:
    """Count effects and total their charges, by group."""
    with connect() as client:
        filters = checked_filters(client, filter_flags)
        groups = client.summarize(by, **filters)
    if as_json:
        rendering.print_json(groups)
    else:
        display.print_summary(by, groups)
        if not groups:
            note_exact_matching(filters)


@app.command()
def show(effect_id: flags.EffectId, as_json: AsJson = False) -> None:
    """Show all of one effect, and its history."""
    with connect() as client:
        effect = client.get(effect_id)
        events = list(client.list_events(effect))
    if as_json:
        rendering.print_json(effect, events=events)
    else:
        output = rendering.console()
        display.print_effect(output, effect)
        display.print_history(output, events)


@app.command()
def propose(
    type: Annotated[str, typer.Argument(metavar="TYPE", help="The effect's type.")],
    key: Annotated[
        str | None, typer.Option(help="Names the intent. The same key never acts twice.")
    ] = None,
    task: flags.Task = None,
    pairs: flags.Pairs = None,
    params: flags.Params = None,
    subject: Annotated[str | None, typer.Option(help="Whom you act for.")] = None,
    tenant: Annotated[str | None, typer.Option(help="At whose account it is done.")] = None,
    reason: flags.OptionalReason = None,
    expires_in: Annotated[str | None, typer.Option(metavar="DURATION", help="Such as 2h.")] = None,
    expires_at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Such as 2030-01-31T09:00:00Z, or 2h from now."),
    ] = None,
    not_before: Annotated[
        str | None, typer.Option(metavar="TIME", help="Hold it back until then.")
    ] = None,
    after: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=ID", help="An effect to be verified first, by id or key."),
    ] = None,
    repeat_of: Annotated[
        str | None, typer.Option(metavar="ID", help="The effect that it deliberately repeats.")
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the end. Exits 3 unless it is verified.")
    ] = False,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="The longest wait.")] = "60s",
    as_json: AsJson = False,
) -> None:
    """Propose an effect."""
    values, longest = flags.parameters(pairs, params), times.duration(timeout, "--timeout")
    with connect() as client:
        trim = partial(trimmed, client, own=True, tenant=tenant)
        dependencies = {
            name: trim("key", id_or_key)
            for name, id_or_key in flags.named_values(after, "--after").items()
        }
        effect = client.propose(
            type.strip(),
            values,
            key=key and trim("key", key),
            task=task,
            tenant=tenant,
            subject=trim("subject", subject or "") or None,
            reason=reason,
            expires_in=expires_in,
            expires_at=times.future(expires_at, "--expires-at"),
            not_before=times.future(not_before, "--not-before"),
            after=dependencies or None,
            repeat_of=flags.effect_id(repeat_of or "") or None,
        )
        display.note_if_twin(effect)
        if wait and not (effect.state.closed or effect.needs_operator):
            # The id is printed first, so that it is known even if the wait is interrupted.
            is_unread = effect.cause.code is CauseCode.AWAITING_PRECONDITION
            standing = "being checked at the provider" if is_unread else effect.state
            rendering.print_note(f"{effect.id} is {standing}. Waiting up to {timeout}.")
            effect = client.wait(effect, timeout=longest.total_seconds())
    steps.report(effect, as_json)
    if wait and effect.state is not State.VERIFIED:
        raise typer.Exit(NOT_VERIFIED)


app.add_typer(steps.app)
app.add_typer(backlog.app)
app.add_typer(bulk.app)
