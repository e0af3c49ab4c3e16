"""What a person types or pastes to find an effect."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

SHORTEST, LONGEST = 3, 500
_WRAPPING = " \"'`\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def plain(text: str) -> str:
    """One line with single spaces, and without the invisible marks that pasting brings along."""
    shown = _NOT_ASCII.sub(lambda each: each[0] * (unicodedata.category(each[0]) != "Cf"), text)
    return " ".join(shown.split())


def _unwrapped(typed: str) -> str:
    term = plain(typed).strip(_WRAPPING)
    if len(term) < SHORTEST:
        raise ValueError(f"type at least {SHORTEST} characters to search for")
    return term


SearchTerm = Annotated[
    str, StringConstraints(max_length=LONGEST, pattern=r"^[^\x00]*$"), AfterValidator(_unwrapped)
]
