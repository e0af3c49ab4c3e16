from dataclasses import replace

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from onceward.demo.provider import Reply
from onceward.domain.effect import history
from onceward.store.engine.dialect import Access
from onceward.store.queries import effects
from onceward.store.queries.history import events
from tests.support.configs import KEY, LARGE, READ_BACK, SECRET, credit
from tests.support.world import ok


@pytest.fixture
def stored(world, provider):
    """The row and the events of an effect with an eventful life."""
    world.configure(
        types={"credit": credit(recovery={"idempotency": KEY}, evidence=READ_BACK)}, policy=[LARGE]
    )
    provider.script("zoë", Reply(drop=True), Reply(status=401, body=f"bad key {SECRET}"))
    effect = world.admit("zoë", 15000, reason="A \u2028 strange \U0001f600 reason.")
    ok(world.step("lead", effect, "amend", params={"customer": "zoë", "amount": 12000}))
    ok(world.step("boss", effect, "approve"))
    world.work(over="1m")
    assert world.get(effect)["state"] == "verified"

    def read(tx):
        return effects.by_id(tx, [effect["id"]])[0], events.of_stream(tx, effect["id"])

    return world.service.database.transact(Access.READ, read)


def test_the_row_is_the_sum_of_its_events_and_holds_no_secret(stored):
    (effect, head), entries = stored
    assert history.rebuild(entries) == effect
    assert (history.first_fault(entries), entries[-1].hash) == (None, head)
    assert SECRET not in repr(stored)


def test_any_edit_breaks_the_chain(stored):
    _, entries = stored
    edits = {
        "actor": "boss2",
        "changes": "{}",
        "payload": "{}",
        "state": None,
        "at": entries[-1].at,
    }
    for field, value in [*edits.items(), ("payload", None)]:
        edited = [entries[0], replace(entries[1], **{field: value}), *entries[2:]]
        assert "event 2" in history.first_fault(edited), field
    assert history.first_fault(entries[1:]) == "event 1 is missing"


def test_the_database_refuses_to_change_history(world):
    world.admit()
    statements = [
        "UPDATE onceward_events SET actor = 'x'",
        "UPDATE onceward_events SET payload = '{}'",
        "DELETE FROM onceward_events",
        "TRUNCATE onceward_events"
        if "postgres" in world.database_url
        else "INSERT OR REPLACE INTO onceward_events SELECT * FROM onceward_events",
    ]
    for statement in statements:
        with (
            world.service.database.dialect.engine.connect() as connection,
            pytest.raises(DBAPIError, match="append-only"),
        ):
            connection.execute(text(statement))
