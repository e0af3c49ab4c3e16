"""Format numbers, which keep an older process from overwriting data that it cannot understand.

The database has a format number, which every transaction reads, and so has each document. A
migration that lets a document hold anything new raises the database's number, and `FORMAT` with it.
"""

import re
from typing import TypeVar

from pydantic import TypeAdapter

from onceward.contract.problems import Unavailable

Value = TypeVar("Value")

FORMAT = 3
_FIRST_MEMBER = re.compile(r'\{"format":([0-9]+),')
"""Documents of format 1 have no `format` member."""


def require_known(format: int) -> None:
    if format > FORMAT:
        raise Unavailable(
            f"A newer Onceward has written format {format} to the database, and this process "
            f"knows only format {FORMAT}. Replace it with the newer version."
        )


def encode(kind: TypeAdapter[Value], value: Value, *, with_defaults: bool = True) -> str:
    """A default that is left out is part of the format, and cannot change without a migration."""
    members = kind.dump_json(value, exclude_defaults=not with_defaults).decode()
    return f'{{"format":{FORMAT},{members[1:]}'


def decode(kind: TypeAdapter[Value], document: str) -> Value:
    if numbered := _FIRST_MEMBER.match(document):
        require_known(int(numbered[1]))
    return kind.validate_json(document)
