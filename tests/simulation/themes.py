"""What a seed dwells on. A few effects meet each other only if they are drawn from few types."""

from dataclasses import dataclass, field

from tests.simulation import rules
from tests.simulation.facts import Authority
from tests.simulation.rules import Budget, Kind

_KEY, _LOOKUP = rules.KINDS[:2]


@dataclass(frozen=True)
class Theme:
    name: str
    kinds: tuple[Kind, ...]
    proposals: tuple[int, int] = (1, 3)
    """The fewest and the most that are planned at the start."""
    customers: tuple[str, ...] = ("ada", "ada", "ada", "bob")
    policies: tuple[str, ...] = ("lax", "lax", "lax", "strict")
    """Those that a seed may start with."""
    dependants: float = 0.15
    """How likely a proposal is to come after earlier ones."""
    mistakes: float = 0.1
    """How likely an operator's verdict is to be wrong."""
    reactions: dict[str, tuple[float, tuple[str, ...]]] = field(default_factory=dict)
    """For some states: how likely a further reaction is, and the steps that it might be."""
    waits: tuple[int, ...] = (0, 0, 2, 10, 30, 70, 100, 200)
    """The seconds that someone may take to react."""
    severities: tuple[float, ...] = (0.3, 0.6, 1, 1.5)
    """The factors by which the chance of every fault may be multiplied."""
    has_run: bool = False
    has_model: bool = False
    """A model proposes, through the gateway if the type is a tool. The file may have a window."""
    reshapes_budgets: bool = False
    """Budgets change in more than their limits, and the seed goes on after retention has run."""

    @property
    def has_workers(self):
        return any(kind.function for kind in self.kinds)

    @property
    def has_tenants(self):
        return self.kinds[0].of_tenant

    @property
    def has_owners(self):
        return self.kinds[0] in rules.INSPECTED

    def first_authority(self, random):
        if self.reshapes_budgets:
            budget = Budget("lifetime", 700, "total", per_customer=True, kinds=self.kinds[:1])
            return Authority(random.choice(self.policies), (budget,))
        limit = random.choice(rules.LIMITS[:1] * 3 + rules.LIMITS)
        window = random.choice((None, rules.FILE_WINDOW)) if self.has_model else None
        return Authority(random.choice(self.policies), self.usual_budgets(limit), window)

    def usual_budgets(self, limit):
        """The checker does not keep the shares of tenants apart, so they have none."""
        budgets = rules.usual_budgets(limit)
        return tuple(each for each in budgets if not (self.has_tenants and each.per_customer))


# A verdict is most often reviewed just when another effect has been admitted on its strength.
_VERDICTS = {
    **dict.fromkeys(("ambiguous", "dead_letter", "observed"), (1, ("resolve",))),
    **dict.fromkeys(("pending", "authorized"), (1, ("review",))),
}
RECOVERY = Theme("recovery", rules.KINDS, customers=("ada", "bob"), dependants=0.5)
PAGES = Theme(
    "pages",
    (*rules.LINKED, *[rules.LINKED[0]] * 2),
    proposals=(2, 3),
    severities=(1,),
    dependants=0,
)
TOOLS = Theme(
    "tools",
    rules.AS_TOOLS,
    proposals=(2, 3),
    customers=("ada", "bob"),
    reactions={"verified": (0.7, ("ask_again", "ask_again", "ask_to_repeat"))}
    | dict.fromkeys(("ambiguous", "failed", "cancelled", "abandoned"), (0.4, ("ask_again",))),
    has_model=True,
)
WORKERS = Theme("workers", rules.AS_FUNCTIONS, proposals=(2, 4), customers=("ada", "bob"))
IDENTITY = Theme(
    "identity",
    (*rules.UNIQUE, *[rules.UNIQUE[0]] * 2),
    proposals=(1, 2),
    mistakes=0.8,
    waits=(0, 0, 2, 10),
    severities=(0.3, 0.6),
    reactions=_VERDICTS
    | dict.fromkeys(("failed", "expired", "cancelled"), (0.9, ("propose_again",)))
    | dict.fromkeys(
        ("verified", "abandoned"), (0.5, ("propose_again", "repeat", "repeat", "erase"))
    ),
)
COMPENSATION = Theme(
    "compensation",
    (*rules.COMPENSABLE, *[rules.COMPENSABLE[0]] * 2),
    proposals=(1, 2),
    mistakes=0.8,
    waits=(0, 0, 2, 10),
    severities=(0.3, 0.6),
    reactions=_VERDICTS | dict.fromkeys(("verified", "failed"), (0.9, ("compensate",))),
)
RECENT = Theme("recent", (_KEY, _KEY, _LOOKUP), proposals=(3, 4), policies=("recent",))
FACTS = Theme(
    "facts",
    (*rules.INSPECTED, *[rules.INSPECTED[0]] * 5),
    proposals=(4, 6),
    customers=("ada", "bob"),
    policies=(*[rules.BY_OWNER] * 3, "lax"),
    reactions={"verified": (0.3, ("erase", "govern"))},
    severities=(0.3, 0.6, 1),
)
RUNS = Theme("runs", (rules.PERISHABLE, _LOOKUP), proposals=(0, 0), dependants=0.5, has_run=True)
BUDGETS = Theme(
    "budgets",
    (_KEY, _KEY, rules.UNIQUE[1]),
    proposals=(2, 3),
    policies=("lax",),
    reactions={"verified": (0.4, ("erase", "reshape_budgets"))},
    reshapes_budgets=True,
)
TASKS = Theme(
    "tasks",
    (*rules.IN_TASKS, *[rules.IN_TASKS[0], rules.IN_TASKS[2], rules.UNIQUE[1]] * 2),
    proposals=(0, 0),
    policies=("lax", "lax", "strict"),
    mistakes=0.7,
    waits=(0, 0, 2, 10),
    severities=(0.3, 0.6, 1),
    reactions=_VERDICTS
    | {
        "pending": (0.7, ("review", "amend_towards_twin", "reject", "stop")),
        "authorized": (0.9, ("review",) * 4 + ("amend_towards_twin", "stop", "suspend_agent")),
        "verified": (0.9, ("ask_again", "ask_again", "ask_to_repeat", "erase")),
        "failed": (1, ("ask_at_once",)),
    }
    | dict.fromkeys(("expired", "cancelled", "rejected", "abandoned"), (1, ("ask_again",))),
    has_model=True,
)
TENANTS = Theme(
    "tenants",
    (*rules.OF_TENANTS, *[rules.OF_TENANTS[0]] * 2),
    proposals=(4, 5),
    waits=(0, 0, 2, 10, 30),
    severities=(0.3, 0.6, 1),
    reactions=dict.fromkeys(("authorized", "ambiguous", "observed"), (0.3, ("trouble_tenant",)))
    | {"verified": (0.9, ("compensate", "move_and_compensate"))},
)
_ROUND = (
    *(RECOVERY, PAGES, IDENTITY, TOOLS, COMPENSATION, TASKS),
    *(RECENT, WORKERS, RUNS, BUDGETS, TASKS),
)
THEMES = (*_ROUND, FACTS, TENANTS)
_FIRST_TURN_OF_TENANTS = 30


def theme_of(seed):
    """The two themes about `recent` take turns at one place, and tenants share the last."""
    turn, place = divmod(seed, len(_ROUND))
    if place == len(_ROUND) - 1 and turn >= _FIRST_TURN_OF_TENANTS and turn % 3:
        return TENANTS
    return FACTS if _ROUND[place] is RECENT and turn % 4 > 1 else _ROUND[place]


def seeds_of(theme, seeds):
    return (seed for seed in seeds if theme_of(seed) is theme)
