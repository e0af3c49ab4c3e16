"""An effect as the service holds it: everything here is the sum of its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from enum import StrEnum, auto
from itertools import compress
from operator import is_not, itemgetter

from onceward.contract.primitives import JsonObject
from onceward.contract.values import Acknowledgement, Cause, Charge, Evidence, Requirement, Vote
from onceward.contract.vocabulary import CauseCode, Outcome, State
from onceward.domain.delivery.calls import StoredCall
from onceward.domain.effect.provenance import Provenance

SERVICE = "onceward"
"""The actor of whatever the service does by itself. No principal can take this name."""


class Fate(StrEnum):
    """What is known of one attempt."""

    UNKNOWN = auto()
    ACCEPTED = auto()
    NOT_DONE = auto()  # By its own answer.
    RULED_OUT = auto()  # By a trusted lookup, or an operator's verdict.
    FAILED = auto()  # It was taken, and evidence then showed that it failed.


@dataclass(frozen=True, slots=True)
class Attempt:
    number: int
    """Counts from 1 and is never reused, so it is also the claim's fencing token."""
    series: int
    """Attempts that the provider deduplicates with one another share a series."""
    ref: str
    at: datetime
    lease_until: datetime
    fate: Fate = Fate.UNKNOWN
    answered: bool = False
    max_runtime: timedelta | None = None
    """For a worker's attempt: how long its function can run, whatever becomes of the lease."""

    @property
    def over_at(self) -> datetime:
        """When its call has certainly ended. Only a report shows that a function ended early."""
        if self.max_runtime and not self.answered:
            return self.at + self.max_runtime
        return self.lease_until

    @property
    def may_have_happened(self) -> bool:
        return self.fate in (Fate.UNKNOWN, Fate.ACCEPTED)


@dataclass(kw_only=True)
class Effect:
    """Replace a field's value, and never change it in place: a draft finds changes with `is`.

    A stored effect leaves out whatever has its default, here and in the values that it holds.
    """

    id: str
    key: str
    principal: str
    type: str
    created_at: datetime
    tenant: str | None = None
    task: str | None = None
    key_is_derived: bool = False
    """It was proposed with no key, so the service derived one from its content."""
    run: str | None = None
    epoch: int | None = None
    after: dict[str, str] = field(default_factory=dict)
    repeat_of: str | None = None
    compensates: str | None = None
    compensated_by: str | None = None
    traceparent: str | None = None
    """The trace of the request that proposed it, if there was one."""

    # The first proposal, which a replay is compared with whatever has been amended since.
    fingerprint: str = ""
    proposed_version: str = ""
    proposed_params: JsonObject | None = None

    # What is to be done.
    type_version: str = ""
    provider: str = ""
    account: str = ""
    ref: str = ""
    params: JsonObject = field(default_factory=dict)
    subject: str | None = None
    reason: str | None = None
    summary: str = ""
    resource: str = ""
    resource_hash: str = ""
    identity_hash: str | None = None
    twin_hashes: tuple[str, ...] = ()
    """Effects that share one of these are twins. An amendment adds one, and none is removed."""
    older_twins: dict[str, str] = field(default_factory=dict)
    """The id and hash of each twin whose older version of the type hashed the content otherwise."""
    rejection_hashes: tuple[str, ...] = ()
    """The hashes of the values of the type's `rejection_by`."""
    charge: Charge | None = None
    digest: str = ""
    owner: str = ""

    # Where it stands.
    state: State = State.PENDING
    outcome: Outcome = Outcome.NOT_HAPPENED
    cause: Cause = field(default=Cause(code=CauseCode.PERMITTED, message=""))
    version: int = 0
    updated_at: datetime
    closed_at: datetime | None = None
    """When it last entered a closed state."""
    acknowledged: Acknowledgement | None = None
    remarked: tuple[int, datetime] | None = None
    """The version that its latest note or assignment made, and `progressed_at` as it was then."""
    erased: bool = False

    # Its authority.
    admitted_at: datetime
    expires_in: timedelta = timedelta(0)
    expires_at: datetime | None = None
    expiry_is_fixed: bool = False
    not_before: datetime | None = None
    awaits_dependencies: bool = False
    dependency_declined: bool = False
    """It was stopped because someone rejected or cancelled an effect that it comes after."""
    requirements: tuple[Requirement, ...] = ()
    votes: tuple[Vote, ...] = ()
    amended: bool = False
    dependency_amended: bool = False
    amended_after: dict[str, str] = field(default_factory=dict)
    """The digest that each of its dependencies had, by id, when it was last amended."""
    barred_voters: tuple[str, ...] = ()
    provenance: Provenance = field(default=Provenance())
    """No event sets this. It follows from their kinds, actors and configurations."""
    corrector: str | None = None
    """Who put a dependency's lowered amount into it. They may approve while that amount stands."""
    rejected_at: datetime | None = None
    cancelled_by_operator: bool = False
    facts: JsonObject | None = None
    awaits_facts: bool = False
    """A limit needs its facts, so nothing is decided until they are read."""
    facts_judged_at: datetime | None = None
    """When it joined the groups that its facts name."""
    precondition_fault: str | None = None
    """Why the latest check of its precondition could not tell."""
    room_at: datetime | None = None
    """When its budgets were last expected to have room for it."""
    held: bool = False
    spent_at: tuple[datetime, ...] = ()
    charges_on_revival: int = 1
    """How often it is charged if it turns out to have happened after its charges were returned."""
    erased_shares: dict[str, str] = field(default_factory=dict)
    """Once erased: for the hash of each budget's `per`, the pseudonym of the effect's share."""

    # Its sending.
    call: StoredCall | None = None
    attempts: tuple[Attempt, ...] = ()
    earlier_attempts: int = 0
    """How many attempts came before the latest redelivery."""
    uncounted_attempts: tuple[int, ...] = ()
    """Those that failed for the account's credentials, and so use up none of `max_attempts`."""
    retry_at: datetime | None = None
    halt: Cause | None = None
    """Why nothing more may be sent."""
    key_lapsed: bool = False
    duplicate_accepted: bool = False
    doubted_by_verdict: bool = False
    twin_may_be_lost: bool = False
    """A restore may have lost a later twin. That had another ref, so no lookup rules it out."""

    # Its evidence.
    result: JsonObject | None = None
    evidence: Evidence | None = None
    looked_up_after: int = 0
    """The attempt that the latest lookup followed."""
    failure_seen: bool = False
    """The provider holds a failed object under today's `ref`."""
    accepted_at: datetime | None = None
    watch_until: datetime | None = None

    def copy(self) -> "Effect":
        """Every event takes a copy, and this is several times quicker than `copy.copy`."""
        other = object.__new__(Effect)
        other.__dict__ = self.__dict__.copy()
        return other

    def fields_replaced_since(self, original: "Effect") -> frozenset[str]:
        replaced = map(is_not, _values_of(vars(self)), _values_of(vars(original)))
        return frozenset(compress(_FIELDS, replaced))

    @property
    def progressed_at(self) -> datetime:
        """When it last changed, other than by a note or an assignment."""
        if self.remarked and self.remarked[0] == self.version:
            return self.remarked[1]
        return self.updated_at

    def was_amended_after(self, dependency: "Effect") -> bool:
        """Whether whoever last amended it could know the dependency as it is now."""
        return self.amended_after.get(dependency.id) == dependency.digest

    def barred_given(self, dependencies: Iterable["Effect"]) -> tuple[str, ...]:
        """Once a dependency changes again, a correction is only a figure that someone chose."""
        if self.corrector and not all(map(self.was_amended_after, dependencies)):
            return tuple(dict.fromkeys((*self.barred_voters, self.corrector)))
        return self.barred_voters

    @property
    def in_doubt(self) -> bool:
        """Whether anything done so far may have taken effect."""
        return self.doubted_beyond_attempts or any(each.may_have_happened for each in self.attempts)

    @property
    def earlier_in_doubt(self) -> bool:
        """Whether anything before the latest attempt may have taken effect."""
        return self.doubted_beyond_attempts or any(
            each.may_have_happened for each in self.attempts[:-1]
        )

    @property
    def doubted_beyond_attempts(self) -> bool:
        """Whether it may have happened by a call that its attempts and its ref do not cover."""
        return self.doubted_by_verdict or self.twin_may_be_lost

    @property
    def indexed_hashes(self) -> set[str]:
        """The hashes under which it and its twins find each other."""
        return {*self.twin_hashes, *self.older_twins.values()}

    @property
    def first_attempt_at(self) -> datetime | None:
        """When the provider may first have seen today's `ref`."""
        return next((attempt.at for attempt in self.attempts if attempt.ref == self.ref), None)

    @property
    def is_notification(self) -> bool:
        """The configuration itself asked for it, so no scope, rule or budget applies."""
        return self.principal == SERVICE

    @property
    def is_unjudged(self) -> bool:
        """It is `authorized` only so far as could be told without its facts."""
        return self.awaits_facts and self.state is State.AUTHORIZED

    @property
    def disputed(self) -> bool:
        """Evidence went against the record, which only an operator may clear."""
        return self.cause.code in (CauseCode.CONTRADICTED, CauseCode.POSSIBLE_DUPLICATE)

    @property
    def closed_as_not_happened(self) -> bool:
        return self.state.closed and self.outcome is Outcome.NOT_HAPPENED


_FIELDS = tuple(each.name for each in fields(Effect))
_values_of = itemgetter(*_FIELDS)

ERASABLE = frozenset(
    {
        *("params", "proposed_params", "subject", "reason", "summary", "resource"),
        *("cause", "halt", "votes", "facts", "precondition_fault", "call", "result", "evidence"),
    }
)
"""The fields that may hold personal data. History keeps them apart, so that they can be erased."""
