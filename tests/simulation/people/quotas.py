"""The admin sets, changes and lifts the agents' `max_open` while their effects open and close."""

from random import Random

from onceward.contract.requests import PrincipalChange
from onceward.ledger.admin import principals
from tests.simulation.people.cast import AGENTS, AS, Actor

FIRST_QUOTA_SEED = 5_000
_NEVER_REACHED = 1000


def has_quotas(seed):
    return seed >= FIRST_QUOTA_SEED and seed % 5 < 2


class QuotaAdmin(Actor):
    def begin(self):
        random, theme = Random(f"quotas {self._run.seed}"), self._run.theme
        # A model and a run's instance ask again without waiting, so they must always find room.
        limits = (_NEVER_REACHED,) if theme.has_model or theme.has_run else (1, 2, _NEVER_REACHED)
        for agent in AGENTS:
            self._later(random.choice((0, 0, 10)), self._limit, agent, random.choice(limits))
            for wait in random.sample((5, 25, 40, 100, 250), 2):
                self._later(wait, self._limit, agent, random.choice((None, *limits)))

    async def _limit(self, agent, most):
        self._run.note("admin", f"gives {agent} the max_open {most}")
        self._authority.max_open.pop(agent, None)
        change = PrincipalChange(max_open=most or "none")
        self._run.commit(principals.change_principal, AS["admin"], agent, change)
        if most:
            self._authority.max_open[agent] = most
