"""`onceward budgets`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli import rendering
from onceward.cli.effects.flags import Reason
from onceward.cli.remote import AsJson, connect, refuse
from onceward.cli.rendering import Column
from onceward.contract.display import quantity

if TYPE_CHECKING:
    from onceward.contract.budgets import BudgetRaise
    from onceward.contract.values import Budget

app = typer.Typer(invoke_without_command=True)

_COLUMNS = (
    Column("Budget", wraps=True),
    Column("Tenant", optional=True),
    Column("Window", from_width=100),
    Column("Limit", "right"),
    Column("Held", "right"),
    Column("Spent", "right"),
    Column("Left", "right"),
    Column("Resets"),
)
_FLAGS = {"per": "--per", "tenant": "--tenant", "limit": "--to", "reason": "--reason"}

Name = Annotated[str, typer.Argument(metavar="NAME", help="The budget's name.")]
Per = Annotated[str | None, typer.Option(help="Only this share, such as one customer's.")]
Tenant = Annotated[str | None, typer.Option(help="Only this tenant's shares.")]


@app.callback()
def budgets(
    context: typer.Context,
    name: Annotated[str | None, typer.Option(help="Only this budget.")] = None,
    per: Per = None,
    tenant: Tenant = None,
    as_json: AsJson = False,
) -> None:
    """Show each budget's limit, and what is held, spent and left."""
    if context.invoked_subcommand:
        # A subcommand ignores these options, and without its --per it would raise every share.
        if name or per or tenant or as_json:
            raise typer.BadParameter(f"put the options after {context.invoked_subcommand}")
        return
    with connect() as client:
        found = list(client.list_budgets(name=name, per=per, tenant=tenant, strict=True))
    if as_json:
        rendering.print_json(found)
    else:
        _print(found)


@app.command("raise")
def raise_budget(
    name: Name,
    to: Annotated[
        str, typer.Option(help="The whole new limit, such as 500.00 or '500 USD'. Not in cents.")
    ],
    until: Annotated[
        str, typer.Option(help="When it ends: a time such as 2030-01-31T09:00:00Z, or 2h from now.")
    ],
    reason: Reason,
    per: Per = None,
    tenant: Tenant = None,
    as_json: AsJson = False,
) -> None:
    """Lift a budget's limit for a while, for one share or for all."""
    from onceward import Invalid

    with connect() as client:
        if not (budget := next(iter(client.list_budgets(name=name, strict=True)), None)):
            raise refuse("NAME", "you may see no share of this budget")
        limit = _limit(to, budget)
        try:
            made = client.raise_budget(
                budget.name, per=per, tenant=tenant, limit=limit, until=_end(until), reason=reason
            )
        except Invalid as refusal:
            fault = refusal.problem.errors[0]
            raise refuse(_FLAGS.get(fault.field, "--until"), fault.message) from None
    if as_json:
        rendering.print_json(made)
    elif made.ended_at:
        raise refuse("--until", f"give another time, since this very raise was ended as {made.id}")
    else:
        shown, ends = quantity(made.limit, budget.unit, budget.decimals), made.until
        whom = _whom(made, budget)
        typer.echo(f"Raised {budget.name}{whom} to {shown} until {rendering.moment(ends)}.")
        rendering.print_note(f"To end it early: onceward budgets end-raise {made.id}")


@app.command("end-raise")
def end_raise(
    raise_id: Annotated[str, typer.Argument(metavar="ID", help="The raise's id.")],
) -> None:
    """End a raise early. Effects that are not yet sent must fit the usual limit."""
    with connect() as client:
        client.end_budget_raise(raise_id)
    typer.echo("The raise has ended.")


def _limit(typed: str, budget: "Budget") -> int:
    from onceward.contract.typed.typed_money import parse_money

    return parse_money(typed, budget.unit, budget.decimals, field="--to")


def _end(typed: str) -> datetime | str:
    from onceward.contract.primitives import parse_duration

    try:
        return datetime.now(UTC).replace(microsecond=0) + parse_duration(typed)
    except ValueError:
        return typed


def _whom(lifted: "BudgetRaise", budget: "Budget") -> str:
    if budget.per is None:
        return ""
    of_tenant = f" of {lifted.tenant}" * (lifted.tenant not in (None, lifted.per))
    return f" for {rendering.one_line(lifted.per or 'every share')}{of_tenant}"


def _print(found: Sequence["Budget"]) -> None:
    rows = [
        (
            each.name if each.per in (None, each.tenant) else f"{each.name} ({each.per})",
            each.tenant or "",
            each.window,
            *(
                quantity(part, each.unit, each.decimals)
                for part in (each.limit, each.held, each.spent, each.left)
            ),
            f"rolls over {each.window}"
            if each.is_rolling
            else rendering.moment(each.resets_at) or "never",
        )
        for each in found
    ]
    rendering.print_table(_COLUMNS, rows, if_empty="No budgets match.")
    for note in dict.fromkeys(note for each in found for note in _notes_on(each)):
        rendering.print_note(note)


def _notes_on(budget: "Budget") -> list[str]:
    def shown(amount: int) -> str:
        return quantity(amount, budget.unit, budget.decimals)

    if budget.fault:
        whose = f" for {budget.tenant}" * bool(budget.tenant)
        return [f"{budget.name} has no limit{whose}, so nothing fits: {budget.fault}."]
    if budget.usual_limit is None:
        return []
    usual = shown(budget.usual_limit)
    return [
        f"{each.by} raised {budget.name}{_whom(each, budget)} from {usual} to "
        f"{shown(each.limit)} until {rendering.moment(each.until)} ({each.id}): "
        f"{rendering.one_line(each.reason)}"
        for each in budget.raises
    ] or [f"{budget.name} is raised from {usual} until {rendering.moment(budget.raised_until)}."]
