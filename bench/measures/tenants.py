"""10,000 tenants, of which 1,000 are active, beside none"""

import statistics
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from bench.job import Scenario, credit
from bench.lab import Entrant, Lab
from bench.measures.memory import peak_megabytes
from bench.measures.tasks import Arm, ratio_by_round
from bench.report import Figure
from bench.systems.onceward import TYPE
from bench.systems.onceward_tenants import OncewardWithTenants, tenant_name
from bench.trial import Trial
from onceward.contract.operating.backlog import BacklogQuery
from onceward.contract.requests import NewPause, Proposal
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import pauses
from onceward.ledger.admission.propose import ProposalRequest, propose
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.use_case import unless_refused
from onceward.ledger.delivery.availability import Start, note_starts
from onceward.ledger.delivery.claim import claim
from onceward.ledger.queries.backlog import read_backlog
from onceward.process.service import Service
from onceward.process.settings import Settings

TENANTS, ACTIVE = 10_000, 1000
SPARE_SECONDS = 3600
CLAIMS = 200
BATCH = 200
LATER = timedelta(hours=1)


async def measure(lab: Lab, database: str) -> list[Figure]:
    count, active = (max(1, round(each * lab.scale)) for each in (TENANTS, ACTIVE))
    entrant = Entrant(OncewardWithTenants.name, Scenario(tenants=count, active_tenants=active))
    async with (
        lab.trial(database, entrant, SPARE_SECONDS) as many,
        lab.trial(database, Entrant("onceward", Scenario()), SPARE_SECONDS) as none,
    ):
        for trial in (many, none):  # Each active tenant's first effect is not measured.
            await trial.propose(effects=active)
            await trial.finish()
        found = [*onboarding(many), *await rates(lab, many, none)]
        found.append(Figure("peak memory", "MB", [await peak_megabytes(many, lab.seconds)]))
        many.system.kill()
        none.system.kill()
        return [*found, *at_rest(many, none)]


def onboarding(trial: Trial) -> list[Figure]:
    """A node that reloaded its tenants or principals would take ever longer."""
    assert isinstance(trial.system, OncewardWithTenants)
    times = trial.system.onboarding_ms
    tenth = max(1, len(times) // 10)
    first = Figure("adding the first tenth", "ms each", [statistics.median(times[:tenth])])
    last = Figure("the last tenth", "ms each", [statistics.median(times[-tenth:])])
    return [first, last, last.over(first)]


async def rates(lab: Lab, many: Trial, none: Trial) -> list[Figure]:
    ours, base = Arm.named("tenants", many.system.scenario), Arm.named("none", none.system.scenario)
    turns = [(ours, many), (base, none)]
    for _ in range(lab.rounds):
        turns.reverse()
        for arm, trial in turns:
            await arm.run(trial, lab.seconds)
    return [
        *(base.rate, ours.rate, ratio_by_round(ours.rate, base.rate, "x the rate")),
        *(base.processor_time, ours.processor_time),
        ratio_by_round(ours.processor_time, base.processor_time, "x the processor time"),
    ]


def at_rest(many: Trial, none: Trial) -> Iterator[Figure]:
    """Opens both stores in this process, on a clock that stands still."""
    now, scenario = datetime.now(UTC), many.system.scenario
    with (
        Service.open(Settings(database_url=many.system.database_url), clock=lambda: now) as ours,
        Service.open(Settings(database_url=none.system.database_url)) as theirs,
    ):
        ledger, staff = ours.ledger, credential_of("staff")
        compare = partial(idle_claim, ledger, theirs.ledger)
        yield from compare("no work")

        give_each_an_effect(ledger, scenario.tenants, now + LATER)
        yield from compare("none due")

        pause = ledger.run(pauses.pause, staff, NewPause(reason="It is being measured."))
        now += 2 * LATER
        find_nothing_ready(ledger)
        yield from compare("all paused")

        ledger.run(pauses.resume, staff, pause.id)
        faults = find_nothing_ready(ledger)
        yield from compare("all held")

        ledger.run(note_starts, faults[: scenario.active_tenants])
        read = partial(ledger.run, read_backlog, staff, BacklogQuery())
        yield Figure("backlog, a tenth unavailable", "ms", [milliseconds(read) for _ in range(5)])


def idle_claim(ours: Ledger, theirs: Ledger, state: str) -> list[Figure]:
    claims = [partial(ledger.run, claim, {}) for ledger in (ours, theirs)]
    pairs = [[milliseconds(each) for each in claims] for _ in range(CLAIMS)]
    if claims[0]().jobs:
        raise RuntimeError(f"A claim found work with {state}.")
    with_tenants, without = map(statistics.median, zip(*pairs, strict=True))
    return [
        Figure(f"idle claim, {state}", "ms", [with_tenants]),
        Figure(f"idle claim, {state} / none", "x", [with_tenants / without]),
    ]


def give_each_an_effect(ledger: Ledger, tenants: int, not_before: datetime) -> None:
    proposal = Proposal(type=TYPE, key="later", params=credit(0), not_before=not_before)
    requests = [ProposalRequest(credential_of(tenant_name(n)), proposal) for n in range(tenants)]
    for first in range(0, tenants, BATCH):
        for answer in ledger.run(propose, requests[first : first + BATCH]):
            unless_refused(answer)


def find_nothing_ready(ledger: Ledger) -> list[Start]:
    """Claims until there is no more to do, as a dispatcher would that has no tenant's secret."""
    faults = []
    while True:
        claimed = ledger.run(claim, {}, None, lambda _: False)
        faults += [Start(at, "no secret", each.tenant) for at, each in claimed.unready.items()]
        if claimed.again_in:
            return faults


def credential_of(principal: str) -> Credential:
    return Credential(principal, None, datetime.max.replace(tzinfo=UTC))


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)
