"""What one caller may use of an MCP provider."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from onceward.catalog.effect_type import EffectType
from onceward.contract.problems import NotFound, OutOfScope
from onceward.contract.tenants import Tenant
from onceward.contract.vocabulary import Role
from onceward.domain.authority import gateway_tools
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.tenants import acting
from onceward.executors.mcp.spec import McpProvider, tool_by_type
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads


@dataclass(frozen=True, slots=True)
class Offer:
    name: str
    provider: McpProvider
    """As it is written. What is called is the one that `account_of` gives."""
    reads: frozenset[str]
    writes: Mapping[str, EffectType]
    """The type that stands for each tool."""


@reads
def offer_of(uow: UnitOfWork, credential: Credential, name: str) -> Offer:
    agent, catalog = uow.caller(credential, Role.AGENT), uow.catalog
    provider = _provider_named(uow, name)
    writes = gateway_tools.writes_of(agent, name, tool_by_type(name, catalog.config.types))
    return Offer(
        name,
        provider,
        reads=gateway_tools.reads_of(agent, name, provider.reads),
        writes={tool: catalog.types[type_name] for tool, type_name in writes.items()},
    )


@reads
def account_of(uow: UnitOfWork, credential: Credential, name: str) -> McpProvider:
    """The provider at the account of the caller's tenant, which each message may name anew."""
    tenant = _tenant_of(uow, uow.caller(credential, Role.AGENT))
    _provider_named(uow, name)
    return cast(McpProvider, uow.catalog.provider_for(name, tenant))


@reads
def account_to_list(uow: UnitOfWork, credential: Credential, name: str) -> McpProvider:
    """A host may list once and name a tenant with each call, if all tenants share the server."""
    agent, provider = uow.caller(credential, Role.AGENT), _provider_named(uow, name)
    needs_tenant = provider.reads_tenant or agent.only_tenant
    return account_of.work(uow, credential, name) if needs_tenant else provider


def _provider_named(uow: UnitOfWork, name: str) -> McpProvider:
    provider = uow.catalog.providers.get(name)
    if not isinstance(provider, McpProvider):
        raise NotFound("The configuration has no provider of kind mcp with this name.")
    return provider


def _tenant_of(uow: UnitOfWork, agent: Principal) -> Tenant | None:
    if (name := acting.tenant_for(agent, None)) is None:
        return None
    if not (tenant := uow.tenants.get(name)):
        raise acting.unknown(name)
    if why := acting.why_disabled(tenant):
        raise OutOfScope(why)
    return tenant
