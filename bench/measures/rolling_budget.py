"""A rolling budget beside a daily one, with the spending of 1,000,000 effects in each window"""

from datetime import UTC, datetime

from bench import store
from bench.job import CUSTOMERS, Scenario
from bench.lab import Entrant, Lab
from bench.report import Figure, figures
from bench.systems.onceward import BUDGET, Onceward
from onceward.catalog.rules import Budget
from onceward.catalog.spec.config import BudgetSpec
from onceward.domain.limits.windows import present_periods

EFFECTS, AMOUNT = 1_000_000, 100
EACH = {"per": "${params.customer}"}
BUDGETS = {
    "rolling": BUDGET | {"window": "30d"},
    "daily": BUDGET,
    "rolling, per customer": BUDGET | EACH | {"window": "30d"},
    "daily, per customer": BUDGET | EACH,
}


async def measure(lab: Lab, database: str) -> list[Figure]:
    """Only the totals are filled, and not the effects behind them, which a budget never reads."""
    runs: dict[str, list[float]] = {label: [] for label in BUDGETS}
    for _ in range(lab.rounds):
        for label, budget in BUDGETS.items():
            async with lab.trial(database, Entrant("onceward", Scenario())) as trial:
                assert isinstance(trial.system, Onceward)
                _fill(trial.system, budget, int(EFFECTS * lab.scale))
                runs[label].append(await trial.effects_per_second(lab.seconds))
    rolling, daily, rolling_each, daily_each = rates = figures(runs, "effects/s").values()
    return [*rates, rolling.over(daily), rolling_each.over(daily_each)]


def _fill(system: Onceward, written: dict[str, object], effects: int) -> None:
    """Spreads the spending over every share and period, which is the most that there is to read."""
    with system.reconfiguring() as configuration:
        configuration["budgets"] = [written]
    budget = Budget(BudgetSpec.model_validate(written))
    shares = [f"cus_{number}" for number in range(CUSTOMERS)] if budget.has_per else [""]
    periods = present_periods(budget, datetime.now(UTC))
    with store.opened(system.database_url) as opened:
        opened.add_spending(budget.key, shares, periods, effects * AMOUNT)
