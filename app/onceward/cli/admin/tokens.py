"""`onceward token create`, which works on the database so that the first token can be made."""

from typing import Annotated

import typer

from onceward.cli import rendering
from onceward.cli.admin.principals import MaxOpen, Rate, Tenants, patterns, quota
from onceward.cli.local import actor, opened
from onceward.cli.remote import refuse
from onceward.contract.vocabulary import Role


def create(
    name: Annotated[str, typer.Argument(help="The principal, which is created if it is new.")],
    role: Annotated[
        list[Role] | None, typer.Option(case_sensitive=False, help="Repeat it for several.")
    ] = None,
    scope: Annotated[
        list[str] | None,
        typer.Option(help="TYPE_GLOB:RESOURCE_GLOB. Agents and workers need one; others get *:*."),
    ] = None,
    group: Annotated[list[str] | None, typer.Option(help="For rules that say `from`.")] = None,
    tenant: Tenants = None,
    expires_in: Annotated[str, typer.Option(help="Such as 12h or 30d.")] = "90d",
    rate: Rate = None,
    max_open: MaxOpen = None,
) -> None:
    """Print a new token. Each kind of right that is given replaces the principal's own."""
    from onceward.contract.primitives import parse_duration
    from onceward.contract.requests import PrincipalChange
    from onceward.ledger.admin.principals import issue_token

    try:
        lifetime = parse_duration(expires_in)
    except ValueError as fault:
        raise refuse("--expires-in", str(fault)) from None
    if not lifetime:
        raise refuse("--expires-in", "it must be more than zero")
    if any(not all(each.partition(":")) for each in scope or ()):
        raise refuse("--scope", "write TYPE_GLOB:RESOURCE_GLOB, such as 'billing.*:customer/*'")
    change = PrincipalChange(
        roles=role or None,
        scopes=scope or None,
        groups=group or None,
        tenants=patterns(tenant),
        **quota(rate, max_open),
    )
    with opened() as service:
        signer = service.authenticator.signer
        token, principal, before = service.ledger.run(issue_token, actor(), name, change, lifetime)
    if before and principal != before:
        rendering.print_note(
            f"{name} already existed. What you gave replaces what it had, for all of its tokens."
        )
    if principal.disabled:
        rendering.print_note(f"{name} is disabled, so this token works only once it is enabled.")
    typer.echo(signer.sign(token))
