"""10,000 tenants, of which 1,000 are active, beside none"""

import statistics
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from bench.arms import Arm, compare
from bench.job import Scenario, credit
from bench.lab import Entrant, Lab
from bench.report import Figure
from bench.systems.onceward import TYPE
from bench.systems.onceward_tenants import OncewardWithTenants, tenant_name
from bench.trial import Trial
from bench.usage import milliseconds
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
    count, active = lab.scaled(TENANTS), lab.scaled(ACTIVE)
    entrant = Entrant(OncewardWithTenants.name, Scenario(tenants=count, active_tenants=active))
    async with (
        lab.trial(database, entrant, SPARE_SECONDS) as many,
        lab.trial(database, Entrant("onceward", Scenario()), SPARE_SECONDS) as none,
    ):
        for trial in (many, none):  # Each active tenant's first effect is not measured.
            await trial.propose(effects=active)
            await trial.finish()
        found = [*onboarding(many), *await compare(lab, Arm("tenants", many), Arm("none", none))]
        found.append(Figure("peak memory", "MB", [await many.peak_megabytes(lab.seconds)]))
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


def at_rest(many: Trial, none: Trial) -> Iterator[Figure]:
    """Opens both stores in this process, on a clock that stands still."""
    now, scenario = datetime.now(UTC), many.system.scenario
    with (
        Service.open(Settings(database_url=many.system.database_url), clock=lambda: now) as ours,
        Service.open(Settings(database_url=none.system.database_url)) as theirs,
    ):
        ledger, staff = ours.ledger, credential_of("staff")
        claims_with = partial(idle_claim, ledger, theirs.ledger)
        yield from claims_with("no work")

        give_each_an_effect(ledger, scenario.tenants, now + LATER)
        yield from claims_with("none due")

        pause = ledger.run(pauses.pause, staff, NewPause(reason="It is being measured."))
        now += 2 * LATER
        find_nothing_ready(ledger)
        yield from claims_with("all paused")

        ledger.run(pauses.resume, staff, pause.id)
        faults = find_nothing_ready(ledger)
        yield from claims_with("all held")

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
