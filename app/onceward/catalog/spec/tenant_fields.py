"""Which of a provider's fields may read the tenant, and the provider that one tenant gets."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

from onceward.catalog.faults import Key, dotted
from onceward.catalog.spec import tenant_slots
from onceward.catalog.spec.base import Spec
from onceward.catalog.spec.secrets import Secret
from onceward.catalog.spec.tenant_slots import NAME, SLOT, Missing, Values
from onceward.contract.strict_json import canonical
from onceward.contract.tenants import Tenant

_S = TypeVar("_S", bound=Spec)
_KEPT_RENDERINGS = 2048


@dataclass(frozen=True, slots=True)
class TenantField:
    """A text of the provider that has a slot, where one is allowed."""

    key: Key
    written: str
    is_address: bool = False
    is_location: bool = False
    """Whether it says where a secret is. A variable there could name another tenant's."""

    @property
    def references(self) -> list[str]:
        return SLOT.findall(self.written)

    def filled(self, values: Values) -> str:
        fill = tenant_slots.filled_address if self.is_address else tenant_slots.filled_text
        return fill(self.written, values)


def tenant_fields(value: object, key: Key = (), in_secret: bool = False) -> Iterator[TenantField]:
    if isinstance(value, str):
        if SLOT.search(value) and (field := _field_at(key, value, in_secret)):
            yield field
    elif isinstance(value, Spec | dict | tuple):
        members: Any = enumerate(value) if isinstance(value, tuple) else dict(value).items()
        for name, each in members:
            yield from tenant_fields(each, (*key, name), in_secret or isinstance(value, Secret))


def _field_at(key: Key, written: str, in_secret: bool) -> TenantField | None:
    match key:
        case ("clicks", *_):
            return None
        case (*_, last) if in_secret:
            return TenantField(key, written, is_address=last == "url", is_location=True)
        case ("ca_file",) | ("client_certificate", _):
            return TenantField(key, written, is_location=True)
        case ("base_url" | "proxy",) | ("auth", *_, "token_url"):
            return TenantField(key, written, is_address=True)
        case ("account",) | ("headers", _) | ("auth", *_, "scopes", _):
            return TenantField(key, written)
        case ("auth", *_, "username" | "client_id" | "audience"):
            return TenantField(key, written)
    return None


class TenantTemplate(Generic[_S]):
    """Renders one provider. Tenants with the same values get the same object."""

    def __init__(self, written: _S, finish: Callable[[_S, str], _S]) -> None:
        """`finish` is given each rendering, and a hash of the fields that were filled in."""
        self.fields = tuple(tenant_fields(written))
        self.written, self._finish = written, finish
        self._references = sorted({each for field in self.fields for each in field.references})
        self._rendered = lru_cache(_KEPT_RENDERINGS)(self._render)

    def render(self, tenant: Tenant) -> _S:
        return self._rendered(*[tenant_slots.value_of(tenant, each) for each in self._references])

    def check_vars(self, tenant: Tenant) -> None:
        """Tries the tenant's variables in each field, with "x" for its name and any it lacks."""
        values = dict.fromkeys(self._references, "x")
        for reference in (each for each in self._references if each != NAME):
            with suppress(Missing):
                values[reference] = tenant_slots.value_of(tenant, reference)
        for field in self.fields:
            field.filled(values)

    def _render(self, *texts: str) -> _S:
        values = dict(zip(self._references, texts, strict=True))
        filled = {field.key: field.filled(values) for field in self.fields}
        rendered = self.written
        for key, text in filled.items():
            rendered = _with(rendered, key, text)
        # A header's name is the same in any letter case.
        named = {dotted(key).lower(): text for key, text in filled.items()}
        return self._finish(rendered, hashlib.sha256(canonical(named).encode()).hexdigest()[:32])


def _with(whole: Any, key: Key, text: str) -> Any:
    """A copy that has `text` at the key. Nothing is validated again, so a value stays data."""
    if not key:
        return text
    first, rest = key[0], key[1:]
    if isinstance(whole, Spec):
        return whole.model_copy(update={str(first): _with(getattr(whole, str(first)), rest, text)})
    if isinstance(whole, dict):
        return whole | {first: _with(whole[first], rest, text)}
    return tuple(_with(each, rest, text) if at == first else each for at, each in enumerate(whole))
