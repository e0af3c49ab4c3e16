"""`notify` with `after`."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import text

from onceward.catalog.checks.warnings import warnings_of
from onceward.catalog.loading.load import ConfigError
from onceward.catalog.notify import NotifySpec
from onceward.dispatch.dispatcher import standard_duties
from onceward.dispatch.reminding import ReminderMaker
from onceward.dispatch.summarizing import Summarizer
from onceward.ledger.delivery import reminding
from onceward.store.engine.dialect import Access
from tests.audit.support import erase
from tests.support.configs import LARGE, catalog, credit
from tests.support.world import ok

PARAMS = {"customer": "managers", "amount": 1, "memo": "${params.customer}"}
AT_ONCE = {"when": 'effect.state == "pending"', "type": "message", "params": PARAMS}
REMINDER = AT_ONCE | {"after": "2h"}
TYPES = {"credit": credit(), "message": credit()}


def configure(world, *entries):
    world.configure(types=TYPES, policy=[LARGE | {"approvals": 2}], notify=list(entries))


def remind(world):
    while not world.run(ReminderMaker(world.ledger).run_once()):
        pass


def told(world, after="0s", channel="managers"):
    world.work(over=after)
    remind(world)
    world.work()
    return sorted(request.json["memo"] for request in world.provider.received(channel))


def waits(world):
    query = text("SELECT effect FROM onceward_reminders")
    return world.service.database.transact(Access.READ, lambda tx: tx.execute(query).all())


def amend(world, effect, amount=20000):
    params = effect["params"] | {"amount": amount}
    ok(world.step("lead", effect, "amend", params=params))


@pytest.fixture
def effect(world):
    configure(world, REMINDER)
    return world.admit("ada", 15000, subject="ada@example.com")


def test_it_fires_once_when_the_time_is_up_and_adds_no_event(world, effect):
    assert told(world, "1h") == []
    ok(world.step("lead", effect, "approve"))  # One of two, so it is still pending.
    events = world.events(effect)
    assert told(world, "3599s") == []
    assert told(world, "1s") == told(world, "10h") == ["ada"]
    assert world.events(effect) == events


def test_a_dispatcher_has_the_duty(world):
    assert ReminderMaker in map(type, standard_duties(world.service))


def test_each_group_hears_in_its_turn(world):
    leads = AT_ONCE | {"params": PARAMS | {"customer": "leads"}}
    finance = REMINDER | {"params": PARAMS | {"customer": "finance"}}
    configure(world, leads, REMINDER, REMINDER, finance, REMINDER | {"after": "5h"})
    world.admit("ada", 15000)
    assert (told(world, channel="leads"), told(world)) == (["ada"], [])
    assert told(world, "2h") == told(world, channel="finance") == ["ada"]
    assert (told(world, "3h"), told(world, channel="leads")) == (["ada", "ada"], ["ada"])


def test_the_wait_ends_with_its_condition(world, effect):
    ok(world.step("lead", effect, "reject"))
    assert (waits(world), told(world, "3h")) == ([], [])


def test_an_amendment_starts_it_again_before_and_after_it_has_fired(world, effect):
    world.work(over="1h")
    amend(world, effect)
    assert (told(world, "119m"), told(world, "1m")) == ([], ["ada"])
    amend(world, effect, 30000)
    assert (told(world, "119m"), told(world, "1m")) == (["ada"], ["ada", "ada"])


def test_a_redelivery_starts_it_again(world, effect):
    assert told(world, "2h") == told(world, "22h") == ["ada"]
    assert ok(world.step("op", effect, "redeliver"))["state"] == "pending"
    assert (told(world, "119m"), told(world, "1m")) == (["ada"], ["ada", "ada"])


def test_after_downtime_it_is_late_but_not_for_an_expiry_that_no_sweep_has_seen(world, effect):
    world.admit("brief", 15000, expires_in="3h")
    world.clock.advance("5h")
    with world.another_node() as restarted:
        remind(restarted)
    assert told(world) == told(world, "1h") == ["ada"]


def test_two_nodes_make_each_once(world, monkeypatch):
    monkeypatch.setattr(reminding, "MOST_AT_ONCE", 2)
    configure(world)
    names = [f"c{number:02}" for number in range(12)]
    for name in names:
        world.admit(name, 15000)
    world.clock.advance("2h")
    configure(world, REMINDER)
    with world.another_node() as other, ThreadPoolExecutor() as pool:
        list(pool.map(remind, [world, other]))
    assert told(world) == names


def test_the_rate_holds_back_and_sums_up(world):
    configure(world, REMINDER | {"rate": "2/h"})
    for number in range(5):
        world.admit(f"c{number}", 15000)
    assert len(told(world, "2h")) == len(told(world, "1h")) == 2
    world.run(Summarizer(world.ledger).run_once())
    assert len(told(world, "5h")) == 3


def test_a_new_reminder_covers_open_effects_from_when_their_condition_began(world):
    configure(world)
    voted, amended, rejected = (world.admit(name, 15000) for name in ("ada", "bob", "cy"))
    world.work(over="90m")
    ok(world.step("lead", voted, "approve"))
    amend(world, amended)
    ok(world.step("lead", rejected, "reject"))
    world.work(over="1h")
    configure(world, REMINDER, REMINDER | {"when": 'effect.state == "rejected"'})
    assert waits(world) == []  # Applying it read no effect.
    assert told(world) == told(world, "59m") == ["ada"]
    assert told(world, "1m") == told(world, "5h") == ["ada", "bob"]


def test_new_wording_keeps_the_waits_and_repeats_nothing(world, effect):
    world.work(over="1h")
    world.admit("bob", 15000)
    assert told(world, "1h") == ["ada"]
    configure(world, REMINDER | {"params": PARAMS | {"memo": "see ${params.customer}"}})
    assert (told(world), told(world, "1h")) == (["ada"], ["ada", "see bob"])


def test_removing_it_ends_its_waits_and_putting_it_back_does_not_repeat_it(world, effect):
    assert told(world, "2h") == ["ada"]
    world.admit("bob", 15000)
    configure(world)
    assert (waits(world), told(world, "3h")) == ([], ["ada"])
    configure(world, REMINDER)
    assert told(world) == ["ada", "bob"]


def test_erasure_leaves_no_wait(world):
    configure(world, REMINDER | {"when": 'effect.state == "rejected"'})
    effect = world.admit("ada", 15000, subject="ada@example.com")
    ok(world.step("lead", effect, "reject"))
    assert len(waits(world)) == 1
    erase(world, "ada@example.com")
    assert (waits(world), told(world, "3h")) == ([], [])


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_steps_gives_what_a_simple_model_does(world, seed):
    chance, since, effects, expected = random.Random(seed), {}, {}, Counter()
    configure(world, REMINDER | {"rate": "none"})
    for turn in range(30):
        name, step = chance.choice("abc"), chance.choice(["amend", "reject", "wait", "wait"])
        if name not in effects:
            effects[name], since[name] = world.admit(f"{name}{turn}", 15000), world.clock.now
        elif step == "amend":
            amend(world, effects[name], 20000 + turn)
            since[name] = world.clock.now
        elif step == "reject":
            ok(world.step("lead", effects.pop(name), "reject"))
            since.pop(name, None)
        world.clock.advance("40m")
        if chance.random() < 0.7:  # Otherwise every dispatcher is down.
            remind(world)
            for each in [n for n in since if world.clock.now - since[n] >= timedelta(hours=2)]:
                expected[effects[each]["params"]["customer"]] += 1
                del since[each]
    made = world.items("/v1/effects", principal="onceward")
    assert expected and Counter(each["params"]["memo"] for each in made) == expected


@pytest.mark.parametrize(
    ("keys", "is_late"),
    [
        ({"after": "24h"}, True),
        ({"after": "2d", "when": "effect.state in ['authorized', 'pending']"}, True),
        ({"after": "23h"}, False),
        ({"after": "2d", "when": "effect.needs_operator"}, False),
        ({"after": "2d", "when": 'effect.state != "pending"'}, False),
    ],
)
def test_check_warns_of_a_reminder_that_an_expiry_forestalls(keys, is_late):
    loaded = catalog("http://127.0.0.1:9", types=TYPES, notify=[REMINDER | keys])
    found = [each for each in warnings_of(loaded.config) if each.startswith("notify.0.after")]
    assert ["of credit (24h) expires" in each for each in found] == [True] * is_late


@pytest.mark.parametrize("after", ["0s", "soon", -1])
def test_after_must_be_a_duration_above_zero(after):
    with pytest.raises(ConfigError, match=r"notify\.0\.after"):
        catalog("http://127.0.0.1:9", types=TYPES, notify=[REMINDER | {"after": after}])


def test_an_entry_without_it_keeps_the_document_that_its_key_is_made_from():
    assert NotifySpec(when="true", type="message", params={}).document() == (
        '{"params":{},"rate":"30/h","type":"message","types":["*"],"when":"true"}'
    )
