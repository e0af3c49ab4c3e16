"""Short ways to say what these tests do again and again."""

import pytest

from onceward.domain.effect import history
from onceward.ledger.core.use_case import reads
from onceward.store.queries.history import events
from tests.support.configs import proposal
from tests.support.world import ok

on_one_database = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
"""For a test whose subject never reaches the database."""


def budget(limit, window="day", **keys):
    return {"name": "credits", "unit": "USD", "limit": limit, "window": window, **keys}


def figures(world, who="op", **query):
    """Held, spent and left, of the one budget that the query finds."""
    [found] = world.items("/v1/budgets", who, **query)
    return found["held"], found["spent"], found["left"]


def rules_of(effect):
    return [each["rule"] for each in effect["approval"]["rules"]]


def voters_of(effect):
    return [vote["by"] for vote in effect["approval"]["votes"]]


def kinds(world, effect):
    return [event["kind"] for event in world.events(effect)]


def change(world, name, **rights):
    return ok(world.call("admin", "PATCH", f"/v1/principals/{name}", rights))


def disable(world, name):
    return ok(world.call("admin", "POST", f"/v1/principals/{name}/disable"))


def whoami(world, token):
    return world.call(None, "GET", "/v1/whoami", headers={"Authorization": f"Bearer {token}"})


def race(nodes, requests):
    """Sends (who, path, body) all at once, through each node in turn."""
    return nodes[0].together(
        [
            nodes[at % len(nodes)].send(who, "POST", path, body)
            for at, (who, path, body) in enumerate(requests)
        ]
    )


def race_proposals(nodes, proposals):
    return race(nodes, [("agent", "/v1/effects", each) for each in proposals])


def many(count, amount, customer=None):
    return [proposal(customer or f"c{at}", amount, key=f"k{at}") for at in range(count)]


def chained(world, stream):
    """A stream's events, once its chain has verified."""
    entries = world.ledger.run(reads(lambda uow: events.of_stream(uow.tx, stream)))
    assert history.first_fault(entries) is None
    return [entry.view() for entry in entries]
