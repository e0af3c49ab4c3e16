"""Enums to which a newer server may add values, and the one way to parse an answer that has them.

An unknown value is refused everywhere except inside `parse_answer`. Python calls `_missing_` only
after a lookup has failed, so known values cost nothing extra.
"""

from contextvars import ContextVar
from enum import StrEnum
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar

if TYPE_CHECKING:
    from onceward.contract.primitives import View

Answer = TypeVar("Answer", bound="View")

_parsing_answer = ContextVar("parsing_answer", default=False)


class OpenEnum(StrEnum):
    """An unknown value is an instance that equals its text, and is none of the members."""

    if not TYPE_CHECKING:
        # Enum's own property runs Python code, and each effect reads it about fifty times.
        value = property(attrgetter("_value_"))

    @property
    def known(self) -> bool:
        return self in type(self)._value2member_map_

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls._unknown(value) if isinstance(value, str) and _parsing_answer.get() else None

    @classmethod
    def _unknown(cls, value: str) -> Self:
        # It is not registered with the class, or a request could then name it too.
        instance = str.__new__(cls, value)
        instance._name_, instance._value_ = value.upper(), value
        return instance

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Job queues pickle the effects that they are given, and Enum unpickles only members.
        return super().__reduce_ex__(protocol) if self.known else (self._unknown, (self.value,))


def parse_answer(shape: type[Answer], text: str | bytes) -> Answer:
    """Parses JSON from a server, and keeps the enum values that this version does not know."""
    token = _parsing_answer.set(True)
    try:
        return shape.model_validate_json(text)
    finally:
        _parsing_answer.reset(token)
