"""`${tenant.name}` and `${tenant.vars.NAME}` in a provider's text, and how each is filled in.

A slot is a plain reference and not CEL, so any other `${…}` in a provider stays literal text.
"""

import re
from urllib.parse import quote

from onceward.contract.primitives import Json
from onceward.contract.tenants import Tenant

SLOT = re.compile(r"\$\{ *tenant\.(name|vars(?:\.[A-Za-z_][A-Za-z0-9_]*)+) *\}")
"""Its group is the reference, such as `vars.account`."""
NAME = "name"

_ORIGIN = re.compile(r"(.*?://)([^/?#]*)(.*)", re.DOTALL)
_LABEL = re.compile(r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?")
_LONGEST_LABEL = 63
_LONGEST_VALUE = 1000

Values = dict[str, str]
"""The text of each reference."""


class Unrenderable(ValueError):
    """A provider cannot be given a tenant's values. The message says which one, and why."""


class Missing(Unrenderable):
    """A tenant lacks a value, as one may that does not use the provider."""


def blanked(text: str) -> str:
    """The text with a letter in each slot, for a check of its form."""
    return SLOT.sub("x", text)


def value_of(tenant: Tenant, reference: str) -> str:
    value: Json = {NAME: tenant.name, "vars": tenant.vars}
    for step in reference.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if value is None or not (text := str(value).strip()):
        raise Missing(f"tenant.{reference} is missing or empty")
    if type(value) not in (str, int):
        raise Unrenderable(f"tenant.{reference} must be text or a whole number")
    if not (text.isascii() and text.isprintable() and len(text) <= _LONGEST_VALUE):
        raise Unrenderable(
            f"tenant.{reference} must be one line of at most {_LONGEST_VALUE} ASCII characters"
        )
    return text


def filled_text(written: str, values: Values) -> str:
    return SLOT.sub(lambda slot: values[slot[1]], written)


def filled_address(written: str, values: Values) -> str:
    """A value stays within one label of the host, or within one segment of the path."""
    scheme, host, rest = address_parts(written)
    host = SLOT.sub(lambda slot: _label(slot[1], values[slot[1]]), host)
    if any(len(label) > _LONGEST_LABEL for label in re.split("[.:]", host)):
        raise Unrenderable(f"a label of the host would have over {_LONGEST_LABEL} characters")
    return scheme + host + SLOT.sub(lambda slot: _segment(slot[1], values[slot[1]]), rest)


def address_parts(written: str) -> tuple[str, str, str]:
    """The scheme with its `://`, the host with its port, and all that follows."""
    parts = _ORIGIN.fullmatch(written)
    return (parts[1], parts[2], parts[3]) if parts else (written, "", "")


def _label(reference: str, value: str) -> str:
    if not _LABEL.fullmatch(label := value.lower()):
        raise Unrenderable(
            f"tenant.{reference} would change the host: it must be one DNS label, "
            "of letters and digits with any hyphens between them"
        )
    return label


def _segment(reference: str, value: str) -> str:
    if not value.strip("."):
        raise Unrenderable(f"tenant.{reference} is only dots, which would change the path")
    return quote(value, safe="")
