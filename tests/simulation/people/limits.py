"""In some seeds a budget's window rolls, and the admin raises limits while agents press on them."""

from dataclasses import replace
from datetime import timedelta

from onceward.contract.budgets import NewBudgetRaise
from onceward.ledger.admin import raises
from tests.simulation import rules
from tests.simulation.people.cast import AS, Actor
from tests.simulation.scheduler import sleep


def rolls(seed):
    return seed % 17 == 9


def with_rolling_windows(seed, budgets):
    """The hour becomes a tight window that a seed outlasts, and a lifetime outlasts retention."""
    changes = {
        "hourly": {"window": rules.ROLLING_WINDOW, "limit": 600},
        "lifetime": {"window": 2 * rules.RETENTION},
    }
    return tuple(replace(b, **changes.get(b.name, {})) if rolls(seed) else b for b in budgets)


class Raiser(Actor):
    def begin(self, propose, read_budgets):
        random = self._random
        # Agents ask again around the time when the first spending leaves the window.
        for early in (200, 3, -10):
            self._later(rules.ROLLING_WINDOW - early, propose)
            self._later(rules.ROLLING_WINDOW - early, read_budgets)
        for _ in range(2):
            self._later(random.choice((0, 20, 250, 600)), self._raise, propose)

    async def _raise(self, propose):
        run, random = self._run, self._random
        if not self._authority.budgets:
            return
        budget, lasts = random.choice(self._authority.budgets), random.choice((5, 40, 300))
        customer = random.choice((None, "ada")) if budget.per_customer else None
        request = NewBudgetRaise(
            budget=budget.name,
            per=customer,
            limit=budget.limit + random.choice((300, 900)),
            until=run.scheduler.now + timedelta(seconds=lasts),
            reason="Busy.",
        )
        run.note("admin", f"raises {budget} for {customer} to {request.limit} for {lasts}s")
        made = self._until_answered(raises.raise_budget, AS["admin"], request)
        if made.ended_at:  # It repeats one that is over.
            return
        known, place = self._authority.raises, (budget.name, customer)
        known[place] = rules.Raise(made.id, budget, request.limit, run.seconds + lasts)
        await propose()
        if random.random() < 0.4:
            await sleep(lasts // 2)
            run.note("admin", f"ends the raise of {budget}")
            run.commit(raises.end_raise, AS["admin"], made.id)
            if place in known and known[place].id == made.id:
                del known[place]
                run.tally["raise ended early"] += 1
        else:
            await sleep(lasts)
        await propose()
