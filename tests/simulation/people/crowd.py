"""Decides who acts when. People act at any moment, and note in the facts what they said."""

from tests.simulation.people import limits
from tests.simulation.people.admin import Admin
from tests.simulation.people.agents import Agents
from tests.simulation.people.approvers import Approvers
from tests.simulation.people.cast import Actor
from tests.simulation.people.model import Model
from tests.simulation.people.operators import Operators
from tests.simulation.people.pacer import PacingOperator
from tests.simulation.people.quotas import QuotaAdmin, has_quotas
from tests.simulation.people.tenants import TenantAdmin
from tests.simulation.rules import RETENTION
from tests.simulation.scheduler import TURN_OF_THE_HOUR, sleep

_OPERATING = ("reconcile", "resolve", "redeliver", "redeliver")
# For each state: how likely someone is to react to it, and the steps that they might take.
_REACTIONS = {
    "pending": (0.9, ("approve",) * 8 + ("amend", "reject", "cancel")),
    "authorized": (0.25, ("amend", "revoke", "revoke", "reject", "cancel", "govern", "govern")),
    "dispatched": (0.12, ("cancel", "revoke", "reconcile", "govern")),
    "ambiguous": (0.4, (*_OPERATING, "cancel", "revoke", "govern")),
    "observed": (0.4, ("confirm", "confirm", "reconcile", "resolve")),
    "dead_letter": (0.8, (*_OPERATING, "confirm", "cancel")),
    "verified": (0.1, ("reconcile", "resolve", "erase")),
    "failed": (0.6, _OPERATING),
    "abandoned": (0.7, _OPERATING),
    "expired": (0.5, ("redeliver", "reconcile")),
    "cancelled": (0.1, ("reconcile",)),
    "rejected": (0.1, ("reconcile",)),
}
_ANY_STEP = sorted({step for _, steps in _REACTIONS.values() for step in steps} | {"replay"})


class People(Actor):
    def __init__(self, run):
        super().__init__(run)
        self.agents, self.operators, self.admin = Agents(run), Operators(run), Admin(run)
        self._model = Model(run)
        self._tenants = TenantAdmin(run, self.operators.compensate)
        staff = Approvers(run), self.operators, self.admin, self._tenants
        self._all = self.agents, self._model, *staff

    def begin(self):
        random = self._random
        if self._run.theme.has_tenants:
            self._tenants.begin()
        if self._run.seed % 12 == 1:
            PacingOperator(self._run).begin(self.agents.propose)
        if limits.rolls(self._run.seed):
            limits.Raiser(self._run).begin(self.agents.propose, self._read_budgets)
        if has_quotas(self._run.seed):
            QuotaAdmin(self._run).begin()
        self.agents.begin()
        if self._run.theme.has_model:
            self._model.begin()
        for _ in range(random.choice((0, 0, 1, 2))):
            self._later(random.randint(0, 400), self.admin.govern)
        self._later(TURN_OF_THE_HOUR - 1, self._read_budgets)
        if self._run.theme.reshapes_budgets:
            self._later(RETENTION + random.choice((10, 100, 2000)), self._next_day)

    def recognize(self, row):
        """The intent of a new effect whose key Onceward chose."""
        return (self.operators if row["compensates"] else self._model).recognize(row)

    def react(self, intent):
        state, random = intent.row["state"], self._random
        for reactions in (self._run.theme.reactions, _REACTIONS):
            chance, steps = reactions.get(state, (0, ()))
            if not self._run.calm and random.random() < chance:
                name = random.choice(_ANY_STEP if random.random() < 0.08 else steps)
                [step] = [getattr(each, name) for each in self._all if hasattr(each, name)]
                self._later(random.choice(self._run.theme.waits), step, intent)

    async def _read_budgets(self):
        self.admin.read_budgets()

    async def _next_day(self):
        """Retention runs. Then the budget changes, and agents ask for more, and for the same."""
        await self.admin.purge()
        for intent in self._run.admitted()[:2]:
            await self.admin.reshape_budgets()
            await self.agents.replay(intent)
            await self.agents.propose_again(intent)
            await sleep(60)
