"""Refunds that name one charge in two ways, whose facts two nodes record at the same moment."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from onceward.catalog.loading.load import parse_catalog
from onceward.demo.stripe import Charge, FakeStripe
from tests.audit.support import faults
from tests.concurrency import database_errors
from tests.support.world import World, ok

pytestmark = pytest.mark.slow
ROUNDS = 8
RULE = {"name": "split", "per": "${facts.charge}", "when": "recent.amount > 100", "approvals": 1}
BUDGET = {"name": "each", "per": "${facts.customer}", "unit": "USD", "limit": 100, "window": "30d"}


@pytest.fixture
def stripe():
    with FakeStripe() as fake:
        fake.charges = [
            Charge(id=f"ch_{at}", payment_intent=f"pi_{at}", customer=f"cus_{at}", amount=1000)
            for at in range(ROUNDS)
        ]
        yield fake


def record_at_once(nodes, reports):
    start = threading.Barrier(len(nodes))

    def record(node, report):
        start.wait()
        node.record(report)

    with ThreadPoolExecutor(len(nodes)) as threads:
        list(threads.map(record, nodes, reports))


@pytest.mark.parametrize(
    ("limits", "loser"), [({"policy": [RULE]}, "pending"), ({"budgets": [BUDGET]}, "rejected")]
)
def test_the_second_of_two_counts_the_first(postgres_url, provider, stripe, limits, loser):
    config = {
        "providers": {"stripe": {"base_url": stripe.url, "rate": None}},
        "types": {"refund": {"use": "stripe.refund"}},
    }
    with World(postgres_url, provider) as world, world.another_node() as other:
        world.configure(catalog=parse_catalog(json.dumps(config | limits)))
        # Each judgement stays uncommitted for long enough that the other would overlook it.
        judged, linger = "NEW.state = 'authorized'", "PERFORM pg_sleep(0.02)"
        database_errors.add_trigger(postgres_url, "linger", "UPDATE", judged, linger, deferred=True)
        for at in range(ROUNDS):
            both = []
            for name, id in (("charge", f"ch_{at}"), ("payment_intent", f"pi_{at}")):
                params = {name: id, "amount": 60, "currency": "usd"}
                proposal = {"type": "refund", "key": id, "params": params}
                both.append(ok(world.call("agent", "POST", "/v1/effects", proposal), 201))
            record_at_once((world, other), [world.perform(job) for job in world.claim()])
            assert {world.status(each)[0] for each in both} == {"authorized", loser}
            world.work()
            assert {world.status(each)[0] for each in both} == {"verified", loser}
        assert [each.amount_refunded for each in stripe.charges] == [60] * ROUNDS
        assert faults(world) == []
