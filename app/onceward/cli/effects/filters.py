"""The filter flags of the `effects` commands. To add a filter, add its line to `_FLAGS`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onceward.cli import rendering, times
from onceward.cli.remote import refuse
from onceward.contract.operating.situations import Situation
from onceward.contract.vocabulary import NextStep, Outcome, State

if TYPE_CHECKING:
    from onceward import Client

FilterFlags = dict[str, Any]
"""The filter flags that were given, by name, with their values as they were typed."""
Command = Callable[..., None]

_PANEL = "Filters"
_EXACT = ("key", "task", "subject", "resource", "run")
"""The filters on text that agents choose. The service has no list to check these against."""
_AMOUNTS = {
    name: f"--{name.replace('_', '-')}" for name in ("min_amount", "max_amount", "currency")
}
_SEARCH = typer.Option(
    "--search",
    "-q",
    help="With this in its id, ref, key, task, subject or resource.",
    metavar="TEXT",
    rich_help_panel=_PANEL,
)


def _option(name: str, help: str, metavar: str = "NAME", kind: Any = str) -> inspect.Parameter:
    option = typer.Option(help=help, metavar=metavar, rich_help_panel=_PANEL)
    return _parameter(name, Annotated[kind | None, option], None)


def _switch(name: str, help: str) -> inspect.Parameter:
    option = typer.Option(f"--{name.replace('_', '-')}", help=help, rich_help_panel=_PANEL)
    return _parameter(name, Annotated[bool, option], False)


def _parameter(name: str, annotation: object, default: object) -> inspect.Parameter:
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=annotation)


# Each name is that of a field of `contract.requests.Filters`, or one of `_AMOUNTS`.
# `--help` lists them in this order.
_FLAGS = (
    _parameter("q", Annotated[str | None, _SEARCH], None),
    _option("state", f"Any of: {', '.join(State)}. Can be repeated.", "STATE", list[State]),
    _option("outcome", f"One of: {', '.join(Outcome)}.", "OUTCOME", Outcome),
    _option("type", "Of this type, or these, such as billing.*."),
    _option("provider", "For this provider."),
    _option("key", "Under this key.", "KEY"),
    _option("task", "Proposed in this task.", "TASK"),
    _option("tenant", "For this tenant."),
    _option("subject", "On behalf of this subject."),
    _option("resource", "On this resource."),
    _option("principal", "Proposed by this principal."),
    _option("owner", "With this owner."),
    _option("run", "Committed by this run."),
    _option("after", "Dependants of this effect.", "ID"),
    _option("next_step", f"One of: {', '.join(NextStep)}.", "STEP", NextStep),
    _option("situation", "In this row of the backlog, such as refused.", "SITUATION", Situation),
    _option("since", "Created at or after: 2030-01-31, 1h30m, or a time.", "TIME"),
    _option("until", "Created before.", "TIME"),
    _option("currency", "Charged in this currency or unit.", "UNIT"),
    _option("min_amount", "Of at least this, such as 9000.00. Needs --currency.", "AMOUNT"),
    _option("max_amount", "Of at most this.", "AMOUNT"),
    _option("approver", "Approved by this person, by any name or e-mail address."),
    _option("config", "With a decision under this configuration.", "DIGEST"),
    _switch("automatic", "Sent with no person's vote."),
    _switch("asserted", "With an outcome that rests on a person's word."),
    _switch("needs_operator", "Waiting on a person."),
    _switch("unresolved", "Dead letters, and open effects that may have happened."),
)


def with_filter_flags(*only: str) -> Callable[[Command], Command]:
    """Gives a command all filter flags, or `only` those named.

    The command receives them as its first argument, a `FilterFlags`. Typer reads a command's
    flags from its signature, so the decorator replaces that argument with one for each flag.
    """
    flags = [flag for flag in _FLAGS if not only or flag.name in only]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            values = {flag.name: arguments.pop(flag.name) for flag in flags}
            given = {name: each for name, each in values.items() if each not in (None, False, [])}
            command(given, **arguments)

        _, *own = inspect.signature(command).parameters.values()
        parameters = [*own, *flags]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def checked_filters(client: "Client", filter_flags: FilterFlags) -> dict[str, Any]:
    """Turns the flags into the SDK's filters, and refuses one that could never match."""
    from onceward.contract.typed.amount_bounds import (
        amount_filters,  # Imports pydantic, which is slow.
    )

    filters = dict(filter_flags)
    least, most, currency = _AMOUNTS.values()
    amounts = {flag: filters.pop(name) for name, flag in _AMOUNTS.items() if name in filters}
    filters |= amount_filters(amounts, (least, most, currency))
    for name, typed in filter_flags.items():
        if name in _EXACT:
            filters[name] = trimmed(client, name, typed)
            if "*" in typed and not _any_effect(client, **{name: filters[name]}):
                fix = f"no effect has the {name} {typed!r}, and only --type can be a pattern"
                raise refuse(f"--{name}", fix)
        elif name in ("since", "until") and (time := times.past(typed, f"--{name}")):
            # The time is fixed here, so that every page and every printed command means the same.
            filters[name] = time.isoformat().replace("+00:00", "Z")
    if filters:
        _any_effect(client, strict=True, **filters)  # With `strict`, the service checks each name.
    return filters


def trimmed(
    client: "Client", field: str, typed: str, *, own: bool = False, tenant: str | None = None
) -> str:
    """Strips the space or CR that pasting and scripts add, unless an effect has it as typed.

    `own` looks only at the caller's effects. A key that is in use must keep naming its effect.
    """
    if typed == typed.strip():
        return typed
    principal = client.whoami().name if own else None
    is_used = _any_effect(client, principal=principal, tenant=tenant, **{field: typed})
    return typed if is_used else typed.strip()


def note_exact_matching(filters: dict[str, Any]) -> None:
    """Explains an empty result, which may come from a difference in letter case."""
    if exact := [f"--{name}" for name in _EXACT if name in filters]:
        rendering.print_note(f"Whole text and letter case must match for {' and '.join(exact)}.")


def _any_effect(client: "Client", **filters: Any) -> bool:
    return bool(list(client.list_effects(limit=1, **filters)))
