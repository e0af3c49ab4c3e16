"""Turns a real configuration into one that can reach only fakes, and needs no real secret."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from onceward.catalog.catalog import Catalog
from onceward.catalog.spec.config import Config
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.secrets import Secret
from onceward.catalog.spec.tenant_fields import tenant_fields
from onceward.catalog.spec.tenant_slots import SLOT
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import JsonObject
from onceward.executors.registry import EXECUTORS

# These sets list what is kept, so a configuration key that is added later cannot reach a real
# service from a sandbox by default. `notify` is safe to keep: notifications are ordinary effects,
# which go to the fakes too.
_KEPT_SECTIONS = Config.model_fields.keys() - {"providers", "oidc"}
_KEPT_PROVIDER_KEYS = {"kind", "headers", "timeout", "concurrency", "rate", "breaker", "webhook"}


def redirect_to_fakes(catalog: Catalog, fakes: Mapping[str, str], fake_secret: Secret) -> Catalog:
    """`fakes` has the address of the fake for each kind of provider."""
    # A pin is the hash of a real server's tool, which no fake could match.
    types = {name: _unpinned(spec) for name, spec in catalog.config.types.items()}
    unpinned = catalog.config.model_copy(update={"types": types})
    config: Config = _replace_secrets(unpinned, fake_secret)
    providers = {
        name: _only(provider, _KEPT_PROVIDER_KEYS)
        | _account_of(catalog.providers[name])
        | EXECUTORS[provider.kind].redirected(name, provider, fakes)
        for name, provider in config.providers.items()
    }
    safe = Config.model_validate({**_only(config, _KEPT_SECTIONS), "providers": providers})
    return Catalog.from_document(safe.document())


def _account_of(real: Provider) -> JsonObject:
    """Its secrets and its host are replaced, and a fake must need a tenant all the same."""
    if not real.reads_tenant or SLOT.search(real.account or ""):
        return _only(real, {"account"})
    references = sorted({each for field in tenant_fields(real) for each in field.references})
    return {"account": " ".join(f"${{tenant.{each}}}" for each in references)}


def _unpinned(spec: TypeSpec) -> TypeSpec:
    return spec.model_copy(update={"pin": None})


def _only(spec: BaseModel, keys: set[str]) -> JsonObject:
    return spec.model_dump(mode="json", include=keys, exclude_none=True)


def _replace_secrets(value: Any, fake_secret: Secret) -> Any:
    """Copies `value`, with `fake_secret` in place of every secret at any depth."""
    match value:
        case Secret():
            return fake_secret
        case BaseModel():
            return value.model_copy(update=_replace_secrets(dict(value), fake_secret))
        case dict():
            return {name: _replace_secrets(each, fake_secret) for name, each in value.items()}
        case tuple() | list():
            return type(value)(_replace_secrets(each, fake_secret) for each in value)
        case _:
            return value
