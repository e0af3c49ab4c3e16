"""A burst makes no routine work dearer, though PostgreSQL's statistics date from a quiet time."""

import psycopg
import pytest

from onceward.ledger.core.use_case import reads
from onceward.ledger.delivery.claim import claim
from onceward.ledger.delivery.sweep import sweep
from onceward.ledger.loaders.ballots import Ballots
from tests.scale.test_large_store import work_of
from tests.support.configs import LARGE, proposal
from tests.support.world import ok

BURST = 200
LATER = {"not_before": "2031-03-04T12:01:00Z"}


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
@pytest.mark.parametrize("tenant", [None, "acme"])
def test_finding_the_next_work_does_not_read_the_whole_burst(world, tenant):
    def propose(name, **keys):
        effects = [proposal(f"{name}-{number}", **keys) for number in range(BURST)]
        ok(world.call(tenant or "agent", "POST", "/v1/effects/batch", {"effects": effects}))

    world.configure(policy=[LARGE])
    if tenant:
        world.onboard(tenant)
    propose("before")
    while len(world.provider.credits) < BURST:
        world.work()
    with psycopg.connect(world.database_url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        connection.execute("ALTER TABLE onceward_effects SET (autovacuum_enabled = false)")
    propose("later", **LATER)
    propose("large", amount=20_000)

    operator = world.service.authenticator.signer.verify(world.token("op"))
    ballots = reads(lambda uow: Ballots.load(uow, uow.caller(operator)))
    work = {
        "claim": work_of(world, claim, {}),
        "sweep": work_of(world, sweep),
        "inbox": work_of(world, ballots),
    }
    assert {name: done for name, done in work.items() if done >= BURST / 10} == {}
