"""The faults of a provider that reads the tenant."""

import re
from collections.abc import Iterator

from onceward.catalog.faults import Key, Mistake
from onceward.catalog.spec.addresses import ONLY_A_SUBDOMAIN
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.tenant_fields import TenantField, tenant_fields
from onceward.catalog.spec.tenant_slots import NAME, SLOT, address_parts

_LABEL = r"[^.:\[\]]+"
_OWN_DOMAIN = re.compile(rf"[^.:\[\]]*(?:\.{_LABEL})+\.[^\W\d_][\w-]*\.?(?::[0-9]+)?")
"""What follows the host's last slot: the rest of its label, and at least two whole labels."""
_PUBLIC_SUFFIX = re.compile(
    r"[^.]*\.(?:ac|co|com|edu|go|gov|ltd|ne|net|or|org)\.[a-z]{2}\.?(?::[0-9]+)?", re.IGNORECASE
)
"""Under such a suffix as `co.uk`, anyone can register the label before it."""


def tenant_mistakes(key: Key, provider: Provider) -> Iterator[Mistake]:
    for field in tenant_fields(provider):
        if fault := _fault_of(field):
            yield (*key, *field.key), fault
    if provider.reads_tenant and provider.takes_clicks:
        fix = "give approvals a Slack provider of their own, which reads no tenant"
        yield (*key, "clicks"), f"a click cannot be traced to a tenant's account; {fix}"


def _fault_of(field: TenantField) -> str | None:
    if field.is_location and set(field.references) != {NAME}:
        return "a secret's location may read only ${tenant.name}, since variables can change"
    if field.key[-1] == "env" and field.is_location and SLOT.match(field.written):
        return "a tenant's name could then name any variable; add a prefix, such as STRIPE_KEY_"
    if field.is_address and not _keeps_its_domain(field.written):
        return ONLY_A_SUBDOMAIN
    return None


def _keeps_its_domain(address: str) -> bool:
    scheme, host, _ = address_parts(address)
    *before, fixed = SLOT.split(host)
    if SLOT.search(scheme):
        return False
    return not before or bool(_OWN_DOMAIN.fullmatch(fixed) and not _PUBLIC_SUFFIX.fullmatch(fixed))
