"""Which configuration was in force when, and who may read them."""

import hashlib
from bisect import bisect_left
from collections.abc import Collection, Iterable
from datetime import datetime

from onceward.contract.configs import AppliedConfig
from onceward.contract.display import SHORT_DIGEST
from onceward.contract.problems import Invalid
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import EVERYTHING
from onceward.domain.effect.history import Entry

STREAM = "config"


class Timeline:
    def __init__(self, entries: Iterable[Entry]) -> None:
        """`entries` are the events of `STREAM`, in order."""
        self.applied: list[AppliedConfig] = []
        self._positions: list[int] = []
        for entry in entries:
            if digest := entry.view().data.digest:
                self._add(entry, digest)

    def at_position(self, position: int) -> str | None:
        """The digest that was in force when the event at this position was stored.

        Applying one waits for writes in flight and holds off new ones, so positions tell this
        exactly, even where times are equal or a clock was set back.
        """
        earlier = bisect_left(self._positions, position)
        return self.applied[earlier - 1].digest if earlier else None

    def during(self, since: datetime | None, until: datetime) -> list[AppliedConfig]:
        return [
            each
            for each in self.applied
            if each.at < until and not (since and each.until and each.until < since)
        ]

    def _add(self, entry: Entry, digest: str) -> None:
        replaces = self.applied[-1].digest if self.applied else None
        if self.applied:
            self.applied[-1] = self.applied[-1].model_copy(update={"until": entry.at})
        self._positions.append(entry.position)
        self.applied.append(
            AppliedConfig(
                number=entry.seq,
                digest=digest,
                by=entry.actor,
                at=entry.at,
                until=None,
                replaces=replaces,
            )
        )


def may_read(roles: Collection[Role], scopes: Collection[str]) -> bool:
    """A text has every type and rule, and no part can be left out without breaking its digest."""
    return Role.ADMIN in roles or (Role.AUDITOR in roles and EVERYTHING in scopes)


def digest_for(typed: str, known: Iterable[str], field: str) -> str | None:
    """The one digest that starts with `typed`, or None if none does."""
    if not (prefix := typed.strip().lower()):
        raise Invalid.at(field, "give a digest, or the start of one")
    found = sorted(digest for digest in known if digest.startswith(prefix))
    if len(found) > 1:
        either = " or ".join(digest[: len(prefix) + SHORT_DIGEST] for digest in found)
        raise Invalid.at(field, f"{prefix} could be {either}; give more of the digest")
    return found[0] if found else None


def text_fault(digest: str, text: str | None) -> str | None:
    if text is None:
        return f"the text of the configuration {digest[:SHORT_DIGEST]} is missing"
    if hashlib.sha256(text.encode()).hexdigest() != digest:
        return f"the text of the configuration {digest[:SHORT_DIGEST]} has been altered"
    return None
