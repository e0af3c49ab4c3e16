"""Web addresses, wherever the file has them."""

from typing import Annotated
from urllib.parse import urlsplit

from onceward.catalog.spec.secrets import Secret, or_secret
from onceward.catalog.spec.tenant_slots import blanked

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


AddressOrSecret = Annotated[str | Secret, or_secret(base_address)]
