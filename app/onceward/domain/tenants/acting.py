"""Which tenant a request is for, and whether its principal may act for that one."""

from onceward.contract.problems import Invalid, OutOfScope
from onceward.contract.tasks import HEADERS
from onceward.contract.tenants import Tenant
from onceward.domain.authority.principals import Principal


def tenant_for(agent: Principal, named: str | None) -> str | None:
    """The refusal is the same whether or not the tenant exists, so it reveals no customer."""
    tenant = agent.tenant_meant(named)
    if agent.acts_for(tenant):
        return tenant
    if tenant is None:
        fix = f"{agent.name} acts for tenants, so name one here or in {HEADERS['tenant']}"
        raise Invalid.at("tenant", fix)
    raise OutOfScope(not_acting_for(agent, tenant))


def not_acting_for(principal: Principal, tenant: str | None) -> str:
    if tenant is None:
        return f"{principal.name} acts only for tenants, and this effect has none."
    return f"{principal.name} may not act for the tenant {tenant}."


def unknown(name: str) -> Invalid:
    return Invalid.at("tenant", f"there is no tenant {name}; an admin must add it first")


def why_disabled(tenant: Tenant | None) -> str | None:
    return f"The tenant {tenant.name} is disabled." if tenant and tenant.disabled else None
