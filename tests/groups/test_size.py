"""The largest group is frozen whole from a few documents, and one effect more is refused."""

import pytest

from bench.store import opened
from onceward.contract.operating.group_steps import MAX_GROUP
from onceward.store.queries import effects
from tests.groups.support import ask, items, previewed, start, take_turns, undelivered
from tests.support.world import ok, refusal

pytestmark = pytest.mark.slow


def test_the_largest_group(world, monkeypatch):
    [original] = undelivered(world, 1)
    with opened(world.database_url) as store:
        store.copy_effects({original["id"]: MAX_GROUP}, world.clock.now)
    assert refusal(ask(world, "redeliver")) == (413, "too_large")
    ok(world.step("op", original, "cancel"))
    decoded, decode = [], effects.decode
    monkeypatch.setattr(effects, "decode", lambda *row: decoded.append(row) or decode(*row))

    group = previewed(world, "cancel")

    assert (group["count"], group["totals"][0]["amount"]) == (MAX_GROUP, 100 * MAX_GROUP)
    assert len(decoded) == 1
    ok(start(world, group))
    take_turns(world, group, 100)
    assert len(items(world, group, result="done", limit=500)) == 100
