"""Two ways of doing the job, compared by rate and by processor time."""

from dataclasses import dataclass, field

from bench.job import Scenario
from bench.lab import Lab
from bench.report import Figure
from bench.trial import Trial
from bench.usage import processor_milliseconds


@dataclass(frozen=True)
class Arm:
    name: str
    trial: Trial
    scenario: Scenario | None = None
    """Arms that share a trial differ in this."""
    rates: list[float] = field(default_factory=list)
    processor_times: list[float] = field(default_factory=list)

    async def run(self, seconds: float) -> None:
        trial, system = self.trial, self.trial.system
        system.scenario = self.scenario or system.scenario
        proposed, used = trial.proposed, processor_milliseconds(system.process)
        self.rates.append(await trial.effects_per_second(seconds))
        used = processor_milliseconds(system.process) - used
        self.processor_times.append(used / (trial.proposed - proposed))


async def compare(lab: Lab, arm: Arm, base: Arm) -> list[Figure]:
    for each in lab.turns([base, arm]):
        await each.run(lab.seconds)
    rate, base_rate = (Figure(each.name, "effects/s", each.rates) for each in (arm, base))
    time, base_time = (
        Figure(each.name, "ms of processor", each.processor_times) for each in (arm, base)
    )
    return [
        *(base_rate, rate, rate.over_by_round(base_rate, "x the rate")),
        *(base_time, time, time.over_by_round(base_time, "x the processor time")),
    ]
