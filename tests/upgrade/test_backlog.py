"""What the backlog shows of the effects that a release stored."""

from datetime import timedelta

import pytest
from sqlalchemy import text

from onceward.domain.views import situations
from onceward.ledger.core.use_case import reads
from onceward.store.queries import effects
from tests.outage.backlog import counts
from tests.upgrade import dumps
from tests.upgrade.test_upgrade import RELEASES, Upgraded, world

__all__ = ["world"]

pytestmark = pytest.mark.empty_database


@reads
def stored_and_derived(uow):
    stored = dict(uow.tx.execute(text("SELECT id, situation FROM onceward_effects")).all())
    derived = {}
    for effect, _ in effects.by_id(uow.tx, stored):
        lasting = situations.lasting(effect, uow.type_of(effect).settings)
        derived[effect.id] = lasting and lasting.situation
    return stored, derived


def test_each_effect_is_given_the_situation_that_the_rule_gives_it(world):
    stored, derived = world.ledger.run(stored_and_derived)
    assert stored == derived
    assert counts(world)["paused"] == 2


@pytest.mark.parametrize(("days_old", "shown"), [(6, 2), (8, 0)])
def test_only_the_last_weeks_failures_are_unseen(
    database_url, provider, monkeypatch, days_old, shown
):
    age = timedelta(days=days_old) // timedelta.resolution
    expire = (
        f"UPDATE onceward_effects SET state = 'expired', updated_at = updated_at - {age} "
        "WHERE type = 'paused';"
    )
    load = dumps.load
    monkeypatch.setattr(dumps, "load", lambda url, dump: (load(url, dump), load(url, expire)))
    monkeypatch.setenv("BILLING_URL", provider.url)
    with Upgraded(RELEASES[0] / dumps.engine_of(database_url), database_url, provider) as old:
        assert len(old.items("/v1/effects", situation="expired")) == shown
