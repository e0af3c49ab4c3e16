"""The `effects` commands that take a step on one effect."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from onceward.cli import remote, rendering
from onceward.cli.effects import display
from onceward.cli.effects import flags as flags
from onceward.cli.remote import AsJson, connect, refuse
from onceward.contract.display import MASK

if TYPE_CHECKING:
    from onceward import Client, Effect

app = typer.Typer()
_APPROVERS, _OPERATORS = "For approvers", "For operators"
_NO_NEWS = 3
"""The exit status when `reconcile` learns nothing. An incomplete bulk step has the same one."""


@app.command()
def cancel(
    effect_id: flags.EffectId,
    reason: flags.OptionalReason = None,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Withdraw an effect that has not happened."""
    with connect() as client:
        report(client.cancel(effect_id, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_APPROVERS)
def approve(
    effect_id: flags.EffectId,
    digest: flags.Digest = None,
    reason: flags.OptionalReason = None,
    version: flags.Version = None,
    yes: flags.Yes = False,
    as_json: AsJson = False,
) -> None:
    """Vote for an effect. Without --digest, see all of it first and be asked."""
    with connect() as client:
        if digest is None:
            digest = _show_for_confirmation(client, effect_id, "--digest", yes).digest
            flags.ask("Approve it?", yes)
        report(client.approve(effect_id, digest=digest, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_APPROVERS)
def reject(
    effect_id: flags.EffectId,
    reason: flags.Reason,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Refuse an effect that waits for approval."""
    with connect() as client:
        report(client.reject(effect_id, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_APPROVERS)
def revoke(
    effect_id: flags.EffectId,
    reason: flags.Reason,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Take back an approval."""
    with connect() as client:
        report(client.revoke(effect_id, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_APPROVERS)
def amend(
    effect_id: flags.EffectId,
    pairs: flags.Pairs = None,
    params: flags.Params = None,
    digest: flags.Digest = None,
    reason: flags.OptionalReason = None,
    version: flags.Version = None,
    yes: flags.Yes = False,
    as_json: AsJson = False,
) -> None:
    """Change some parameters (-p) or replace them all (--params). This voids the votes."""
    if not pairs and params is None:
        raise refuse("--param", "name a parameter to change, or give them all with --params")
    amended = flags.parameters(pairs, params)
    with connect() as client:
        effect = (
            client.get(effect_id)
            if digest
            else _show_for_confirmation(client, effect_id, "--digest", yes)
        )
        if params is None:
            for name, value in effect.params.items():
                if value == MASK and name not in amended:
                    raise refuse("--param", f"{name} is masked for you, so give its value too")
            amended = effect.params | amended
        if not digest:
            output = rendering.console(stderr=True)
            rendering.print_fields(output, rendering.members(amended), "New parameters")
            flags.ask("Amend it?", yes)
            digest = effect.digest
        effect = client.amend(effect, amended, digest=digest, reason=reason, version=version)
    report(effect, as_json)


@app.command(rich_help_panel=_APPROVERS)
def confirm(
    effect_id: flags.EffectId,
    outcome: Annotated[Literal["happened", "not_happened"], typer.Option(help="What you saw.")],
    reason: flags.OptionalReason = None,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Say whether it happened, for a type that a person verifies."""
    with connect() as client:
        report(client.confirm(effect_id, outcome, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_OPERATORS)
def reconcile(
    effect_id: flags.EffectId, version: flags.Version = None, as_json: AsJson = False
) -> None:
    """Ask the provider now what became of an effect. Exits with 3 if nothing is learnt."""
    with connect() as client:
        effect = client.reconcile(effect_id, version=version)
    report(effect, as_json)
    if effect.evidence.no_news:
        raise typer.Exit(_NO_NEWS)


@app.command(rich_help_panel=_OPERATORS)
def resolve(
    effect_id: flags.EffectId,
    outcome: Annotated[
        Literal["happened", "not_happened", "unknown"], typer.Option(help="Your verdict.")
    ],
    reason: flags.Reason,
    result: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="What dependants read, such as the provider's id."),
    ] = None,
    version: flags.Version = None,
    yes: flags.Yes = False,
    as_json: AsJson = False,
) -> None:
    """Close an effect with your verdict. Without --version, see it first and be asked."""
    found = None if result is None else flags.json_object(result, "--result")
    with connect() as client:
        if version is None:
            version = _show_for_confirmation(client, effect_id, "--version", yes).version
            flags.ask(f"Close it with the outcome {outcome}?", yes)
        effect = client.resolve(effect_id, outcome, version=version, reason=reason, result=found)
    report(effect, as_json)


@app.command(rich_help_panel=_OPERATORS)
def redeliver(
    effect_id: flags.EffectId,
    reason: flags.Reason,
    accept_duplicate: flags.AcceptDuplicate = False,
    version: flags.Version = None,
    yes: flags.Yes = False,
    as_json: AsJson = False,
) -> None:
    """Admit an effect afresh. Without --version, see it first and be asked."""
    with connect() as client:
        if version is None:
            version = _show_for_confirmation(client, effect_id, "--version", yes).version
            risk = ", even if it then happens twice" if accept_duplicate else ""
            flags.ask(f"Redeliver it{risk}?", yes)
        effect = client.redeliver(
            effect_id, version=version, reason=reason, accept_duplicate=accept_duplicate
        )
    report(effect, as_json)


@app.command(rich_help_panel=_OPERATORS)
def assign(
    effect_id: flags.EffectId,
    owner: Annotated[str, typer.Option(help="The new owner.")],
    reason: flags.OptionalReason = None,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Hand an effect to another owner."""
    with connect() as client:
        report(client.assign(effect_id, owner, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_OPERATORS)
def note(
    effect_id: flags.EffectId,
    reason: flags.Reason,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Add a note to an effect's history."""
    with connect() as client:
        report(client.note(effect_id, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_OPERATORS)
def acknowledge(
    effect_id: flags.EffectId,
    reason: flags.Reason,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Take a failed, expired or rejected effect off the backlog."""
    with connect() as client:
        report(client.acknowledge(effect_id, reason=reason, version=version), as_json)


@app.command(rich_help_panel=_OPERATORS)
def compensate(
    effect_id: flags.EffectId,
    reason: flags.Reason,
    version: flags.Version = None,
    as_json: AsJson = False,
) -> None:
    """Propose the effect that undoes a verified one."""
    with connect() as client:
        report(client.compensate(effect_id, reason=reason, version=version), as_json)


def report(effect: "Effect", as_json: bool) -> None:
    if as_json:
        rendering.print_json(effect)
    else:
        display.print_status(effect)


def _show_for_confirmation(client: "Client", effect_id: str, flag: str, yes: bool) -> "Effect":
    """Shows the effect, so that the step can name exactly what the person saw."""
    if not yes and not remote.at_terminal():
        raise refuse(flag, f"there is no terminal to ask at, so give {flag} or --yes")
    effect = client.get(effect_id)
    # This goes to standard error with the question, so it is seen even if the output is piped.
    display.print_effect(rendering.console(stderr=True), effect)
    return effect
