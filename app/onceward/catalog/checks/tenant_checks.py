"""The faults by which a call or an event could be taken for that of another account."""

import re
from collections.abc import Iterator

from onceward.catalog.expressions.expression import Expression, Malformed
from onceward.catalog.faults import Key, Mistake
from onceward.catalog.spec.addresses import ONLY_A_SUBDOMAIN
from onceward.catalog.spec.providers import Provider, Webhook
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
    if provider.webhook:
        yield from _event_mistakes(key, provider, provider.webhook)


def _event_mistakes(key: Key, provider: Provider, webhook: Webhook) -> Iterator[Mistake]:
    is_shared = provider.reads_tenant and not webhook.is_for_each_tenant
    if webhook.account is None:
        if is_shared:
            fix = "add account, such as event.account, or put ${tenant.name} in the secret's place"
            yield (*key, "webhook"), f"the tenants' events could not be told apart; {fix}"
        return
    key = (*key, "webhook", "account")
    try:
        if {path[0] for path in Expression("", webhook.account).paths} != {"event"}:
            yield key, "it must read the event, and nothing else, as event.account does"
    except Malformed as fault:
        yield key, str(fault)
    if not (SLOT.search(provider.account or "") if is_shared else provider.account):
        example = '"${tenant.vars.account}"' if provider.reads_tenant else "acct_1"
        fix = f"give the provider the account that events name, as in account: {example}"
        yield key, f"there is nothing to compare it with; {fix}"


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
