"""Under which rules an effect was decided, and with whose approval.

It follows from the parts of events that no erasure removes, so an erased effect keeps it.
The first release's events tell of lost votes only in their payloads, so an erasure restates it.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from onceward.contract.vocabulary import EventKind

DECISIONS = frozenset(
    {
        *(EventKind.ADMITTED, EventKind.PROPOSAL_REFUSED, EventKind.AMENDED, EventKind.REDELIVERED),
        *(EventKind.APPROVED, EventKind.REJECTED, EventKind.REVOKED, EventKind.REASSESSED),
        *(EventKind.INSPECTED, EventKind.DEFERRED, EventKind.RELEASED),
        *(EventKind.DISPATCHED, EventKind.STOPPED),
    }
)
"""The events that name the configuration in force."""


@dataclass(frozen=True, slots=True)
class Provenance:
    configs: tuple[str, ...] = ()
    """The digests in force at its decisions, in order. The first is that of its admission."""
    inferred: bool = False
    """An event named none, so its place among the applied configurations had to tell."""
    voters: tuple[str, ...] = ()
    """Who has approved it with a vote that still stands."""
    senders: tuple[str, ...] = ()
    """Whose approval stood when an attempt began."""
    automatic: bool = False
    """An attempt began while nobody's approval stood."""

    @property
    def approvers(self) -> tuple[str, ...]:
        return _joined(self.senders, self.voters)

    def voided_by(self, standing: Collection[str]) -> tuple[str, ...]:
        """Whose votes an event takes away, if it leaves the votes of `standing`."""
        return tuple(name for name in self.voters if name not in standing)

    def after(
        self, kind: EventKind, actor: str, config: str | None, voided: Collection[str]
    ) -> "Provenance":
        now = self._without(voided) if voided else self
        if config and kind in DECISIONS and self.configs[-1:] != (config,):
            now = replace(now, configs=(*self.configs, config))
        match kind:
            case EventKind.APPROVED:
                return replace(now, voters=_joined(now.voters, (actor,)))
            case EventKind.REVOKED:
                return now._without([actor])
            case EventKind.AMENDED | EventKind.REDELIVERED:
                return replace(now, voters=())
            case EventKind.DISPATCHED:
                automatic = now.automatic or not now.voters
                return replace(now, senders=now.approvers, automatic=automatic)
        return now

    def _without(self, names: Collection[str]) -> "Provenance":
        return replace(self, voters=tuple(name for name in self.voters if name not in names))


def _joined(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(first + second))
