"""The hashes that say when two things are the same."""

import hashlib
import re
from collections.abc import Iterable, Mapping

from onceward.contract.primitives import Json, JsonObject
from onceward.contract.strict_json import canonical
from onceward.domain.effect.model import Effect

_FIRST_REF = re.compile("ow_[0-9a-f]{32}")
_ROUND = "-r"


def hashed(*parts: Json) -> str:
    return hashlib.sha256(canonical(parts).encode()).hexdigest()


def first_ref(namespace: str, principal: str, tenant: str | None, key: str) -> str:
    """A key always gives the same ref, so a provider deduplicates it even across a restore."""
    return "ow_" + _hashed_within(tenant, namespace, principal, key)[:32]


def next_ref(ref: str) -> str:
    first, _, number = ref.partition(_ROUND)
    return f"{first}{_ROUND}{int(number or 1) + 1}"


def first_ref_of(ref: str) -> str:
    return ref.partition(_ROUND)[0]


def refs_between(ref: str) -> list[str]:
    """The refs that an effect had after its first, and before this one."""
    first, _, number = ref.partition(_ROUND)
    return [f"{first}{_ROUND}{each}" for each in range(2, int(number or 1))]


def first_refs_in(text: str) -> set[str]:
    return set(_FIRST_REF.findall(text))


def fingerprint(
    effect_id: str, type: str, params: JsonObject, subject: str | None, after: Mapping[str, str]
) -> str:
    """What a replay must match. It outlives erasure, so that a key deduplicates for good."""
    return hashed(effect_id, type, params, subject, after)[:32]


def digest(effect: Effect) -> str:
    """What an approver agrees to."""
    content = (effect.params, effect.subject, effect.after, effect.repeat_of)
    return hashed(effect.id, effect.ref, effect.type_version, *content)


def twin_hash(
    principal: str,
    tenant: str | None,
    task: str | None,
    type: str,
    params: JsonObject,
    subject: str | None,
    repeat_of: str | None,
    dependency_keys: Mapping[str, str],
) -> str:
    """What twins share. It names dependencies by key, since an id changes across a restore."""
    content = (type, params, subject, repeat_of, dependency_keys)
    return _hashed_within(tenant, principal, task, *content)[:32]


def resource_hash(tenant: str | None, resource: str) -> str:
    """Each tenant's resource is its own. Their hashes start alike, for `resource_hashes`."""
    return hashed(resource)[:32] + (f"x{hashed(tenant)[:32]}" if tenant else "")


def resource_hashes(resource: str) -> tuple[str, str]:
    """The bounds between which the resource's hash lies, whatever the tenant."""
    start = resource_hash(None, resource)
    return start, f"{start}y"


def rejection_hashes(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({hashed(each)[:16] for each in values}))


def identity_hash(tenant: str | None, type: str, unique_by: str) -> str:
    return _hashed_within(tenant, type, unique_by)[:32]


def _hashed_within(tenant: str | None, *parts: Json) -> str:
    """With no tenant the hash is that of the parts alone, which stored effects rely on."""
    return hashed(*parts, tenant) if tenant else hashed(*parts)
