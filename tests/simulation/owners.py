"""Whose account each customer's is, which only the provider knows, and which changes."""

from typing import NamedTuple

from tests.simulation.rules import BY_OWNER

OWNERS = ("north", "north", "south", None)


class Known(NamedTuple):
    """What Onceward has been told of an intent's owner, by the provider's own record of reads."""

    owner: str | None
    commit: int
    """The number of the commit from which it has counted as that owner's."""
    at: float
    under_limits: bool


class Owners:
    def __init__(self, run):
        self._run, self._now = run, {}
        self.reads = []
        """The owner that each read gave."""
        self.were_limited = run.authority.policy == BY_OWNER
        """Whether any configuration so far has counted by owner."""

    def read(self, customer):
        """The answer carries its number, by which the checker tells which read was recorded."""
        run = self._run
        if not run.theme.has_owners:
            return {}
        if customer not in self._now or run.fault(0.5):
            self._now[customer] = run.random.choice(OWNERS)
            run.note("provider", f"has {self._now[customer]} as the owner of {customer}")
        self.reads.append(self._now[customer])
        return {"owner": self._now[customer], "read": len(self.reads) - 1}
