"""The configurations that have been in force."""

from datetime import datetime

from onceward.contract.primitives import View


class AppliedConfig(View):
    """One time that a configuration was put in force. One that is put back has another entry."""

    number: int
    """Counts from 1. It is the `seq` of the event in the stream `config`."""
    digest: str
    by: str
    at: datetime
    until: datetime | None
    """When the next one replaced it. Null while it is in force."""
    replaces: str | None
    """The digest that was in force before. Null for the first."""


class ConfigText(View):
    digest: str
    """The SHA-256 of `text`."""
    text: str
    """Canonical JSON, with includes, bundled types and defaults written out. It names secrets,
    and does not hold their values."""
