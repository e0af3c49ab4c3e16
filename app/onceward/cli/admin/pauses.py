"""`onceward pauses`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onceward.cli import rendering
from onceward.cli.effects.flags import Reason
from onceward.cli.remote import AsJson, connect, refuse
from onceward.cli.rendering import Column

if TYPE_CHECKING:
    from onceward import Client
    from onceward.contract.operating.pacing import Pacing
    from onceward.contract.views import Pause

app = typer.Typer(help="Stop sends, and let them go on.", no_args_is_help=True)

_COLUMNS = (
    Column("Id"),
    Column("Stops", wraps=True),
    Column("By", from_width=100),
    Column("Since", from_width=120),
    Column("Reason", wraps=True),
)

PauseId = Annotated[str, typer.Argument(metavar="ID", help="The pause's id.")]
Provider = Annotated[str | None, typer.Option(help="Only this provider's sends.")]
Type = Annotated[str | None, typer.Option(help="Only these types, such as stripe.*.")]
Principal = Annotated[str | None, typer.Option(help="Only this principal's effects.")]
Tenant = Annotated[str | None, typer.Option(help="Only this tenant's effects.")]
First = Annotated[
    int | None, typer.Option(help="Pace it: this many must be accepted first. 10 unless given.")
]
PerSecond = Annotated[
    float | None, typer.Option(help="Pace it: then send this many a second. 5 unless given.")
]


@app.command("list")
def list_pauses(as_json: AsJson = False) -> None:
    """List the pauses in force, and note those that are being paced."""
    with connect() as client:
        _print_all(client, as_json)


@app.command()
def add(
    reason: Reason,
    provider: Provider = None,
    type: Type = None,
    principal: Principal = None,
    tenant: Tenant = None,
    as_json: AsJson = False,
) -> None:
    """Stop the sends that match, or all of them. Proposals and lookups go on."""
    with connect() as client:
        pause = client.pause(
            reason=reason, provider=provider, type=type, principal=principal, tenant=tenant
        )
    if as_json:
        rendering.print_json(pause)
    else:
        _print([pause], as_json)
        rendering.print_note(f"To send again: onceward pauses remove {pause.id}")


@app.command()
def remove(
    pause_id: PauseId, first: First = None, per_second: PerSecond = None, as_json: AsJson = False
) -> None:
    """Lift a pause, at once or at a pace, and list those that remain."""
    with connect() as client, _known_id():
        if pace := _pace(first, per_second):
            client.pace(pause_id, **pace)
        else:
            client.resume(pause_id)
        _print_all(client, as_json)


@app.command()
def pace(
    reason: Reason,
    provider: Provider = None,
    type: Type = None,
    principal: Principal = None,
    tenant: Tenant = None,
    first: First = None,
    per_second: PerSecond = None,
    as_json: AsJson = False,
) -> None:
    """Pace sends that are not paused. If errors return, they are paused."""
    with connect() as client:
        pacing = client.start_pacing(
            reason=reason,
            provider=provider,
            type=type,
            principal=principal,
            tenant=tenant,
            **_pace(first, per_second),
        )
    if as_json:
        rendering.print_json(pacing)
    else:
        rendering.print_note(_progress(pacing))


@app.command()
def stop(pause_id: PauseId, as_json: AsJson = False) -> None:
    """Stop a pacing, which puts its pause in force again."""
    with connect() as client, _known_id():
        client.stop_pacing(pause_id)
        _print_all(client, as_json)


@contextmanager
def _known_id() -> Iterator[None]:
    from onceward import NotFound

    try:
        yield
    except NotFound:
        raise refuse("ID", "no pause has this id; `onceward pauses list` has them") from None


def _pace(first: int | None, per_second: float | None) -> dict[str, Any]:
    given = {"first": first, "per_second": per_second}
    return {name: value for name, value in given.items() if value is not None}


def _print_all(client: "Client", as_json: bool) -> None:
    from onceward import NotFound

    _print(list(client.list_pauses()), as_json)
    if not as_json:
        with suppress(NotFound):  # An older service has no pacings.
            for pacing in client.list_pacings():
                rendering.print_note(_progress(pacing))


def _progress(pacing: "Pacing") -> str:
    left = pacing.left
    warning = f" About {left.expiring:,} would expire first." if left.expiring else ""
    return (
        f"{pacing.pause.id} paces {_what_it_stops(pacing.pause)}: {pacing.first:,} first, then "
        f"{pacing.per_second:g} a second. {pacing.sent:,} sent, {pacing.accepted:,} accepted, "
        f"{left.queued:,} queued, at least {left.seconds:,}s to go.{warning}"
    )


def _print(pauses: Sequence["Pause"], as_json: bool) -> None:
    if as_json:
        rendering.print_json(pauses)
        return
    rows = [
        (each.id, _what_it_stops(each), each.by, rendering.moment(each.at), each.reason)
        for each in pauses
    ]
    rendering.print_table(_COLUMNS, rows, if_empty="Nothing is paused.")
    for each in pauses:
        if each.stopped:
            since = rendering.moment(each.stopped.at)
            rendering.print_note(f"{each.id} came back at {since}. {each.stopped.why}")


def _what_it_stops(pause: "Pause") -> str:
    limits = {name: getattr(pause, name) for name in ("tenant", "provider", "type", "principal")}
    return ", ".join(f"{name} {value}" for name, value in limits.items() if value) or "everything"
