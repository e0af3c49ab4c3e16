"""A vote that was lost before the attempt makes nobody its approver."""

from onceward.domain.effect import history
from onceward.domain.effect.provenance import Provenance
from tests.audit.support import erase, faults
from tests.audit.test_questions import assert_the_migration_finds_the_same, found, migrate_again
from tests.support.configs import LARGE
from tests.support.world import ok


def disable(world, name):
    ok(world.call("admin", "POST", f"/v1/principals/{name}/disable"))


def test_a_revocation_also_takes_away_the_votes_that_no_longer_count(world):
    world.configure(policy=[LARGE | {"approvals": 3}])
    effect = world.admit("ada", 20_000, subject="ada")
    for voter in ("lead", "boss"):
        ok(world.step(voter, effect, "approve"))
    disable(world, "boss")

    approval = ok(world.step("lead", effect, "revoke"))["approval"]

    assert approval["votes"] == approval["approvers"] == found(world, approver="boss") == []
    assert faults(world) == []
    assert_the_migration_finds_the_same(world)


def test_the_first_releases_payloads_tell_of_it_and_an_erasure_keeps_that(world, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr(Provenance, "voided_by", lambda *_: ())
        as_released.setattr(history, "_naming", lambda *_: {})
        world.configure(policy=[LARGE])
        effect = world.admit("ada", 20_000, subject="ada")
        ok(world.step("lead", effect, "approve"))
        disable(world, "lead")
        world.work()
        world.configure(policy=[])
        ok(world.step("boss", effect, "approve"))  # No rule asks for it, so it is no vote.
        world.work()
    assert world.provider.applied("ada") == 1

    migrate_again(world)

    for _ in ("before the erasure", "after it"):
        assert (found(world, automatic=True), found(world, approver="lead")) == (["ada"], [])
        assert faults(world) == []
        erase(world, "ada")
    assert world.get(effect)["erased"]
