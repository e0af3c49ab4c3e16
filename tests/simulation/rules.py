"""The types, policies and budgets of the simulation. Times are in seconds."""

from dataclasses import dataclass

TIMEOUT, GRACE = 10, 5
LONGEST_DELAY, LONGEST_LAG, SETTLE = 39, 20, 60
KEY_LIFETIME = 130
MAX_RUNTIME = 40
EXPIRES_IN = 900
ROLLING_WINDOW = 900
RETENTION = 24 * 3600
LARGE, RECENT_WINDOW = 500, 150
TYPE_WINDOW, FILE_WINDOW, GATEWAY_WINDOW = 40, 120, 3600
LIMITS = (100_000, 1500, 700)
POLICIES = {
    "lax": [{"name": "large", "when": f"params.amount > {LARGE}", "approvals": 1}],
    "strict": [
        {"name": "all", "approvals": 1},
        {"name": "large", "when": f"params.amount > {LARGE}", "approvals": 2},
    ],
    "no-bob": [{"name": "no-bob", "when": 'params.customer == "bob"', "deny": "Not for bob."}],
    "recent": [
        {
            "name": "recent",
            "when": f"recent.amount > {LARGE}",
            "window": f"{RECENT_WINDOW}s",
            "approvals": 1,
        }
    ],
}
BY_OWNER, OWNER_LIMIT = "by-owner", 800
"""A policy that also has a budget. Both count by the owner that the precondition reads."""


@dataclass(frozen=True)
class Kind:
    """A type, and what the provider really offers for it."""

    name: str
    key: bool = False
    lookup: bool = False
    trusted: bool = True
    at_least_once: bool = False
    evidence: str = "acceptance"
    precondition: bool = False
    links: bool = False
    """Its lookup's pages are joined by `Link` headers, and not by a cursor in the body."""
    tool: bool = False
    """Its provider is an MCP server."""
    pinned: bool = False
    function: bool = False
    """A worker's function calls the provider for it."""
    of_tenant: bool = False
    """Its provider has an account and a key for each tenant."""
    unique: bool = False
    """Each customer is to get it once."""
    per_task: bool = False
    """It is `unique` within each task."""
    repeat_window: int | None = None
    rejected_on_takeover: bool = False
    undone_by: "Kind | None" = None


KINDS = (
    Kind("key", key=True),
    Kind("lookup", lookup=True),
    Kind("both", key=True, lookup=True),
    Kind("neither"),
    Kind("at-least-once", at_least_once=True),
    Kind("untrusted", lookup=True, trusted=False),
    Kind("inspected", lookup=True, precondition=True),
    Kind("read-key", key=True, evidence="read_back"),
    Kind("read-lookup", lookup=True, evidence="read_back"),
    Kind("read-both", key=True, lookup=True, evidence="read_back"),
    Kind("read-at-least-once", at_least_once=True, evidence="read_back"),
    Kind("human", key=True, lookup=True, evidence="human"),
)
COMPENSATIONS = (Kind("undo-human", evidence="human"), Kind("undo-both", key=True, lookup=True))
COMPENSABLE = tuple(Kind(f"before-{each.name}", key=True, undone_by=each) for each in COMPENSATIONS)
UNIQUE = (
    Kind("unique-human", evidence="human", unique=True),
    Kind("unique-both", key=True, lookup=True, unique=True),
    Kind("unique-read", lookup=True, evidence="read_back", precondition=True, unique=True),
)
LINKED = (
    Kind("links", lookup=True, links=True),
    Kind("read-links", key=True, lookup=True, links=True, evidence="read_back"),
)
AS_TOOLS = (
    Kind("tool", tool=True),
    Kind("tool-lookup", tool=True, lookup=True),
    Kind("tool-pinned", tool=True, pinned=True, lookup=True),
    Kind("tool-pinned-at-least-once", tool=True, pinned=True, at_least_once=True),
    Kind("tool-read", tool=True, pinned=True, lookup=True, precondition=True, evidence="read_back"),
)
AS_FUNCTIONS = (
    Kind("function", function=True),
    Kind("function-key", function=True, key=True),
    Kind("function-lookup", function=True, lookup=True),
    Kind("function-both", function=True, key=True, lookup=True),
    Kind("function-read", function=True, lookup=True, precondition=True, evidence="read_back"),
)
IN_TASKS = (
    Kind("for-good-human", evidence="human"),
    Kind("for-good-both", key=True, lookup=True),
    Kind("window-human", evidence="human", repeat_window=TYPE_WINDOW),
    Kind("window-read", key=True, evidence="read_back", repeat_window=TYPE_WINDOW),
    Kind("unchecked", key=True, repeat_window=0),
    Kind("unique-in-task", lookup=True, unique=True, per_task=True),
)
INSPECTED = (
    Kind("owned-key", key=True, precondition=True),
    Kind("owned-read", lookup=True, precondition=True, evidence="read_back"),
    Kind("owned-tool", tool=True, lookup=True, precondition=True),
    Kind("owned-function", function=True, key=True, precondition=True),
)
TENANTS = ("acme", "birch", "cedar")
_TENANTS_UNDOING = Kind("tenant-undo", of_tenant=True, key=True, lookup=True)
OF_TENANTS = (
    Kind("tenant-key", of_tenant=True, key=True, undone_by=_TENANTS_UNDOING),
    Kind("tenant-unique", of_tenant=True, key=True, lookup=True, unique=True),
    Kind("tenant-read", of_tenant=True, lookup=True, precondition=True, evidence="read_back"),
)
PERISHABLE = Kind("perishable", key=True, rejected_on_takeover=True)


@dataclass(frozen=True)
class Budget:
    name: str
    limit: int
    window: str | int
    """A number is the length of a rolling window."""
    per_customer: bool = False
    kinds: tuple[Kind, ...] | None = None
    """None stands for all."""

    def covers(self, kind):
        return self.kinds is None or kind in self.kinds

    def __repr__(self):
        kinds = "+".join(kind.name for kind in self.kinds) if self.kinds else "all"
        return f"{self.name}({self.limit}, {self.window}{', per' * self.per_customer}, {kinds})"


@dataclass(frozen=True)
class Raise:
    id: str
    budget: Budget
    limit: int
    until: float


def usual_budgets(limit):
    return Budget("total", limit, "total"), Budget("hourly", limit * 2 // 3, "hour", True)
