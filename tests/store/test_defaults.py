"""A stored effect leaves out its defaults, so changing one would change what is stored."""

import json

from onceward.domain.effect import history
from onceward.domain.effect.history import EFFECT_JSON
from onceward.store.engine.dialect import Access
from onceward.store.queries import effects
from onceward.store.queries.history import events
from tests.store.test_formats import column

# Any other member that can be left out is null, false, zero or empty.
DEFAULTS = {
    "Effect.state": "pending",
    "Effect.outcome": "not_happened",
    "Effect.cause": {"code": "permitted", "message": ""},
    "Effect.expires_in": "PT0S",
    "Effect.provenance": {
        "configs": [],
        "inferred": False,
        "voters": [],
        "senders": [],
        "automatic": False,
    },
    "Effect.charges_on_revival": 1,
    "Attempt.fate": "unknown",
}


def test_the_defaults_are_those_of_the_format():
    schema = EFFECT_JSON.json_schema()
    found = {
        f"{name}.{member}": rules["default"]
        for name, kind in {"Effect": schema, **schema["$defs"]}.items()
        for member, rules in kind.get("properties", {}).items()
        if rules.get("default")
    }
    assert found == DEFAULTS


def test_values_that_resemble_defaults_are_kept_exactly(world):
    id = world.admit()["id"]
    [(effect, _)] = world.service.database.transact(Access.READ, lambda tx: effects.by_id(tx, [id]))
    effect.params = {"z": None, "big": 2**70, "zero": 0.0, "no": False, "a": {}, "tenth": 0.1}
    effect.result, effect.reason = {}, ""
    read = EFFECT_JSON.validate_json(effects.encode(effect))
    assert read == effect
    assert repr(read.params) == repr(effect.params)


def test_nothing_is_stored_for_a_default_and_a_cause_is_stored_once_in_an_event(world):
    id = world.admit()["id"]
    world.work()
    [document] = column(world, "SELECT document FROM onceward_effects")
    assert not {"tenant", "votes", "erased"} & json.loads(document).keys()
    entries = world.service.database.transact(Access.READ, lambda tx: events.of_stream(tx, id))
    assert [each.payload.count('"cause"') for each in entries] == [1] * len(entries)
    assert history.rebuild(entries) == EFFECT_JSON.validate_json(document)
