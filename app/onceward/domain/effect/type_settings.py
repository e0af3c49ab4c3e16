"""The settings of an effect's type that the lifecycle depends on."""

from dataclasses import dataclass
from datetime import timedelta

from onceward.contract.display import MASK
from onceward.contract.primitives import JsonObject, format_duration
from onceward.contract.vocabulary import EvidenceKind, Guarantee


@dataclass(frozen=True, slots=True, kw_only=True)
class TypeSettings:
    expires_in: timedelta
    checkpoint: bool
    has_precondition: bool
    is_pinned: bool
    has_compensation: bool
    reject_on_takeover: bool
    sensitive: frozenset[str]
    facts: frozenset[str] = frozenset()
    """The names of the facts that its precondition reads."""

    key_lifetime: timedelta | None
    lookup_within: timedelta | None
    """None when the type has no lookup."""
    trust_absence: bool
    settle: timedelta
    resend_when_ambiguous: bool
    max_attempts: int
    backoff_initial: timedelta
    backoff_max: timedelta

    evidence: EvidenceKind
    evidence_every: timedelta
    evidence_within: timedelta
    watch: timedelta | None

    @property
    def has_lookup(self) -> bool:
        return self.lookup_within is not None

    @property
    def accepts_duplicates(self) -> bool:
        """A type that has a lookup uses it, and so never resends blindly."""
        return self.resend_when_ambiguous and not self.has_lookup

    @property
    def guarantee(self) -> Guarantee:
        if self.accepts_duplicates:
            return Guarantee.AT_LEAST_ONCE
        if self.key_lifetime:
            return Guarantee.ONCE_BY_KEY
        if self.has_lookup and self.trust_absence:
            return Guarantee.ONCE_BY_LOOKUP
        return Guarantee.AT_MOST_ONCE

    @property
    def guarantee_text(self) -> str:
        if self.accepts_duplicates:
            rest = "at least once: after a lost answer it is sent again, and may happen twice"
        elif self.has_lookup and self.trust_absence:
            rest = "once by lookup: it is sent again only after a lookup shows that it is absent"
        elif self.has_lookup:
            rest = "at most once: a lookup can find it, and if none does an operator decides"
        else:
            rest = "at most once: after a lost answer an operator decides"
        if self.key_lifetime:
            return f"once by key for {_in_words(self.key_lifetime)}, then {rest}"
        return rest

    def masked(self, params: JsonObject) -> JsonObject:
        return {name: MASK if name in self.sensitive else value for name, value in params.items()}


def _in_words(duration: timedelta) -> str:
    written = format_duration(duration)
    amount = written.rstrip("dhms")
    words = {"d": "day", "h": "hour", "m": "minute", "s": "second", "ms": "millisecond"}
    return f"{amount} {words[written.removeprefix(amount)]}{'' if amount == '1' else 's'}"
