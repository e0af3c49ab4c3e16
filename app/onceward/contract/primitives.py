"""Field types and base classes that every public model shares."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

Json = Any
JsonObject = dict[str, Any]

MAX_BODY_BYTES = 1024 * 1024
MAX_NESTING = 32
MAX_BATCH = 500
MAX_PAGE = 500
MAX_WAIT_SECONDS = 60

_UNITS = {
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
}
_DURATION_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?)\s*(ms|s|m|h|d)")
_DURATION = re.compile(rf"^\s*(?:{_DURATION_PART.pattern}\s*){{1,5}}$")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# In a query string, the plus of an offset arrives as a space.
_UNESCAPED_PLUS = re.compile(r"(?<=:\d\d) (?=\d\d:\d\d$)")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_MOST_UNKNOWN = 20
_LONGEST = timedelta(days=36500)
_WITHOUT_NUL = r"^[^\x00]*$"


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not isinstance(value, str) or not _DURATION.match(value):
        raise ValueError("write a duration as a number and ms, s, m, h or d, such as 90s or 1h30m")
    parts = [(float(amount), _UNITS[unit]) for amount, unit in _DURATION_PART.findall(value)]
    if sum(amount / (_LONGEST / unit) for amount, unit in parts) > 1:
        raise ValueError(f"a duration can be at most {_LONGEST.days}d")
    return sum((amount * unit for amount, unit in parts), timedelta())


def format_duration(duration: timedelta) -> str:
    for name, unit in _UNITS.items():
        if duration and not duration % unit and (name, duration) != ("d", unit):
            return f"{duration // unit}{name}"
    return f"{duration / _UNITS['ms']:.3f}".rstrip("0").rstrip(".") + "ms"


def format_time(moment: datetime) -> str:
    """A time as messages show it: RFC 3339 in UTC, to the second."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _written_as_a_date(value: object) -> object:
    # Pydantic would take a bare number as seconds or milliseconds, guessing by its size.
    if isinstance(value, datetime):
        return value
    if isinstance(value, str) and value[4:5] == "-":
        return _UNESCAPED_PLUS.sub("+", value)
    raise ValueError("write a time in RFC 3339, such as 2030-01-31T09:00:00Z")


def _start_of_day(value: object) -> object:
    return f"{value}T00:00:00Z" if isinstance(value, str) and _DAY.fullmatch(value) else value


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 9000:
        raise ValueError("the year must be between 1970 and 9000")
    return moment.astimezone(UTC)


def _fits_a_header(text: str) -> str:
    if _CONTROL_CHARACTER.search(text):
        raise ValueError("remove the line breaks and other control characters")
    return text


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": _DURATION.pattern, "examples": ["24h"]}),
]
Time = Annotated[AwareDatetime, BeforeValidator(_written_as_a_date), AfterValidator(_in_utc)]
DayOrTime = Annotated[Time, BeforeValidator(_start_of_day)]
"""A day stands for its start in UTC."""
Name = Annotated[str, StringConstraints(min_length=1, max_length=255, pattern=_WITHOUT_NUL)]
Reason = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=_WITHOUT_NUL),
]
HeaderText = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=255),
    AfterValidator(_fits_a_header),
    Field(json_schema_extra={"pattern": r"^[^\x00-\x1f\x7f]*$"}),
]
"""Text that is the same in a header as in a body."""
Task = Annotated[HeaderText, AfterValidator(lambda text: unicodedata.normalize("NFC", text))]
"""The host's name for one piece of work. The two ways to write an accent are one task."""
Counter = Annotated[int, Field(ge=0, le=2**31 - 1)]


class Request(BaseModel):
    """What a client sends. An unknown field is a mistake, and is refused."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_excess(cls, given: object) -> object:
        """Pydantic makes an error for every unknown field, so it is shown only the first few."""
        if not isinstance(given, dict) or len(given) <= _MOST_UNKNOWN:
            return given
        known = {field.alias or name for name, field in cls.model_fields.items()}
        unknown = islice((name for name in given if name not in known), _MOST_UNKNOWN)
        return {name: given[name] for name in (*(known & given.keys()), *unknown)}


class View(BaseModel):
    """What the service answers. Unknown fields are ignored, so old clients read newer servers."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )
