"""What the commands that go over HTTP share: the client, common flags and errors."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from onceward import Client

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def connect(*, may_use_login: bool = True) -> "Client":
    """A client for ONCEWARD_URL, with ONCEWARD_TOKEN or else what `onceward login` stored."""
    from onceward import Client  # Imported late, so that `--help` starts quickly.
    from onceward.cli import logins
    from onceward.client.connection import service_url

    url = service_url()
    # An empty ONCEWARD_TOKEN is a script's mistake, and must not fall back to a person's rights.
    uses_login = may_use_login and "ONCEWARD_TOKEN" not in os.environ
    # There are few retries, so that a person soon hears that the service is down.
    return Client(url, logins.token_for(url) if uses_login else None, retries=2)


def refuse(flag: str, fix: str) -> Exception:
    """The error for a flag that cannot be used as given."""
    from onceward import Invalid

    return Invalid.at(flag, fix)


def at_terminal() -> bool:
    return sys.stdin.isatty()
