"""Lifting a pause gradually: a few sends as a trial, then the rest at a rate, until an error."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from onceward.contract.operating.pacing import Pace
from onceward.contract.views import Pause
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.calls import Inspection, Observation
from onceward.domain.delivery.health_signs import RUN_OF_REFUSALS, error_in
from onceward.domain.delivery.limiter import first_free_slot, is_failure
from onceward.domain.effect.model import Effect

HORIZON = timedelta(minutes=15)
"""A send that is due within this long is part of the queue, since it may only be backing off."""


@dataclass(slots=True)
class Turn:
    """An effect that has been let out, and has not been answered."""

    attempts_before: int
    until: datetime
    is_probe: bool
    """Whether it tests a provider whose breaker is open."""


@dataclass(slots=True)
class Pacer:
    """The state of one pacing, which every node shares."""

    pause: Pause
    pace: Pace
    by: str
    at: datetime
    sent: int = 0
    accepted: int = 0
    setbacks: int = 0
    """How many refusals and failed reads have come since the last acceptance."""
    next_slot_at: datetime | None = None
    turns: dict[str, Turn] = field(default_factory=dict)
    """By the effect's id."""
    error: str | None = None
    """Why it must stop."""

    @property
    def id(self) -> str:
        return self.pause.id

    @property
    def on_trial(self) -> bool:
        return self.accepted < self.pace.first

    def allowance(self, now: datetime) -> int:
        if self.error:
            return 0
        if self.on_trial:
            return max(0, self.pace.first - self.accepted - len(self.turns))
        return max(0, (now - first_free_slot(self.next_slot_at, now)) // self._spacing + 1)

    def opens_at(self, now: datetime) -> datetime | None:
        """None while it waits for answers."""
        if self.allowance(now):
            return now
        return None if self.on_trial or self.error else self.next_slot_at

    def let_out(self, effect_id: str, turn: Turn, now: datetime) -> None:
        if not self.on_trial:
            self.next_slot_at = first_free_slot(self.next_slot_at, now) + self._spacing
        self.sent += effect_id not in self.turns
        self.turns[effect_id] = turn

    def learn(self, effect: Effect, answer: Observation | Inspection, until: datetime) -> None:
        """`until` is how long the attempt that follows a precondition may take to begin."""
        if not (turn := self.turns.get(effect.id)):
            return
        if isinstance(answer, Observation) and len(effect.attempts) <= turn.attempts_before:
            return  # It is a late answer to an attempt from before this turn.
        del self.turns[effect.id]
        if isinstance(answer, Inspection):
            if answer.holds:
                self.turns[effect.id] = Turn(turn.attempts_before, until, turn.is_probe)
                return
            self.sent -= 1
            if answer.holds is None and not self._awaits_provider(turn):
                self._set_back(answer)
        elif answer.kind is ObservationKind.ACCEPTED:
            self.accepted, self.setbacks = self.accepted + 1, 0
        elif not is_failure(answer):
            self._set_back(answer)
        else:
            self._fail(turn, error_in(answer))

    def withdraw(self, effect_id: str) -> None:
        """Nothing was sent in this effect's turn."""
        if self.turns.pop(effect_id, None):
            self.sent -= 1

    def overdue(self, now: datetime) -> list[str]:
        return [effect_id for effect_id, turn in self.turns.items() if turn.until <= now]

    def review(self, effect: Effect, now: datetime) -> None:
        """Settles an overdue turn. Its caller has died, or is a worker that extended its lease."""
        turn = self.turns[effect.id]
        if len(effect.attempts) <= turn.attempts_before:
            self.withdraw(effect.id)
        elif (lease_until := effect.attempts[-1].lease_until) > now:
            turn.until = lease_until
        else:
            self._fail(self.turns.pop(effect.id), "A send was never answered.")

    def _fail(self, turn: Turn, error: str) -> None:
        if not self._awaits_provider(turn):
            self.error = self.error or error

    def _set_back(self, answer: Observation | Inspection) -> None:
        self.setbacks += 1
        if self.setbacks >= RUN_OF_REFUSALS and not self.error:
            self.error = f"{self.setbacks} calls in a row came to nothing. {error_in(answer)}"

    def _awaits_provider(self, turn: Turn) -> bool:
        """Errors have not returned if they never ended, and the breaker holds the rest back."""
        return turn.is_probe and not self.accepted

    @property
    def _spacing(self) -> timedelta:
        return timedelta(seconds=1 / self.pace.per_second)
