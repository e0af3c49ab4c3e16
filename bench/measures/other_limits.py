"""With 200 rules and 50 budgets for another type, beside none"""

from bench.arms import Arm, compare
from bench.job import Scenario
from bench.lab import Entrant, Lab
from bench.report import Figure
from bench.systems.onceward import DOUBTFUL_TYPE, Onceward, add_many_limits

ENTRANT = Entrant("onceward", Scenario())
SPARE_SECONDS = 3600


async def measure(lab: Lab, database: str) -> list[Figure]:
    async with (
        lab.trial(database, ENTRANT, SPARE_SECONDS) as many,
        lab.trial(database, ENTRANT, SPARE_SECONDS) as none,
    ):
        assert isinstance(many.system, Onceward)
        with many.system.reconfiguring() as configuration:
            add_many_limits(configuration, DOUBTFUL_TYPE)
        for trial in (many, none):
            await trial.warm_up()
        return await compare(lab, Arm("many", many), Arm("none", none))
