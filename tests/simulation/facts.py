"""What really happened, as the people and the provider know it. Onceward never sees any of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

from tests.simulation.owners import Known
from tests.simulation.rules import Budget, Kind, Raise


def name_of(key, tenant):
    """What an intent is filed under, since tenants use the same keys."""
    return f"{tenant}/{key}" if tenant else key


@dataclass
class Credit:
    """Something that the provider did."""

    id: str
    ref: str
    visible_at: float
    applied_at: float
    fails_at: float = inf
    overlooked: bool = False
    """An operator has wrongly asserted that it does not exist."""

    def status(self, now):
        if now >= self.fails_at:
            return "declined"
        return "applied" if now >= self.applied_at else "pending"


@dataclass(eq=False)
class Intent:
    """One thing that an agent wants done once, or that an operator wants undone once."""

    name: str
    kind: Kind
    agent: str
    customer: str
    amount: int
    after: list["Intent"] = field(default_factory=list)
    repeats: "Intent | None" = None
    undoes: "Intent | None" = None
    task: str | None = None
    tenant: str | None = None
    has_key: bool = True
    memo: str | None = None
    row: dict | None = None
    """The effect as last committed: the only field here that is Onceward's word."""
    is_attempted_at_admission: bool = False
    closed_at: float = inf
    """When the row was last seen to enter a closed state."""

    # What people have said.
    admitted_at: float = inf
    """When it was last proposed, amended or redelivered."""
    admitted_beside: list["Intent"] = field(default_factory=list)
    """Those that a rule on `recent` saw at that moment."""
    proposal: object = None
    not_before: float = 0
    expires_at: float = inf
    votes: set[str] = field(default_factory=set)
    earlier_amounts: set[int] = field(default_factory=set)
    """Those that amendments have replaced."""
    stopped: bool = False
    rejected: bool = False
    cancelled_by: str | None = None
    taken_over: bool = False
    vouched_for: bool = False
    imagined: bool = False
    """An operator has wrongly asserted that it happened."""
    operated_on: bool = False
    redelivered: bool = False
    duplicates_accepted: int = 0
    may_duplicate: bool = False

    # What the provider and the network saw.
    requests: list[tuple[str, bytes]] = field(default_factory=list)
    on_their_way: list[tuple[str, float]] = field(default_factory=list)
    """For each delayed request: its key, and when it will arrive."""
    credits: list[Credit] = field(default_factory=list)
    keys: dict[str, tuple[float, int, dict]] = field(default_factory=dict)
    """For each key: when it is forgotten, and the stored answer."""
    plain_answers: int = 0
    """Answers that left no doubt and were recorded."""
    lookup_failed: bool = False
    known: Known | None = None
    accounts: list[str] = field(default_factory=list)
    """Its tenant's account when it was admitted, and each time that it started over."""
    outcome_before: str | None = None
    """What Onceward said before the latest commit that changed the row."""
    stranded: bool = False
    """Its tenant has been pointed at another account since it was admitted."""

    @property
    def key(self):
        return self.name.removeprefix(name_of("", self.tenant))

    @property
    def params(self):
        memo = {"memo": self.memo} if self.memo else {}
        return {"customer": self.customer, "amount": self.amount, **memo}

    @property
    def amended(self):
        return bool(self.earlier_amounts)

    @property
    def contents(self):
        """What it has asked for, as proposed and as amended. Intents that share one are twins."""
        asked = (
            self.agent,
            self.tenant,
            self.task,
            self.kind,
            self.customer,
            self.memo,
            self.repeats,
        )
        return {(*asked, amount) for amount in (self.amount, *self.earlier_amounts)}

    @property
    def purpose(self):
        """Intents that share it must not both happen, unless one is a deliberate repeat."""
        if self.undoes:
            return "undo", self.undoes
        task = self.task if self.kind.per_task else None
        return (self.kind, self.tenant, self.customer, task) if self.kind.unique else self

    def standing(self, now):
        return [credit for credit in self.credits if now < credit.fails_at]

    def accountable(self, now):
        """The standing credits, less those that Onceward has been told do not exist."""
        return [credit for credit in self.standing(now) if not credit.overlooked]

    def may_yet_happen(self):
        """The delayed requests that will not meet a stored answer."""
        forgotten_at = {key: stored[0] for key, stored in self.keys.items()}
        return {key for key, arrival in self.on_their_way if arrival >= forgotten_at.get(key, 0)}


@dataclass
class AgentRun:
    """A run of an agent's, as its instances know it."""

    name: str
    agent: str
    holder: str | None = None
    data: str | None = None
    intents: list[Intent] = field(default_factory=list)


@dataclass
class Pacing:
    """A pause of everything that the operator is lifting gradually."""

    at: float
    first: int
    per_second: float
    standing: Callable[[], str]
    """Onceward's word on whether it is `paced`, `paused` again or `lifted`."""
    answers: dict[tuple[Intent, int], str] = field(default_factory=dict)
    """For each attempt made under it, what its answer said."""


@dataclass
class Authority:
    """Who is allowed what at this moment."""

    policy: str
    budgets: tuple[Budget, ...]
    repeat_window: int | None = None
    """That of the whole file."""
    disabled: set[str] = field(default_factory=set)
    only_ada: set[str] = field(default_factory=set)
    """Principals whose scope has been narrowed to one customer."""
    pauses: dict[str, str | None] = field(default_factory=dict)
    """For each pause, the agent that it stops, or None for all."""
    pacing: Pacing | None = None
    max_open: dict[str, int] = field(default_factory=dict)
    """The agents that have one."""
    raises: dict[tuple[str, str | None], Raise] = field(default_factory=dict)
    """The latest, by a budget's name and a customer, or None for all."""
    accounts: dict[str, str] = field(default_factory=dict)
    """Where each tenant's variables point."""
    disabled_tenants: set[str] = field(default_factory=set)
    revoked_keys: set[str] = field(default_factory=set)
    """The tenants whose keys the provider refuses."""

    def permits(self, intent):
        return self.lets(intent.agent, intent.customer) and not self.denies(intent)

    def denies(self, intent):
        return (self.policy, intent.customer) == ("no-bob", "bob")

    def lets(self, name, customer):
        return name not in self.disabled and (name not in self.only_ada or customer == "ada")
