"""The lifecycle as data. Every move is checked against it, and the diagram is drawn from it.

Theory of operation
-------------------

An effect's `state` says where it is, and its `outcome` says what is known of the world. The rules
never claim `not_happened` while any attempt may have taken effect; that condition is called doubt.
Five kinds of input move an effect, and each has one module that decides the move:

- Authority (`authority/authorization.py`) moves an unsent effect between `pending` and
  `authorized`, or rejects it. It is asked at admission, at each vote and before each attempt.
- An attempt (`delivery/attempts.py`) commits `dispatched` before the call leaves. Its answer gives
  `observed` if accepted, `failed` if refused, `authorized` again if provably nothing was done, and
  `ambiguous` otherwise.
- Evidence (`delivery/evidence.py`) from a lookup, a read-back, a provider's event or a person gives
  `verified` or `failed`. Evidence that goes against the record gives `dead_letter`, from any state.
- Time (`delivery/timers.py`) expires an unsent effect, makes an unanswered attempt `ambiguous`, and
  hands over an effect whose evidence is overdue.
- People (`authority/votes.py`, `delivery/operators.py`) reject, cancel, resolve and redeliver.

One rule, `doubt.stop`, cuts across them all. Whatever would close an effect as not happened does so
only if there is no doubt. Under doubt it ends the sending instead, and the effect stays open until
evidence or an operator settles it.
"""

from onceward.contract.vocabulary import Outcome, State, Step

_STOPPED = {
    State.REJECTED: "a person's no, or authority gone",
    State.EXPIRED: "too late",
    State.CANCELLED: "withdrawn",
}
_EVIDENCE = {
    State.OBSERVED: "acceptance",
    State.VERIFIED: "evidence or a verdict",
    State.FAILED: "evidence or a verdict",
}
_REDELIVERED = {State.PENDING: "redeliver", State.AUTHORIZED: "redeliver"}
_CONTRADICTED = {State.DEAD_LETTER: "evidence against the record"}
_GIVEN_UP = {State.DEAD_LETTER: "automation gave up", State.ABANDONED: "resolve as unknown"}
_NEW_VERDICT = dict.fromkeys((State.VERIFIED, State.FAILED, State.ABANDONED), "a new verdict")

TRANSITIONS: dict[State, dict[State, str]] = {
    State.PENDING: {
        State.AUTHORIZED: "approved",
        State.DEAD_LETTER: "stopped under doubt",
        **_STOPPED,
        **_EVIDENCE,
    },
    State.AUTHORIZED: {
        State.DISPATCHED: "attempt committed",
        State.PENDING: "approval lost",
        State.DEAD_LETTER: "cannot be sent",
        **_STOPPED,
        **_EVIDENCE,
    },
    State.DISPATCHED: {
        State.OBSERVED: "accepted",
        State.FAILED: "refused",
        State.AUTHORIZED: "provably not done",
        State.AMBIGUOUS: "answer or lease lost",
        State.DEAD_LETTER: "automation gave up",
        State.CANCELLED: "not done, and withdrawn meanwhile",
    },
    State.OBSERVED: {
        State.VERIFIED: "required evidence is in",
        State.FAILED: "evidence of failure",
        **_GIVEN_UP,
    },
    State.AMBIGUOUS: {
        State.DISPATCHED: "safe resend",
        State.AUTHORIZED: "shown absent, or redeliver",
        State.PENDING: "redeliver",
        State.CANCELLED: "absent, and withdrawn meanwhile",
        **_EVIDENCE,
        **_GIVEN_UP,
    },
    State.DEAD_LETTER: {
        State.ABANDONED: "resolve as unknown",
        State.CANCELLED: "withdrawn",
        **_REDELIVERED,
        **_EVIDENCE,
    },
    State.VERIFIED: {**_NEW_VERDICT, **_CONTRADICTED},
    State.FAILED: {**_NEW_VERDICT, **_CONTRADICTED, **_REDELIVERED},
    State.REJECTED: _CONTRADICTED,
    State.EXPIRED: {**_CONTRADICTED, **_REDELIVERED},
    State.CANCELLED: _CONTRADICTED,
    State.ABANDONED: {**_EVIDENCE, **_CONTRADICTED, **_REDELIVERED},
}

REQUIRED_OUTCOME: dict[State, Outcome] = {
    State.DISPATCHED: Outcome.UNKNOWN,
    State.OBSERVED: Outcome.ACCEPTED,
    State.AMBIGUOUS: Outcome.UNKNOWN,
    State.VERIFIED: Outcome.HAPPENED,
    State.FAILED: Outcome.NOT_HAPPENED,
    State.REJECTED: Outcome.NOT_HAPPENED,
    State.EXPIRED: Outcome.NOT_HAPPENED,
    State.CANCELLED: Outcome.NOT_HAPPENED,
    State.ABANDONED: Outcome.UNKNOWN,
}
"""The other states take any outcome."""

UNSENT = frozenset({State.PENDING, State.AUTHORIZED})
_SENDING = UNSENT | {State.DISPATCHED, State.AMBIGUOUS}
_CLOSED_UNDONE = frozenset({State.FAILED, State.EXPIRED, State.REJECTED})
_UNSETTLED = frozenset({State.OBSERVED, State.AMBIGUOUS, State.DEAD_LETTER})

STEP_STATES: dict[Step, frozenset[State]] = {
    Step.APPROVE: frozenset({State.PENDING}),
    Step.REJECT: UNSENT,
    Step.REVOKE: _SENDING,
    Step.AMEND: UNSENT,
    Step.CONFIRM: frozenset({State.OBSERVED, State.DEAD_LETTER}),
    Step.CANCEL: _SENDING | {State.DEAD_LETTER},
    Step.RECONCILE: frozenset(State),
    Step.RESOLVE: _UNSETTLED | {State.VERIFIED, State.FAILED, State.ABANDONED},
    Step.REDELIVER: frozenset(
        {State.AMBIGUOUS, State.DEAD_LETTER, State.FAILED, State.EXPIRED, State.ABANDONED}
    ),
    Step.ASSIGN: frozenset(state for state in State if not state.closed) | _CLOSED_UNDONE,
    Step.COMPENSATE: frozenset({State.VERIFIED}),
    Step.ACKNOWLEDGE: _CLOSED_UNDONE | {State.CANCELLED},
    Step.NOTE: frozenset(State),
}
"""Where each step may start. `steps.py` adds the conditions that a state cannot express."""


class IllegalMove(Exception):
    """A rule tried what the lifecycle forbids. It is a bug, and nothing is stored."""
