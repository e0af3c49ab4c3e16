"""`onceward tenants`: the customers for whom agents act."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onceward.cli import rendering
from onceward.cli.admin import tenant_data, tenant_vars
from onceward.cli.remote import AsJson, connect
from onceward.cli.rendering import Column, moment

if TYPE_CHECKING:
    from onceward.contract.tenants import Tenant

app = typer.Typer(help="Manage the customers for whom agents act.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The tenant's name.")]

_COLUMNS = (Column("Name"), Column("Status"), Column("Added"))


@app.command()
def put(
    name: Name,
    pairs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[VAR=TEXT | VAR:=JSON]...",
            help="A variable. Write a number as JSON: daily_limit:=50000.",
        ),
    ] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Variables, as a JSON or YAML mapping.")
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="VAR", help="Remove it. Can be repeated.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove every variable that is not given.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a tenant, or change its variables. Those not named stay as they are."""
    from onceward import NotFound

    with connect() as client:
        before: dict[str, Any] = {}
        with suppress(NotFound):
            before = client.get_tenant(name).vars
        variables = tenant_vars.changed({} if replace else before, file, pairs or [], unset or [])
        _report(client.put_tenant(name, variables), as_json)


@app.command("list")
def list_tenants(as_json: AsJson = False) -> None:
    """List the tenants."""
    with connect() as client:
        tenants = list(client.list_tenants())
    if as_json:
        rendering.print_json(tenants)
    else:
        rendering.print_table(_COLUMNS, list(map(_row, tenants)), if_empty="There are no tenants.")


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show a tenant and its variables."""
    with connect() as client:
        _report(client.get_tenant(name), as_json)


@app.command()
def disable(name: Name, as_json: AsJson = False) -> None:
    """Refuse a tenant's proposals, and reject its effects that have not been sent."""
    with connect() as client:
        _report(client.disable_tenant(name), as_json)


@app.command()
def enable(name: Name, as_json: AsJson = False) -> None:
    """Let agents act for a disabled tenant again."""
    with connect() as client:
        _report(client.enable_tenant(name), as_json)


def _report(tenant: "Tenant", as_json: bool) -> None:
    if as_json:
        rendering.print_json(tenant)
    else:
        output, titles = rendering.console(), (column.title for column in _COLUMNS)
        rendering.print_fields(output, zip(titles, _row(tenant), strict=True))
        rendering.print_fields(output, rendering.members(tenant.vars), "Variables")


def _row(tenant: "Tenant") -> tuple[str | None, ...]:
    status = "erased" if tenant.erased else "disabled" if tenant.disabled else "enabled"
    return tenant.name, status, moment(tenant.created_at)


app.command()(tenant_data.export)
app.command()(tenant_data.erase)
