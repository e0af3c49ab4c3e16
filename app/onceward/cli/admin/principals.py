"""`onceward principals`, `onceward whoami`, and the `token` commands that go over HTTP."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onceward.cli import rendering
from onceward.cli.remote import AsJson, connect, refuse
from onceward.cli.rendering import Column, Field, moment
from onceward.contract import display
from onceward.contract.vocabulary import Role

if TYPE_CHECKING:
    from onceward.contract.views import Principal, Token

app = typer.Typer(help="List, change, disable and enable principals.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The principal's name.")]
Link = Annotated[
    str,
    typer.Argument(metavar="LINK", help="slack:TEAM/USER, another principal or an e-mail address."),
]
Tenants = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Bind it to a tenant, where * is any text. Can be repeated."),
]
Rate = Annotated[
    str | None,
    typer.Option(metavar="COUNT/UNIT", help="Limit its new effects: 100/s, 500/h, or none."),
]
MaxOpen = Annotated[
    str | None, typer.Option(metavar="COUNT", help="Limit its open effects: a number, or none.")
]

_TOKEN_COLUMNS = (
    Column("Id"),
    Column("Principal", wraps=True),
    Column("Issued", from_width=100),
    Column("Expires"),
    Column("Revoked"),
)


@app.command("list")
def list_principals(as_json: AsJson = False) -> None:
    """List the principals and their rights."""
    with connect() as client:
        principals = list(client.list_principals())
    if as_json:
        rendering.print_json(principals)
    else:
        has_tenants = any(each.tenants for each in principals)
        has_quotas = any(map(_quota_of, principals))
        fields = [dict(_fields(each, has_tenants, has_quotas)) for each in principals]
        columns = [Column(name, wraps=name != "Status") for name in next(iter(fields), ())]
        rows = [list(each.values()) for each in fields]
        rendering.print_table(columns, rows, if_empty="There are no principals.")


@app.command()
def change(
    name: Name,
    role: Annotated[
        list[Role] | None,
        typer.Option(metavar="NAME", help=f"Any of: {', '.join(Role)}. Can be repeated."),
    ] = None,
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="TYPE:RESOURCE", help="Where * is any text. Can be repeated."),
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Can be repeated.")
    ] = None,
    no_groups: Annotated[bool, typer.Option("--no-groups", help="Leave every group.")] = False,
    link: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Another principal or e-mail address of the same person. Can be repeated.",
        ),
    ] = None,
    no_links: Annotated[bool, typer.Option("--no-links", help="Remove its links.")] = False,
    tenant: Tenants = None,
    no_tenants: Annotated[
        bool, typer.Option("--no-tenants", help="Unbind it. A person then sees every tenant.")
    ] = False,
    rate: Rate = None,
    max_open: MaxOpen = None,
    as_json: AsJson = False,
) -> None:
    """Replace a principal's roles, scopes, groups, links, tenants or quota. The rest stay."""
    if group and no_groups:
        raise refuse("--no-groups", "give it or --group, not both")
    if link and no_links:
        raise refuse("--no-links", "give it or --link, not both")
    if tenant and no_tenants:
        raise refuse("--no-tenants", "give it or --tenant, not both")
    groups, links = [] if no_groups else group, [] if no_links else link
    tenants, limits = [] if no_tenants else patterns(tenant), quota(rate, max_open)
    empties = no_groups or no_links or no_tenants
    if not (role or scope or group or link or tenant or empties or limits):
        flags = "--role, --scope, --group, --no-groups, --link, --no-links, --tenant, --no-tenants"
        raise refuse("change", f"give at least one of {flags}, --rate, --max-open")
    with connect() as client:
        changed = client.change_principal(
            name, roles=role, scopes=scope, groups=groups, links=links, tenants=tenants, **limits
        )
    _report(changed, as_json)


@app.command("link")
def add_link(name: Name, link: Link, as_json: AsJson = False) -> None:
    """Add one link to a principal, and keep its others."""
    with connect() as client:
        links = [*client.get_principal(name).links, link]
        _report(client.change_principal(name, links=links), as_json)


@app.command("unlink")
def remove_link(name: Name, link: Link, as_json: AsJson = False) -> None:
    """Remove one link from a principal, and keep its others."""
    with connect() as client:
        if link not in (links := client.get_principal(name).links):
            raise refuse("LINK", f"give one of its links: {', '.join(links) or 'it has none'}")
        _report(client.change_principal(name, links=set(links) - {link}), as_json)


@app.command()
def disable(name: Name, as_json: AsJson = False) -> None:
    """Lock a principal out, and stop its effects that have not been sent."""
    with connect() as client:
        _report(client.disable_principal(name), as_json)


@app.command()
def enable(name: Name, as_json: AsJson = False) -> None:
    """Let a disabled principal in again."""
    with connect() as client:
        _report(client.enable_principal(name), as_json)


def whoami(as_json: AsJson = False) -> None:
    """Show whom ONCEWARD_TOKEN or the sign-in names, and their rights."""
    with connect() as client:
        identity = client.whoami()
    token = [("Token", identity.token_id), ("Expires", moment(identity.expires_at))]
    _report(identity, as_json, *token, ("Note", identity.note))


def list_tokens(
    principal: Annotated[str | None, typer.Option(help="Only this principal's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the tokens that have been issued."""
    with connect() as client:
        tokens = list(client.list_tokens(principal=principal, strict=True))
    if as_json:
        rendering.print_json(tokens)
    else:
        _print_tokens(tokens)


def revoke_token(
    token_id: Annotated[str, typer.Argument(metavar="ID", help="From `token list` or `whoami`.")],
    as_json: AsJson = False,
) -> None:
    """End one token. Its principal's other tokens go on working."""
    with connect() as client:
        token = client.revoke_token(token_id)
    if as_json:
        rendering.print_json(token)
    else:
        _print_tokens([token])


def patterns(tenants: list[str] | None) -> list[str] | None:
    """What `--tenant` gave, checked."""
    from pydantic import TypeAdapter, ValidationError

    from onceward.contract.tenants import HOW_TO_MATCH, TenantPattern

    try:
        return TypeAdapter(list[TenantPattern]).validate_python(tenants) if tenants else None
    except ValidationError:
        raise refuse("--tenant", HOW_TO_MATCH) from None


def quota(rate: str | None, max_open: str | None) -> dict[str, Any]:
    """What `--rate` and `--max-open` gave, checked."""
    from onceward.contract.problems import Invalid
    from onceward.contract.requests import PrincipalChange
    from onceward.contract.validation import validated

    most = int(max_open) if max_open and max_open.isdecimal() else max_open
    try:
        change = validated(PrincipalChange, {"rate": rate, "max_open": most})
    except Invalid as invalid:
        error = invalid.problem.errors[0]
        raise refuse(f"--{error.field.replace('_', '-')}", error.message) from None
    return change.model_dump(exclude_none=True)


def _report(principal: "Principal", as_json: bool, *further: Field) -> None:
    if as_json:
        rendering.print_json(principal)
    else:
        rights = _fields(principal, bool(principal.tenants), bool(_quota_of(principal)))
        person = [
            ("Known as", _known_as(principal)),
            ("Links", ", ".join(principal.links) or None),
            ("Aliases", ", ".join(principal.aliases) or None),
            ("Same person as", ", ".join(principal.same_person_as) or None),
        ]
        rendering.print_fields(rendering.console(), [*rights, *person, *further])


def _known_as(principal: "Principal") -> str | None:
    label = display.person(principal.name, principal.display_name, principal.email)
    return None if label == principal.name else label


def _quota_of(principal: "Principal") -> str:
    most = f"{principal.max_open:,} open" if principal.max_open else None
    return ", ".join(filter(None, [principal.rate, most]))


def _fields(principal: "Principal", with_tenants: bool, with_quota: bool) -> list[Field]:
    tenants = ("Tenants", ", ".join(principal.tenants) or rendering.NOTHING)
    return [
        ("Name", principal.name),
        ("Roles", ", ".join(principal.roles) or rendering.NOTHING),
        ("Scopes", ", ".join(principal.scopes) or rendering.NOTHING),
        ("Groups", ", ".join(principal.groups) or rendering.NOTHING),
        *([tenants] if with_tenants else []),
        *([("Quota", _quota_of(principal) or rendering.NOTHING)] if with_quota else []),
        ("Status", "disabled" if principal.disabled else "enabled"),
    ]


def _print_tokens(tokens: Sequence["Token"]) -> None:
    rows = [
        (
            token.id,
            token.principal,
            moment(token.issued_at),
            moment(token.expires_at),
            "yes" if token.revoked else "no",
        )
        for token in tokens
    ]
    rendering.print_table(_TOKEN_COLUMNS, rows, if_empty="No tokens match.")
