"""Tenants: the customers for whom agents act, each at an account of their own."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from onceward.contract.primitives import JsonObject, Request, View

_NAME = re.compile(r"[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*")
_LONGEST_NAME = 63
_HOW_TO_NAME = f"up to {_LONGEST_NAME} letters and digits, with a single dot, _ or - between them"
HOW_TO_MATCH = f"write {_HOW_TO_NAME}, and * for any text"


def is_tenant_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and _NAME.fullmatch(text) is not None


def _safe_in_a_path(name: str) -> str:
    if not is_tenant_name(name):
        raise ValueError(f"a tenant's name is used in paths, so write {_HOW_TO_NAME}")
    return name


def _matches_some_name(pattern: str) -> str:
    if not _NAME.fullmatch(pattern.replace("*", "x")):
        raise ValueError(HOW_TO_MATCH)
    return pattern


_Short = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=_LONGEST_NAME)
]
TenantName = Annotated[
    _Short,
    AfterValidator(_safe_in_a_path),
    Field(json_schema_extra={"pattern": f"^{_NAME.pattern}$"}),
]
TenantPattern = Annotated[_Short, AfterValidator(_matches_some_name)]
"""A tenant's name, in which `*` stands for any text."""


class TenantChange(Request):
    vars: JsonObject = {}
    """All of the tenant's variables, in place of those that it has. They are not secrets."""


class Tenant(View):
    name: str
    vars: JsonObject
    disabled: bool = False
    erased: bool = False
    """It stays disabled, and keeps its name, so that no new customer inherits its effects."""
    created_at: datetime
