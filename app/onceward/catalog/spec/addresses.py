"""Web addresses and header names, wherever the file has them."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from onceward.catalog.spec.secrets import Secret, or_secret
from onceward.catalog.spec.tenant_slots import blanked

_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
FRAMING_HEADERS = frozenset({"connection", "content-length", "host", "transfer-encoding"})
"""These are set for each call, so neither a provider nor a request may give them."""
ONLY_A_SUBDOMAIN = (
    "write out the scheme, the domain and the port: a tenant may fill in only a subdomain "
    "or a part of the path, as in https://${tenant.vars.site}.example.com"
)


def http_address(written: object) -> str:
    address = written.strip() if isinstance(written, str) else ""
    try:
        parts = urlsplit(blanked(address))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in blanked(address) or not address.isprintable():
        if blanked(address) != address:
            raise ValueError(ONLY_A_SUBDOMAIN)
        if address.startswith("smtp"):
            raise ValueError("write an http or https address, or for mail add kind: smtp")
        raise ValueError("write an http or https address, such as https://api.example.com")
    if "@" in parts.netloc:
        raise ValueError(
            "leave credentials out of the address: use auth.basic, "
            "or for a proxy make the whole address a secret with {env: NAME} or {file: PATH}"
        )
    return address


def base_address(written: object) -> str:
    address = http_address(written)
    if "?" in address or "#" in address:
        raise ValueError("leave the query and fragment out of the address")
    return address.rstrip("/")


def _header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("write a header's name with letters, digits and hyphens")
    if name.lower() in FRAMING_HEADERS:
        raise ValueError(f"leave out {name}: it is set for each call")
    return name


HeaderName = Annotated[str, AfterValidator(_header_name)]
AddressOrSecret = Annotated[str | Secret, or_secret(base_address)]
