"""The types that come with Onceward, and the settings of their providers.

`bundled/PROVIDER.ACTION.yaml` is a type. It merges over `common/PROVIDER.yaml`, whose response
rules come after its own. `providers/PROVIDER.yaml` has the address and limits. Results are cached,
and must not be changed.
"""

from copy import deepcopy
from functools import cache
from importlib import resources

from onceward.catalog.loading.source import Source
from onceward.contract.primitives import Json, JsonObject

_FOLDER = resources.files("onceward.catalog") / "bundled"
_SAMPLE_PROVIDERS = {
    "slack": {
        "auth": {"bearer": {"env": "SLACK_TOKEN"}},
        "clicks": {"signing_secret": {"env": "SLACK_SIGNING_SECRET"}},
    },
    "smtp": {"kind": "smtp", "base_url": "smtp://mail.example.com:587"},
    "webhook": {
        "base_url": "https://hooks.example.com/onceward",
        "auth": {"standard_webhooks": {"env": "WEBHOOK_SECRET"}},
    },
}


def type_names() -> list[str]:
    names = (file.name for file in _FOLDER.iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def provider_names() -> set[str]:
    return {name.partition(".")[0] for name in type_names()}


@cache
def type_body(name: str) -> JsonObject:
    """A bundled type in full. A variable that is null there is one that the user must give."""
    provider = name.partition(".")[0]
    own, common = {"provider": provider, **_read(name)}, _read(f"common/{provider}")
    if not common:
        return own
    rules = [*own.get("responses", []), *common.get("responses", [])]
    return {**merge_patch(common, own), "responses": rules}


@cache
def provider_defaults(name: str) -> JsonObject:
    """A bundled provider's settings. A mail server has none, since each user has their own."""
    return _read(f"providers/{name}")


def sample_config() -> JsonObject:
    """Every bundled type, with made-up values for what a user would give."""
    types = {name: {"use": name, "vars": _sample_vars(name)} for name in type_names()}
    keyed = {
        name: {"auth": {"bearer": {"env": f"{name.upper()}_TOKEN"}}} for name in provider_names()
    }
    return {"providers": keyed | _SAMPLE_PROVIDERS, "types": types}


def _sample_vars(name: str) -> JsonObject:
    return {"from": "you@example.com"} if "from" in type_body(name).get("vars", {}) else {}


def _read(name: str) -> JsonObject:
    file = _FOLDER / f"{name}.yaml"
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    return Source(text, name).value or {}


def merge_patch(target: Json, patch: Json) -> Json:
    """RFC 7396: mappings merge, null removes, and anything else replaces. The result is a copy."""
    if not isinstance(patch, dict):
        return deepcopy(patch)
    merged = deepcopy(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge_patch(merged.get(name), value)
    return merged
