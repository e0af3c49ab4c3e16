"""`onceward tenants export` and `erase`, which work on the database."""

from typing import Annotated

import typer

from onceward.cli.admin import audit
from onceward.cli.admin.audit import Output, Preview
from onceward.cli.effects.flags import Yes
from onceward.cli.local import actor, fail, opened, say

Name = Annotated[str, typer.Argument(help="The tenant.")]


def export(name: Name, output: Output = None) -> None:
    """Write the tenant's record, effects and events as signed JSON Lines."""
    from onceward.audit.tenant_export import tenant_export_lines

    with opened(must_exist=True) as service:
        key = audit.signing_key(service)
        lines = tenant_export_lines(service.ledger, service.database, key, name.strip())
        audit.write_export(lines, output)


def erase(
    name: Name,
    reason: Annotated[
        str, typer.Option(help="It stays in the history.")
    ] = "The tenant was erased on request.",
    preview: Preview = False,
    yes: Yes = False,
) -> None:
    """Erase a disabled tenant's payloads, variables and runs, for good. Exits 1 if any is left."""
    from onceward.contract.requests import Reasoned
    from onceward.contract.validation import validated
    from onceward.ledger.admin.tenant_erasure import erase_tenant

    name, reason = name.strip(), validated(Reasoned, {"reason": reason}).reason
    with opened(must_exist=True) as service:
        asked = service.ledger, service.database, actor(), name, reason
        if preview or not yes:
            audit.show_erasure(erase_tenant(*asked, preview=True))
            say(f"Once no effect is left, the variables, runs and group steps of {name} go too.")
            if preview:
                return
            audit.confirm_erasure()
        audit.show_erasure(done := erase_tenant(*asked))
    if done.left:
        fail(f"{name} keeps its variables and runs until those are finished. Then erase it again.")
    say(f"Erased the tenant {name}. Keys, amounts, times and actors stay, and so does its name.")
