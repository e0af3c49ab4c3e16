"""Finds placeholders, such as `${…}` or `~`, in keys where nothing fills them in."""

import re
from collections.abc import Container, Iterator
from typing import Any
from urllib.parse import urlsplit

from onceward.catalog.faults import Key, Mistake
from onceward.catalog.spec.config import Config
from onceward.catalog.spec.tenant_fields import tenant_fields
from onceward.catalog.spec.tenant_slots import blanked
from onceward.contract.primitives import Json

_UNCHECKED: dict[str, Any] = {"account": True, "webhook": {"account"}}
"""The first is a label, which may be any text. The second is CEL."""
_FILES = frozenset({"file", "key_file", "ca_file"})
_ADDRESSES = frozenset({"base_url", "token_url", "proxy", "issuer"})
_SECRETS_TOO = frozenset({"base_url", "proxy", "username", "client_id"})
_SHELL_PATH = re.compile(r"~/|\$[A-Z_]+(/|$)")
_PLACEHOLDER_IN_HOST = re.compile(r"[${}<>*]")
_NOT_FILLED = "${…} is not filled in here"
_READS_TENANT = re.compile(r"\$\{[^}]*\btenant\b")
_WHERE_TENANTS_ARE_READ = (
    "a provider reads the tenant only as ${tenant.name} or ${tenant.vars.NAME}, and only in its "
    "addresses, headers, account, auth and the locations of its secrets and certificates"
)


def literal_mistakes(config: Config) -> Iterator[Mistake]:
    for name, provider in config.providers.items():
        settings = provider.model_dump(mode="json", exclude=_UNCHECKED)
        filled = {("providers", name, *field.key) for field in tenant_fields(provider)}
        yield from _setting_mistakes(("providers", name), settings, filled)
        if _READS_TENANT.search(blanked(provider.account or "")):
            yield ("providers", name, "account"), _WHERE_TENANTS_ARE_READ
    if config.oidc:
        yield from _setting_mistakes(("oidc",), config.oidc.model_dump(mode="json"))
    for name, spec in config.types.items():
        if "${" in spec.owner:
            yield ("types", name, "owner"), f"{_NOT_FILLED}; write the owner's name"
    for at, rule in enumerate(config.policy):
        if "${" in (rule.group or ""):
            yield ("policy", at, "from"), f"{_NOT_FILLED}; write one rule for each group"
    for at, budget in enumerate(config.budgets):
        if "${" in budget.unit:
            yield ("budgets", at, "unit"), f"{_NOT_FILLED}; write one budget for each unit"


def _setting_mistakes(key: Key, value: Json, filled: Container[Key] = ()) -> Iterator[Mistake]:
    """At the keys in `filled`, a tenant's values are filled in, and nothing else is."""
    if isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _setting_mistakes((*key, name), each, filled)
    elif isinstance(value, str):
        value = blanked(value) if key in filled else value
        if key[0] == "providers" and _READS_TENANT.search(value):
            yield key, _WHERE_TENANTS_ARE_READ
        elif "${" in value:
            yield key, f"{_NOT_FILLED}; {_fix(key)}"
        elif key[-1] in _FILES and _SHELL_PATH.match(value):
            yield key, "no shell expands ~ or $NAME here; write the whole path"
        elif key[-1] in _ADDRESSES and _PLACEHOLDER_IN_HOST.search(urlsplit(value).netloc):
            yield key, "the host holds a placeholder, which nothing fills in; write the host out"


def _fix(key: Key) -> str:
    if key[-1] in _FILES:
        return "write the whole path, with ${tenant.name} in it if each tenant has a file"
    if key[-2] == "headers":
        return (
            "write {env: NAME} to take the whole value from the environment, "
            "or move a header that depends on the effect to the type's request"
        )
    if key[0] == "providers" and key[-1] in _SECRETS_TOO:
        return "write the value out, or take all of it from the environment with {env: NAME}"
    return "write the value out"
