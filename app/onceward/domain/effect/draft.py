"""Every change to an effect is made on a draft: rules edit it, and the ledger stores it."""

from datetime import datetime
from typing import Any, NamedTuple

from onceward.contract.values import Cause, EventData
from onceward.contract.vocabulary import CauseCode, EventKind, Outcome, State
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.effect.states import REQUIRED_OUTCOME, TRANSITIONS, IllegalMove
from onceward.domain.effect.type_settings import TypeSettings


class Change(NamedTuple):
    """An event not yet stored: the effect as it left it, and which fields it set."""

    kind: EventKind
    actor: str
    data: EventData
    effect: Effect
    fields: frozenset[str]
    config: str | None
    voided: tuple[str, ...]
    """Whose votes it took away, where its kind does not tell."""


class Draft:
    """A working copy of an effect. An edit counts only once an event has recorded it."""

    def __init__(
        self, effect: Effect, settings: TypeSettings, now: datetime, config: str | None = None
    ) -> None:
        self.config = config
        """The digest of the configuration in force."""
        self.original = effect
        self.effect = effect.copy()
        self.settings = settings
        self.now = max(now, effect.updated_at)
        self.changes: list[Change] = []
        # Timing is not history: a poll that finds nothing new moves these and writes no event.
        self.checked_at: datetime | None = None
        self.postponed_until: datetime | None = None

    @property
    def recorded(self) -> Effect:
        return self.changes[-1].effect if self.changes else self.original

    def discard_edits(self) -> None:
        self.effect = self.recorded.copy()

    def move(self, state: State, code: CauseCode, message: str, **names: str | None) -> None:
        """Sets the state, any outcome that it implies, and the cause, with its rule or budget."""
        effect = self.effect
        if state is not effect.state and state not in TRANSITIONS[effect.state]:
            raise IllegalMove(f"{effect.id} cannot go from {effect.state} to {state}")
        if state.closed and state is not effect.state:
            effect.closed_at = self.now
        if state is not effect.state:
            effect.acknowledged = None
        effect.state = state
        effect.outcome = REQUIRED_OUTCOME.get(state, effect.outcome)
        effect.cause = Cause(code=code, message=message, **names)

    def record(self, kind: EventKind, by: str = SERVICE, **data: Any) -> None:
        """Turns the edits so far into one event. `data` takes the fields of `EventData`."""
        effect = self.effect
        if effect.outcome is Outcome.NOT_HAPPENED and effect.in_doubt:
            raise IllegalMove(f"{effect.id} is in doubt, so it cannot count as not happened")
        self._keep_charge()
        effect.version += 1
        effect.updated_at = self.now
        fields = effect.fields_replaced_since(self.recorded)
        if "cause" in fields:
            data["cause"] = effect.cause
        if "outcome" in fields:
            data["outcome"] = effect.outcome
        voided: tuple[str, ...] = ()
        if effect.provenance.voters and not effect.erased:
            voided = effect.provenance.voided_by([vote.by for vote in effect.votes])
        effect.provenance = effect.provenance.after(kind, by, self.config, voided)
        self.changes.append(
            Change(kind, by, EventData(**data), effect.copy(), fields, self.config, voided)
        )

    def _keep_charge(self) -> None:
        """Only closing as not happened gives a charge back, and any doubt takes it again."""
        effect = self.effect
        if effect.state.closed:
            effect.held = False
        if effect.closed_as_not_happened:
            if effect.spent_at:
                effect.charges_on_revival = len(effect.spent_at)
            effect.spent_at = ()
        elif effect.outcome is not Outcome.NOT_HAPPENED and not effect.spent_at:
            effect.held, effect.spent_at = False, (self.now,) * effect.charges_on_revival
