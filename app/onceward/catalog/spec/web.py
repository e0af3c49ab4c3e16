"""What may name a header, and which addresses can be trusted with a credential."""

import re
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
FRAMING_HEADERS = frozenset({"connection", "content-length", "host", "transfer-encoding"})
"""These are set for each call, so neither a provider nor a request may give them."""


def is_protected(address: str) -> bool:
    """Whether what comes from it can be trusted to be its own: over TLS, or from this machine."""
    try:
        parts = urlsplit(address)
        if not parts.hostname or parts.port == 0 or "@" in parts.netloc:
            return False
        if " " in address or not address.isprintable():
            return False
        if parts.scheme == "http":
            return parts.hostname == "localhost" or ip_address(parts.hostname).is_loopback
    except ValueError:
        return False
    return parts.scheme == "https"


def _header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("write a header's name with letters, digits and hyphens")
    if name.lower() in FRAMING_HEADERS:
        raise ValueError(f"leave out {name}: it is set for each call")
    return name


HeaderName = Annotated[str, AfterValidator(_header_name)]
