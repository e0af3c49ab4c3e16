"""What a tenant's variables may be. Every admission and claim reads them, so they stay small."""

import re

from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Invalid
from onceward.contract.strict_json import canonical

MAX_BYTES = 16 * 1024
MAX_DEPTH = 4
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,62}")
_NOT_AFTER_A_DOT = frozenset({"false", "in", "null", "true"})
_KNOWN_SECRET = re.compile(
    r"\b(?:[sr]k_(?:live|test)_|whsec_|xox[abp]-|gh[opsu]_|github_pat_)[\w-]{16}|PRIVATE KEY-----"
)
"""The keys of Stripe, Slack and GitHub, and private keys in PEM."""


def require_usable(variables: JsonObject) -> None:
    if len(canonical(variables)) > MAX_BYTES:
        raise Invalid.at("vars", f"as JSON they can be at most {MAX_BYTES:,} bytes")
    for name, value in variables.items():
        field = f"vars.{name[:63]}"
        if not _NAME.fullmatch(name) or name in _NOT_AFTER_A_DOT:
            fix = (
                "expressions read it as tenant.vars.NAME, so use up to 63 letters, digits and _, "
                "with no digit first, and not true, false, null or in"
            )
            raise Invalid.at(field, fix)
        if _depth(value) > MAX_DEPTH:
            raise Invalid.at(field, f"nest objects and lists at most {MAX_DEPTH} deep")
        if _KNOWN_SECRET.search(canonical(value)):
            fix = (
                "this looks like a secret, and variables are stored and shown; have the provider "
                "read it from a file or a server, by ${tenant.name}"
            )
            raise Invalid.at(field, fix)


def _depth(value: Json) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
