"""The arguments and flags that several commands about effects take."""

from typing import Annotated, Any

import typer

from onceward.cli import rendering
from onceward.cli.remote import refuse


def effect_id(typed: str) -> str:
    return typed.strip().lower()


EffectId = Annotated[str, typer.Argument(metavar="ID", help="The effect's id.", callback=effect_id)]
Reason = Annotated[str, typer.Option(help="Why. It is kept in the history.")]
OptionalReason = Annotated[str | None, typer.Option(help="Why. It is kept in the history.")]
Task = Annotated[
    str | None,
    typer.Option(help="The piece of work, such as a ticket. Within it no key is needed."),
]
Digest = Annotated[str | None, typer.Option(help="The digest of the content that you saw.")]
Version = Annotated[
    int | None, typer.Option(help="The version that you saw. Refused if it has changed since.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without being asked.")]
AcceptDuplicate = Annotated[
    bool, typer.Option("--accept-duplicate", help="Send it even if it may happen twice.")
]
Pairs = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        "-p",
        metavar="NAME=VALUE",
        help="One parameter. The type's schema says how to read it; NAME:=JSON is exact.",
    ),
]
Params = Annotated[
    str | None, typer.Option("--params", metavar="JSON", help="All parameters, as one object.")
]


def ask(question: str, yes: bool) -> None:
    typer.echo(err=True)
    if not yes and not typer.confirm(question, err=True):
        rendering.print_note("Nothing was changed.")
        raise typer.Exit(1)


def json_object(text: str, flag: str) -> dict[str, Any]:
    value = _json(text, flag)
    if not isinstance(value, dict):
        raise refuse(flag, 'give a JSON object, such as {"amount": 2500}')
    return value


def named_values(pairs: list[str] | None, flag: str) -> dict[str, str]:
    values = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or not (name := name.strip()):
            raise refuse(flag, f"write {pair!r} as NAME=VALUE")
        if name in values:
            raise refuse(flag, f"{name.removesuffix(':')} is given twice; give it once")
        values[name] = value
    return values


def parameters(pairs: list[str] | None, params: str | None) -> dict[str, Any]:
    """A plain value is sent as text: the type's schema decides whether `007` is a number."""
    values = {} if params is None else json_object(params, "--params")
    return typed_values(pairs, "--param", values)


def typed_values(
    pairs: list[str] | None, flag: str, others: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Adds each NAME=TEXT and NAME:=JSON to `others`."""
    values = dict(others or {})
    for written, value in named_values(pairs, flag).items():
        name = written.removesuffix(":")
        if name in values:
            raise refuse(flag, f"{name} is given twice; give it once")
        values[name] = value if name == written else _json(value, f"{flag} {name}")
    return values


def _json(text: str, flag: str) -> Any:
    from onceward.contract.strict_json import parse_json  # Imports pydantic, which is slow.

    return parse_json(text, flag)
