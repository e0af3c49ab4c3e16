"""The Prometheus metrics. Labels hold only fixed words and providers' names, never users' data."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from onceward.contract.operating.providers import Health
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.schedule import Operation
from onceward.domain.views.provider_health import WELL
from onceward.ledger.core.notifications import HELD_BACK
from onceward.ledger.queries.health import ServiceHealth
from onceward.ledger.queries.providers import Trouble
from onceward.monitoring import tally

Label = TypeVar("Label", bound=str)


@dataclass(frozen=True)
class Scrape(Collector):
    health: ServiceHealth | None
    writable: bool
    duties_failing: Mapping[str, bool]

    def collect(self) -> Iterator[Metric]:
        up = {"read": self.health is not None, "write": self.writable}
        yield _gauges("database_up", "Whether the database answers this process.", "access", up)
        yield _gauges("duty_failing", "Whether its last run failed.", "duty", self.duties_failing)
        if self.health:
            yield from _of_effects(self.health)
            yield from _of_dispatch(self.health)
            yield from _of_calls(self.health)


def _of_effects(health: ServiceHealth) -> Iterator[Metric]:
    now, (total, need_operator, oldest_at, key_lapses_at) = health.now, health.unresolved
    yield _gauges("effects", "Open effects.", "state", health.open)
    moves = CounterMetricFamily(
        "onceward_transitions", "Moves of effects into a closed or troubled state.", labels=["to"]
    )
    for state in sorted(tally.COUNTED):
        moves.add_metric([state], health.counts.get((tally.TRANSITIONS, state), 0))
    yield moves
    yield _gauge("effects_unresolved", "Dead letters, and open effects that may have gone.", total)
    yield _gauge("effects_needing_operator", "Effects that only a person can move.", need_operator)
    yield _gauge(
        "oldest_unresolved_seconds",
        "Time since the oldest unresolved effect was admitted.",
        (now - (oldest_at or now)).total_seconds(),
    )
    yield _gauge(
        "nearest_key_deadline_seconds",
        "Time until the next effect in doubt can no longer be resent under its key.",
        (key_lapses_at - now).total_seconds() if key_lapses_at else math.inf,
    )


def _of_dispatch(health: ServiceHealth) -> Iterator[Metric]:
    age, providers = health.heartbeat.age, health.providers.items()
    yield _gauge(
        "dispatcher_heartbeat_age_seconds",
        "Time since any dispatcher showed that it can claim work.",
        math.inf if age is None else age.total_seconds(),
    )
    yield _gauge(
        "timers_late_seconds",
        "Time since the oldest expiry or lease that is yet to be applied ran out.",
        health.timers_late.total_seconds(),
    )
    held = health.heartbeat.hold is not None
    yield _gauge("sends_held", "Whether a failover or a restore holds all sends.", held)
    yield _gauge("pauses", "Pauses in force.", len(health.pauses))
    due = {name: each.oldest_due.total_seconds() for name, each in providers}
    yield _gauges("oldest_due_seconds", "The longest wait of a due call.", "provider", due)
    breakers = {name: each.breaker_open for name, each in providers}
    yield _gauges("breaker_open", "Whether the breaker is open.", "provider", breakers)
    out = {name: each.unavailable is not None for name, each in providers}
    yield _gauges("provider_unavailable", "Whether nothing takes its calls.", "provider", out)
    if troubles := {name: each.troubles for name, each in providers if each.troubles is not None}:
        yield _of_accounts(troubles)
    yield CounterMetricFamily(
        "onceward_notifications_held_back",
        "Notifications that were not sent because of their entry's rate.",
        sum(count for meter, count in health.counts.items() if meter[0] == HELD_BACK),
    )


def _of_accounts(troubles: Mapping[str, Sequence[Trouble]]) -> Metric:
    family = GaugeMetricFamily(
        "onceward_accounts_in_trouble",
        "Tenants' own accounts that are not well.",
        labels=["provider", "health"],
    )
    for name, found in troubles.items():
        counts = Counter(each.diagnosis.health for each in found)
        for health in (each for each in Health if each not in WELL):
            family.add_metric([name, health], counts[health])
    return family


def _of_calls(health: ServiceHealth) -> Iterator[Metric]:
    counts, labels = health.counts, ["provider", "task"]
    # Prometheus sees no increase in a series that first appears above zero.
    series: set[tuple[str, ...]] = {
        (provider, Operation.SEND, seen)
        for provider in health.providers
        for seen in ObservationKind
    }
    series |= {meter[1:] for meter in counts if meter[0] == tally.CALLS}
    calls = CounterMetricFamily(
        "onceward_calls", "Calls to providers, by their answers.", labels=[*labels, "observation"]
    )
    for each in sorted(series):
        calls.add_metric(each, counts.get((tally.CALLS, *each), 0))
    durations = HistogramMetricFamily(
        "onceward_call_duration_seconds", "How long calls to providers took.", labels=labels
    )
    for each in sorted({each[:2] for each in series}):
        within = accumulate(counts.get((tally.BUCKET, *each, le), 0) for le in tally.BOUND_NAMES)
        seconds = counts.get((tally.MICROSECONDS, *each), 0) / 1e6
        durations.add_metric(each, list(zip(tally.BOUND_NAMES, within, strict=True)), seconds)
    yield from (calls, durations)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"onceward_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[Label, float]) -> Metric:
    family = GaugeMetricFamily(f"onceward_{name}", meaning, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family
