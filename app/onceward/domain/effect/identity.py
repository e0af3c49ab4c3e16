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


def first_ref(namespace: str, principal: str, key: str) -> str:
    """A key always gives the same ref, so a provider deduplicates it even across a restore."""
    return "ow_" + hashed(namespace, principal, key)[:32]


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
    task: str | None,
    type: str,
    params: JsonObject,
    subject: str | None,
    repeat_of: str | None,
    dependency_keys: Mapping[str, str],
) -> str:
    """What twins share. It names dependencies by key, since an id changes across a restore."""
    return hashed(principal, task, type, params, subject, repeat_of, dependency_keys)[:32]


def resource_hash(resource: str) -> str:
    return hashed(resource)[:32]


def rejection_hashes(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({hashed(each)[:16] for each in values}))


def identity_hash(type: str, unique_by: str) -> str:
    return hashed(type, unique_by)[:32]
