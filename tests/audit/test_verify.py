import dataclasses
from concurrent.futures import ThreadPoolExecutor

import pytest

from onceward.audit import checkpoints, verification
from onceward.audit.report import Report
from onceward.demo.provider import Reply
from onceward.domain.effect import history
from onceward.ledger.core.use_case import reads
from onceward.store.queries.history import events
from tests.audit.support import erase, faults, rows, tamper
from tests.simulation.rig import open_rig
from tests.simulation.run import simulate
from tests.support.configs import LARGE, proposal
from tests.support.world import ok

BUDGET = {"name": "daily", "unit": "USD", "limit": 10**6, "window": "day"}


@pytest.fixture
def sent(world):
    world.configure(policy=[LARGE], budgets=[BUDGET])
    effect = world.admit()
    world.work()
    return effect["id"]


def test_effects_in_every_kind_of_state_verify(world, provider, audit, sent):
    provider.script("lost", Reply(drop=True))
    provider.script("refused", Reply(apply=False, status=400))
    lost, _, large, _ = map(
        world.admit, ("lost", "refused", "large", "waits"), (1, 1, 20000, 20000)
    )
    ok(world.step("lead", large, "amend", params={"customer": "large", "amount": 15000}))
    ok(world.step("boss", large, "approve"))
    assert world.propose("greedy", 10**7).status_code == 409
    world.work(over="5m")
    ok(world.step("op", lost, "redeliver", accept_duplicate=True))
    world.claim()
    [(count,)] = rows(world, "SELECT count(*) FROM onceward_events")
    result = audit("verify")
    assert (result.status, result.out) == (
        0,
        f"Verified {count} events, 5 effects and 0 checkpoints.\n",
    )


@pytest.mark.slow
def test_a_history_verifies_while_several_nodes_write_it(world, monkeypatch, sent):
    monkeypatch.setattr(verification, "EFFECTS_AT_ONCE", 3)
    monkeypatch.setattr(checkpoints, "BATCH", 7)

    def write(name):
        with world.another_node() as node:
            for number in range(15):
                node.admit(f"{name}{number}")
                node.work()

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, name) for name in "abc"]
        while not all(each.done() for each in writers):
            checkpoints.make_checkpoint(world.ledger, world.service.audit_keys[0])
            assert faults(world) == []
    assert [each.exception() for each in writers] == [None] * 3
    assert faults(world) == []


EVENTS, EFFECTS = "onceward_events", "onceward_effects"
ITS = "WHERE stream LIKE 'eff%' AND seq"
TAMPERINGS = {
    f"UPDATE {EVENTS} SET actor = 'boss' {ITS} = 2": "event 2 has been altered",
    f"UPDATE {EVENTS} SET payload = replace(payload, '100', '10') {ITS} = 1": "has been altered",
    f"UPDATE {EVENTS} SET payload = NULL {ITS} = 2": "no erasure accounts for it",
    f"UPDATE {EVENTS} SET kind = 'invented' {ITS} = 2": "cannot be read",
    f"UPDATE {EVENTS} SET actor = 'boss' WHERE stream = 'config'": "config: event 1 has been",
    f"DELETE FROM {EVENTS} {ITS} = 1": "event 1 is missing",
    f"DELETE FROM {EVENTS} {ITS} > 2": "its row differs from its events",
    f"DELETE FROM {EVENTS} {ITS} > 0": "it has no events",
    f"UPDATE {EFFECTS} SET amount = 1": "its row differs from its events in amount",
    f"UPDATE {EFFECTS} SET document = replace(document, 'ada', 'eve')": "document.params",
    f"UPDATE {EFFECTS} SET document = 'x'": "in document",
    f"DELETE FROM {EFFECTS}": "it has events, but its row is gone",
    "UPDATE onceward_budget_lines SET amount = 40 WHERE amount = 100": "daily: spent is 60 less",
}


@pytest.mark.parametrize(("statement", "fault"), TAMPERINGS.items())
def test_tampering_is_named_and_exits_1(world, audit, sent, statement, fault):
    tamper(world, statement)
    result = audit("verify")
    assert (result.status, result.err[:6]) == (1, "Found ")
    assert fault in result.out


def test_an_open_effect_that_has_lost_its_due_time_is_a_fault(world):
    effect = world.admit()
    tamper(world, f"UPDATE {EFFECTS} SET due_at = NULL")
    assert faults(world) == [f"{effect['id']}: its next step is not scheduled"]


def test_a_database_with_no_history_is_not_reported_as_sound(audit, monkeypatch):
    monkeypatch.setenv("ONCEWARD_DATABASE_URL", "sqlite:///mistyped.db")
    result = audit("verify")
    assert (result.status, "Check ONCEWARD_DATABASE_URL" in result.err) == (1, True)


@pytest.mark.parametrize("end", ["min", "max"])
def test_either_end_cut_off_cleanly_fails_only_against_a_saved_checkpoint(world, audit, end):
    for name in ("ada", "bob", "cy"):
        world.admit(name)
    assert audit("checkpoint -o saved.json").status == 0
    assert audit("verify --checkpoint saved.json").out.endswith("and 2 checkpoints.\n")
    cut = f"(SELECT id FROM {EFFECTS} WHERE position = (SELECT {end}(position) FROM {EFFECTS}))"
    tamper(
        world,
        f"DELETE FROM {EVENTS} WHERE stream = {cut}",
        f"DELETE FROM {EFFECTS} WHERE id = {cut}",
    )
    assert "the checkpoint of 2031-03-04T12:00:00Z" in audit("verify").out
    tamper(world, "DELETE FROM onceward_checkpoints")
    assert audit("verify").status == 0
    assert "saved.json: it covers" in audit("verify --checkpoint saved.json").out
    world.admit("filler")
    result = audit("verify --checkpoint saved.json")
    assert (result.status, result.out) == (
        1,
        "saved.json: events have been changed, removed or added.\n",
    )


def test_a_rewrite_with_fresh_hashes_fails_against_a_saved_checkpoint(world, audit):
    effect = world.admit()
    audit("checkpoint -o saved.json")
    [entry] = world.ledger.run(reads(lambda uow: events.of_stream(uow.tx, effect["id"])))
    header = dataclasses.astuple(dataclasses.replace(entry, actor="boss"))[:6]
    forged = history.link(history.GENESIS, header, entry.changes, entry.payload_digest)
    tamper(
        world,
        f"UPDATE {EVENTS} SET actor = 'boss', hash = '{forged}' {ITS} = 1",
        f"UPDATE {EFFECTS} SET head = '{forged}'",
        "DELETE FROM onceward_checkpoints",
    )
    assert audit("verify").status == 0
    assert audit("verify --checkpoint saved.json").status == 1


@pytest.mark.parametrize(
    ("streams", "hiding"),
    [
        ("eff%", f"UPDATE {EFFECTS} SET position = -1"),
        ("config", f"UPDATE {EVENTS} SET seq = seq - 100 WHERE stream = 'config'"),
    ],
    ids=["effect", "config"],
)
def test_an_edit_is_not_hidden_by_numbering_it_before_the_start(world, audit, streams, hiding):
    world.admit()
    audit("checkpoint -o saved.json")
    tamper(world, f"UPDATE {EVENTS} SET actor = 'boss' WHERE stream LIKE '{streams}'", hiding)
    assert audit("verify --checkpoint saved.json").status == 1


def test_an_erasure_accounts_for_its_own_refusals_and_no_others(world):
    for subject in ("ada", "bob", "cy", "ada"):
        assert world.propose(amount=0, subject=subject).status_code == 422
    assert [erase(world, each)["refusals"] for each in ("cy", "ada")] == [1, 2]
    assert faults(world) == []
    tamper(world, f"UPDATE {EVENTS} SET payload = NULL WHERE kind = 'proposal_refused'")
    [fault] = faults(world)
    assert "no erasure accounts for" in fault


def test_an_old_checkpoint_holds_as_the_history_grows(world, audit):
    audit("checkpoint -o saved.json")
    batch = {"effects": [proposal(f"c{number}") for number in range(30)]}
    ok(world.call("agent", "POST", "/v1/effects/batch", batch))
    world.work()
    assert audit("verify --checkpoint saved.json").status == 0


@pytest.mark.slow
def test_no_fault_is_found_in_what_simulated_crashes_and_outages_leave_behind():
    report = Report(lambda fault: pytest.fail(f"seed {seed}: {fault}"))
    with open_rig() as rig:
        for seed in range(30):
            simulate(rig, seed)
            verification.verify(rig.service.ledger, report, {}, ())
    assert report.effects > 30


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_database_that_is_not_there_is_refused_and_not_made(audit, monkeypatch, tmp_path):
    monkeypatch.setenv("ONCEWARD_DATABASE_URL", "sqlite:///mistyped.db")
    result = audit("verify")
    assert (result.status, "No database is at" in result.err) == (1, True)
    assert not (tmp_path / "mistyped.db").exists()
