"""What the backlog, the inbox and a search read is checked against the events too."""

import pytest

from tests.audit.support import erase, faults, tamper
from tests.outage.terminal import in_doubt
from tests.recovery.support import declined
from tests.support.configs import LARGE


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("situation = NULL WHERE state = 'failed'", "situation"),
        ("situation = 'expired' WHERE state = 'failed'", "situation"),
        ("situation_since = situation_since * 2", "situation_since"),
        ("ballot = NULL", "ballot"),
        ("ballot_subject = 'other' WHERE state = 'pending'", "ballot_subject"),
    ],
)
def test_a_changed_column_is_found(world, change, named):
    world.configure(policy=[LARGE])
    in_doubt(world, ["ada"], declined(422))
    world.admit("bob", 20_000)
    world.clock.advance("30d")
    assert faults(world) == []
    tamper(world, f"UPDATE onceward_effects SET {change}")
    [fault] = faults(world)
    assert fault.endswith(f"differs from its events in {named}")


@pytest.mark.parametrize(
    "statement",
    ["UPDATE onceward_search_texts SET text = text || 'ada'", "DELETE FROM onceward_search_texts"],
)
def test_a_search_text_that_is_gone_or_keeps_erased_words_is_found(world, statement):
    in_doubt(world, ["ada"], declined(422), subject="ada")
    assert (erase(world, "ada")["effects"], faults(world)) == (1, [])
    tamper(world, statement)
    [fault] = faults(world)
    assert fault.endswith("differs from its events in search_text")
