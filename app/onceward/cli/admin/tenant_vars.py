"""Works out a tenant's variables from the arguments of `onceward tenants put`."""

import re
from pathlib import Path
from typing import Any

from onceward.cli import local, rendering
from onceward.cli.effects import flags
from onceward.cli.remote import refuse

_ARGUMENT = "VAR"
_LOOKS_TYPED = re.compile(r"\s*(-?(0|[1-9][0-9]*)(\.[0-9]+)?|true|false)\s*")


def changed(
    before: dict[str, Any], file: Path | None, pairs: list[str], unset: list[str]
) -> dict[str, Any]:
    """A pair outranks the file, which outranks what the tenant has."""
    known = before | (_in_file(file) if file else {})
    given = flags.typed_values(pairs, _ARGUMENT)
    for name, text in flags.named_values(pairs, _ARGUMENT).items():
        if name in given:  # Otherwise it was written as JSON, and its name here ends in a colon.
            _check_text(name, text, known.get(name))
    for name in unset:
        if name in given:
            raise refuse("--unset", f"{name} is also given a value; choose one")
        if name not in known:
            raise refuse("--unset", f"give one of its variables: {', '.join(known) or 'none'}")
    return {name: value for name, value in (known | given).items() if name not in unset}


def _check_text(name: str, text: str, present: object) -> None:
    """No schema says what a variable is, and a limit that became text would stop its tenant."""
    if not text.strip():
        raise refuse(name, f"it is empty; use --unset {name}, or {name}:='\"\"' for empty text")
    if not isinstance(present, str | None):
        was = rendering.literal(present)
        raise refuse(name, f"it is {was}, and = would make it text; write {name}:=JSON")
    if present is None and _LOOKS_TYPED.fullmatch(text):
        rendering.print_note(f'{name} is the text "{text}". Otherwise write {name}:={text}.')


def _in_file(file: Path) -> dict[str, Any]:
    from onceward.catalog.faults import ConfigError
    from onceward.catalog.loading.source import Source, text_of

    try:
        variables = Source(text_of(file, "check --file"), str(file)).value
    except ConfigError as error:
        local.fail(str(error))
    if not isinstance(variables, dict):
        raise refuse("--file", "write a mapping of variables, such as {stripe_account: acct_1}")
    return variables
