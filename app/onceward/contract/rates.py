"""A rate, such as `20/s`, and the limits that a principal may have on what it proposes."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Self

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

_PERIODS = {"s": timedelta(seconds=1), "m": timedelta(minutes=1), "h": timedelta(hours=1)}
_RATE = re.compile(r"^\s*([1-9][0-9]{0,8})\s*/\s*([smh])\s*$")
_MOST_OPEN = 10**9
NO_LIMIT = "none"


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    period: timedelta

    @classmethod
    def parse(cls, written: object) -> Self:
        match = _RATE.match(str(written))
        if not match:
            raise ValueError("write a rate as a count for each s, m or h, such as 20/s or 500/h")
        return cls(int(match[1]), _PERIODS[match[2]])

    @property
    def spacing(self) -> timedelta:
        return max(self.period / self.count, timedelta.resolution)

    def __str__(self) -> str:
        unit = next(unit for unit, period in _PERIODS.items() if period == self.period)
        return f"{self.count}/{unit}"


def _rate_limit(written: object) -> str:
    return NO_LIMIT if written == NO_LIMIT else str(Rate.parse(written))


def _open_limit(written: object) -> int | str:
    if type(written) is int and 1 <= written <= _MOST_OPEN:
        return written
    if written == NO_LIMIT:
        return NO_LIMIT
    raise ValueError(f"give a whole number from 1 to {_MOST_OPEN}, or {NO_LIMIT}")


_RATE_SCHEMA = {"type": "string", "pattern": _RATE.pattern, "examples": ["20/s"]}
_OPEN_SCHEMA = {"type": "integer", "minimum": 1, "maximum": _MOST_OPEN}
_NO_LIMIT_SCHEMA = {"type": "string", "const": NO_LIMIT}

WrittenRate = Annotated[
    Rate,
    PlainValidator(Rate.parse),
    PlainSerializer(str, return_type=str),
    WithJsonSchema(_RATE_SCHEMA),
]
RateLimit = Annotated[
    str, PlainValidator(_rate_limit), WithJsonSchema({"anyOf": [_RATE_SCHEMA, _NO_LIMIT_SCHEMA]})
]
OpenLimit = Annotated[
    int | str,
    PlainValidator(_open_limit),
    WithJsonSchema({"anyOf": [_OPEN_SCHEMA, _NO_LIMIT_SCHEMA]}),
]
