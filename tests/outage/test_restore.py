"""A backup is taken, the service goes on, and the backup is restored."""

import sqlite3
import subprocess
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from onceward.cli.admin import backups
from onceward.contract.primitives import format_time
from onceward.ledger.admin import restore
from onceward.ledger.queries.health import report
from onceward.store.queries import group_steps
from tests.console.support import Visitor
from tests.groups.support import previewed, run, start, started, take_turns
from tests.notify import test_reminders as reminders
from tests.outage.terminal import STEADY, credited, in_doubt, named, queued
from tests.recovery.support import REQUEST_LOST, declined, recovering, spent
from tests.support import postgres
from tests.support.configs import KEY, LARGE, LOOKUP, PRECONDITION, credit
from tests.support.world import World, ok, refusal
from tests.tasks.support import new, replayed

KINDS = {
    "key": recovering(idempotency=KEY),
    "lookup": recovering(lookup=LOOKUP),
    "both": recovering(idempotency=KEY, lookup=LOOKUP),
    "neither": credit(),
}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database_url(request):
    """On PostgreSQL, each of these tests runs pg_dump and pg_restore."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def back_up(world, onceward, terminal_at, request, monkeypatch):
    """Returns what restores the backup: as a world of its own, with a terminal on it."""

    def take():
        world.ledger.run(report, {}, dispatching=True)
        if world.database_url.startswith("sqlite"):
            onceward("backup copy.db")
            url = f"sqlite:///{Path('copy.db').absolute()}"
        else:
            programs = (postgres.find_programs() / "initdb").resolve().parent
            url = request.getfixturevalue("cluster").create_database()
            dump = [programs / "pg_dump", "--format=custom", "--file=dump", world.database_url]
            subprocess.run(dump, check=True)
            subprocess.run([programs / "pg_restore", "--dbname", url, "dump"], check=True)

        def bring_back():
            again = stack.enter_context(World(url, world.provider, clock=world.clock))
            again.tokens = dict(world.tokens)
            return again, terminal_at(again)

        world.clock.advance("1s")
        return bring_back

    monkeypatch.setattr(backups, "datetime", SimpleNamespace(now=lambda _zone: world.clock.now))
    for name in ("agent", "lead", "op"):
        world.token(name)
    with ExitStack() as stack:
        yield take


def resume(onceward):
    [pause] = onceward("pauses list --json").json
    onceward(f"pauses remove {pause['id']}")


def standings(world):
    return Counter((each["state"], each["outcome"]) for each in world.items("/v1/effects"))


def test_a_backup_revives_no_session_and_people_can_sign_in_while_sends_are_held(world, back_up):
    lead = Visitor(world).sign_in("lead")
    cookies = dict(lead.http.cookies)
    bring_back = back_up()
    lead.submit(lead.open(), "sign-out")
    world, onceward = bring_back()
    copy = Visitor(world)
    copy.http.cookies = cookies
    assert copy.open().url.path == "/console/sign-in"
    assert Visitor(world).sign_in("op").open("/backlog").url.path == "/console/backlog"
    onceward("restored")
    assert copy.open().url.path == "/console/sign-in"


def test_a_backup_is_known_as_one_and_sends_nothing_until_it_is_dealt_with(world, back_up):
    world.admit()
    bring_back = back_up()
    world.work()
    world, onceward = bring_back()
    world.work(over="1h")
    assert credited(world) == {"ada": 1}
    assert "is a backup" in onceward("doctor", status=1).out
    only_new = f"restored --only-new --backup-at {format_time(world.clock.now)}"
    assert "without --only-new first" in onceward(only_new, status=1).err
    assert "Put in doubt: 1" in onceward("restored").out
    assert "is a backup" not in onceward("doctor", status=1).out


def test_a_database_that_was_moved_while_nothing_ran_goes_on_at_an_operators_word(world, back_up):
    world.admit()
    world, onceward = back_up()()
    assert "no longer held" in onceward("restored --nothing-lost").out
    world.work()
    assert credited(world) == {"ada": 1}
    [said] = [each for each in world.items("/v1/events", "admin") if each["kind"] == "restored"]
    assert "nothing was lost" in said["data"]["reason"]


def test_during_a_hold_no_effect_claims_that_it_did_not_happen(world, back_up):
    effect = world.admit(expires_in="1m")
    world.clock.advance("2m")
    world.work()
    bring_back = back_up()
    ok(world.step("op", effect, "redeliver"))
    world.work()
    world, _ = bring_back()
    assert world.get(effect)["advice"].startswith("It may or may not have happened")


def test_a_reminder_is_made_after_a_hold_and_not_during_it(world, back_up):
    reminders.configure(world, reminders.REMINDER)
    world.admit("ada", 15_000)
    world, onceward = back_up()()

    assert reminders.told(world, "3h") == [] == world.items("/v1/effects", type="message")
    onceward("restored --nothing-lost")
    assert reminders.told(world) == reminders.told(world, "3h") == ["ada"]


def test_a_lost_compensation_is_found_whoever_asks_for_it_again(world, back_up):
    undo = {"type": "debit", "params": {"customer": "undo", "amount": 1}}
    world.configure(types={"credit": credit(compensation=undo), "debit": KINDS["lookup"]})
    world.enrol("second op", "operator")
    effect, backup_at = world.admit(), format_time(world.clock.now)
    world.work()
    bring_back = back_up()
    ok(world.step("op", effect, "compensate"))
    world.work()
    world, onceward = bring_back()
    assert world.step("second op", effect, "compensate").status_code == 503
    onceward("restored")
    again = ok(world.step("second op", effect, "compensate"))
    onceward(f"restored --only-new --backup-at {backup_at}")
    resume(onceward)
    world.work(over="30m")
    assert (world.get(again)["state"], credited(world)["undo"]) == ("verified", 1)


def test_a_snapshot_put_back_under_a_running_process_is_dated_by_its_last_heartbeat(
    sqlite_url, provider
):
    with (
        World(sqlite_url, provider) as world,
        world.another_node() as other,
        closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as live,
        closing(sqlite3.connect(":memory:")) as snapshot,
    ):
        taken_at = world.clock.now
        live.backup(snapshot)
        world.clock.advance("3h")
        world.admit()
        snapshot.backup(live)
        for node in (other, world):
            node.ledger.run(report, {}, dispatching=True)
        assert world.ledger.run(restore.noticed_gap).since == taken_at


@pytest.mark.parametrize("kind", KINDS)
def test_ten_that_went_after_the_backup_are_in_doubt_and_none_is_repeated(world, back_up, kind):
    world.configure(types={"credit": KINDS[kind]}, policy=[LARGE])
    for effect in queued(world, named("c", 10), amount=20_000):
        ok(world.step("lead", effect, "approve"))
    bring_back = back_up()
    world.work()
    world, onceward = bring_back()

    assert "Would be put in doubt: 10" in onceward("restored --dry-run").out
    assert onceward("pauses list --json").json == []
    assert "Put in doubt: 10" in onceward("restored").out
    assert standings(world) == {("ambiguous", "unknown"): 10}
    world.work("5m")
    assert len(world.provider.requests) == 10

    resume(onceward)
    world.work("5m")
    end = ("ambiguous", "unknown") if kind == "neither" else ("verified", "happened")
    assert standings(world) == {end: 10}
    assert credited(world) == Counter(named("c", 10))
    onceward("audit verify")


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_resent_under_a_key_that_may_have_lapsed(world, back_up, kind):
    world.configure(types={"credit": KINDS[kind]})
    world.admit()
    bring_back = back_up()
    world.work("2h")
    world.provider.forget_keys()
    world, onceward = bring_back()
    onceward("restored")
    resume(onceward)
    world.work("5m")
    assert len(world.provider.requests) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_what_was_pending_may_have_gone_and_never_goes_unapproved(world, back_up, kind):
    world.configure(types={"credit": KINDS[kind]}, policy=[LARGE])
    approved, waiting = queued(world, ["ada", "bob"], amount=20_000)
    bring_back = back_up()
    ok(world.step("lead", approved, "approve"))
    world.work()
    world, onceward = bring_back()
    onceward("restored")
    assert standings(world) == {("ambiguous", "unknown"): 2}
    resume(onceward)
    world.work("5m")
    assert len(world.provider.requests) == 1

    if kind == "key":
        onceward("effects bulk redeliver --next-step redeliver --reason Restored. --yes")
    if kind == "neither":
        assert world.get(waiting)["next_step"] == "resolve"
        return
    assert world.get(waiting)["state"] == "pending"
    onceward("effects bulk approve --state pending --yes", who="lead")
    world.work("5m")
    assert standings(world) == {("verified", "happened"): 2}
    assert credited(world) == {"ada": 1, "bob": 1}


def test_what_has_expired_by_now_may_have_gone_in_time(world, back_up):
    world.configure(types={"credit": KINDS["lookup"]})
    sent, unsent = world.admit(), world.admit("bob", not_before="2031-03-04T13:00:00Z")
    bring_back = back_up()
    world.work()
    world.clock.advance("3d")
    world, onceward = bring_back()
    onceward("restored")
    resume(onceward)
    world.work("5m")
    assert [world.get(each)["state"] for each in (sent, unsent)] == ["verified", "expired"]
    assert credited(world) == {"ada": 1}


def test_what_the_restored_service_expired_before_the_step_is_doubted_too(world, back_up):
    world.configure(types={"credit": KINDS["lookup"]})
    effect, backup_at = world.admit(), format_time(world.clock.now)
    bring_back = back_up()
    world.work()
    world.clock.advance("3d")
    world, onceward = bring_back()
    onceward("restored --nothing-lost")  # Wrongly, which leaves it as if it had gone unnoticed.
    world.work()
    assert world.get(effect)["state"] == "expired"
    onceward(f"restored --backup-at {backup_at}")
    onceward("effects bulk reconcile --next-step reconcile --yes")
    assert world.get(effect)["state"] == "verified"


def test_a_dependant_may_have_followed_its_dependency(world, back_up):
    world.configure(types={"credit": KINDS["lookup"]})
    for first, second in (("ada", "bob"), ("eve", "joe")):
        when = {"not_before": "2031-03-04T12:01:00Z"} if first == "eve" else {}
        world.admit(second, after={"first": world.admit(first, **when)["id"]})
    bring_back = back_up()
    world.work()
    world.clock.advance("2m")
    world, onceward = bring_back()
    onceward("restored")
    resume(onceward)
    world.work("10m")
    assert [credit.customer for credit in world.provider.credits] == ["ada", "bob", "eve", "joe"]
    assert standings(world) == {("verified", "happened"): 4}


def test_a_failure_may_have_been_redelivered_and_only_a_person_sends_it_again(world, back_up):
    budget = {"name": "all", "unit": "USD", "limit": 1000, "window": "total"}
    world.configure(types={"credit": KINDS["lookup"]}, budgets=[budget])
    [old] = in_doubt(world, ["old"], declined(400))
    world.clock.advance("8d")
    redelivered, left = in_doubt(world, ["ada", "bob"], declined(400))
    bring_back = back_up()
    ok(world.step("op", redelivered, "redeliver"))
    world.work()
    world, onceward = bring_back()
    assert "doubt: 3" in onceward("restored --dry-run --closed-since 2031-01-01T00:00:00Z").out
    assert "2 that stood as failed" in onceward("restored").out
    assert spent(world) == 200
    resume(onceward)
    world.work("5m")

    onceward("effects bulk reconcile --next-step reconcile --yes")
    assert world.get(left)["next_step"] == "resolve"
    onceward("effects bulk resolve --outcome not_happened --verdict not_happened --reason R -y")
    states = [world.get(each)["state"] for each in (old, redelivered, left)]
    assert states == ["failed", "verified", "failed"]
    assert (credited(world), spent(world)) == ({"ada": 1}, 100)
    onceward("audit verify")


def test_absence_under_an_old_ref_does_not_advise_sending_a_dead_letter(world, back_up):
    world.configure(types={"credit": recovering(lookup=LOOKUP | {"within": "1s"})})
    world.provider.lookup_status = 503
    [effect] = in_doubt(world, ["ada"], REQUEST_LOST)
    world.work("5m")
    world.provider.lookup_status = 200
    bring_back = back_up()
    for step in ("reconcile", "redeliver"):
        ok(world.step("op", effect, step))
    world.work()
    world, onceward = bring_back()
    onceward("restored")
    world.work("5m")
    onceward("effects bulk reconcile --unresolved --yes")
    assert credited(world) == {"ada": 1}
    assert world.get(effect)["next_step"] == "resolve"


def test_a_failure_whose_identity_another_has_taken_does_not_stop_the_step(world, back_up):
    world.configure(types={"credit": credit(unique_by="${params.customer}")})
    in_doubt(world, ["ada"], declined(400))
    world.admit(key="second")
    world, onceward = back_up()()
    assert "Put in doubt: 2" in onceward("restored").out
    assert world.propose(key="third").json()["code"] == "duplicate_intent"


def test_what_cannot_have_gone_is_left_alone(world, back_up):
    world.configure(policy=[LARGE])
    world.admit("done")
    world.work()
    ok(world.step("lead", world.admit("no", 20_000), "reject"))
    ok(world.step("op", world.admit("withdrawn"), "cancel"))
    world.admit("later", not_before="2031-03-04T18:00:00Z")
    before = world.items("/v1/effects")
    world, onceward = back_up()()
    assert "Put in doubt: 0" in onceward("restored").out
    resume(onceward)
    assert world.items("/v1/effects") == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_proposal_that_the_backup_never_saw_is_not_sent_twice(world, back_up, kind):
    world.configure(types={"credit": KINDS[kind]})
    known, backup_at = world.admit("known"), format_time(world.clock.now)
    bring_back = back_up()
    world.admit()
    world.work("2h")
    world.provider.forget_keys()
    world, onceward = bring_back()
    onceward("restored")
    settled = ok(world.step("op", known, "resolve", outcome="happened"))

    replay = world.admit()
    assert "doubt: 1" in onceward(f"restored --only-new --backup-at {backup_at}").out
    assert world.get(replay)["outcome"] == "unknown"
    assert world.get(known)["version"] == settled["version"]
    resume(onceward)
    world.work("5m")
    assert credited(world) == {"known": 1, "ada": 1}


def test_a_replay_that_expired_under_the_pause_is_doubted_too(world, back_up):
    world.configure(types={"credit": KINDS["lookup"] | {"expires_in": "10m"}})
    backup_at, bring_back = format_time(world.clock.now), back_up()
    world.admit()
    world.work()
    world, onceward = bring_back()
    onceward("restored")
    replay = world.admit()
    world.work("15m")
    assert world.get(replay)["state"] == "expired"

    onceward(f"restored --only-new --backup-at {backup_at}")
    resume(onceward)
    onceward("effects bulk redeliver --state expired --reason Restored. --yes")
    world.work("5m")
    assert credited(world) == {"ada": 1}
    onceward("effects bulk reconcile --next-step reconcile --yes")
    assert world.get(replay)["state"] == "verified"
    assert "doubt: 0" in onceward(f"restored --only-new --backup-at {backup_at}").out


def test_the_step_may_be_run_again(world, back_up, monkeypatch):
    monkeypatch.setattr(restore, "MOST_AT_ONCE", 2)
    world.configure(types={"credit": KINDS["lookup"]}, billing=STEADY)
    in_doubt(world, ["refused"], declined(400))
    queued(world, named("c", 5))
    world, onceward = back_up()()
    onceward("restored")
    once = [(each["ref"], each["attempts"]) for each in world.items("/v1/effects")]
    assert "Put in doubt: 6" in onceward("restored").out
    assert [(each["ref"], each["attempts"]) for each in world.items("/v1/effects")] == once
    resume(onceward)
    world.work("5m")
    assert credited(world) == Counter(named("c", 5))


def test_a_bad_time_is_refused_before_anything_is_paused(onceward):
    for flags, words in {
        "--backup-at yesterday": "with its zone",
        "--backup-at 2031-03-04T11:00:00": "with its zone",
        "--closed-since 2040-01-01T00:00:00Z": "in the future",
        "--only-new": "--backup-at",
    }.items():
        assert words in onceward(f"restored {flags}", status=1).err
    assert onceward("pauses list --json").json == []


def test_a_backup_is_private_and_never_overwrites(world, onceward):
    if not world.database_url.startswith("sqlite"):
        assert "pg_dump" in onceward("backup copy.db", status=1).err
        return
    onceward("backup copy.db")
    copy = Path("copy.db").read_bytes()
    world.admit()
    assert "never overwrites" in onceward("backup copy.db", status=1).err
    assert "Cannot write" in onceward("backup nowhere/copy.db", status=1).err
    assert Path("copy.db").read_bytes() == copy
    assert Path("copy.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("kind", ["key", "lookup", "both"])
def test_absence_proves_nothing_where_a_lost_twin_may_have_gone(world, back_up, kind):
    world.configure(types={"credit": KINDS[kind]})
    first = new(world)
    bring_back = back_up()
    ok(world.step("agent", first, "cancel"))
    new(world)
    world.work()
    world, onceward = bring_back()
    onceward("restored")
    resume(onceward)
    world.work(over="10m")
    assert refusal(world.step("op", first, "redeliver")) == (409, "duplicate_risk")
    world.work(over="7h")
    effect = world.get(first)
    assert (effect["outcome"], effect["next_step"]) == ("unknown", "resolve")
    assert (replayed(world), credited(world)) == (first["id"], {"ada": 1})
    assert ok(world.step("op", first, "resolve", outcome="not_happened"))["state"] == "failed"


def test_a_derived_key_is_the_same_after_a_restore_so_a_lookup_finds_the_lost_effect(
    world, back_up
):
    world.configure(types={"credit": KINDS["lookup"]})
    backup_at, bring_back = format_time(world.clock.now), back_up()
    lost = new(world)
    world.work()
    world, onceward = bring_back()
    onceward("restored")
    again = new(world)
    onceward(f"restored --only-new --backup-at {backup_at}")
    resume(onceward)
    world.work(over="30m")
    assert (again["ref"], world.get(again)["state"]) == (lost["ref"], "verified")
    assert credited(world) == {"ada": 1}


def test_a_group_step_in_a_backup_waits_and_is_then_stopped(world, back_up, monkeypatch):
    """`restored` doubts nothing about an abandoned effect, so only the stop protects it."""
    [effect] = in_doubt(world, ["ada"], REQUEST_LOST)
    ok(world.step("op", effect, "resolve", outcome="unknown"))
    asked = {"filters": {"state": ["abandoned"]}, "accept_duplicate": True}
    with monkeypatch.context() as patch:
        patch.setattr(group_steps, "due", lambda _: [])
        running, waiting = (ask(world, "redeliver", **asked) for ask in (started, previewed))
        world.token("auditor")
        bring_back = back_up()
        take_turns(world, running, 1)
    world.work()

    again, onceward = bring_back()
    assert take_turns(again, running, 1) == [None]
    assert "All sends are held" in run(again, running)["note"]
    onceward("restored")
    resume(onceward)

    assert run(again, running)["status"] == "stopped"
    assert refusal(start(again, waiting)) == (409, "wrong_state")
    again.work()
    assert credited(world) == {"ada": 1}


def test_an_effect_whose_facts_were_lost_is_judged_before_it_is_sent(world, back_up):
    rule = LARGE | {"when": "recent.amount > 10000", "per": "${facts.currency}"}
    budget = {"name": "all", "unit": "USD", "limit": 50_000, "window": "total", "per": rule["per"]}
    kind = KINDS["both"] | {"precondition": PRECONDITION}
    world.configure(types={"credit": kind}, policy=[rule], budgets=[budget])
    effect = world.admit(amount=20_000)
    world, onceward = back_up()()
    onceward("restored")
    assert refusal(world.step("op", effect, "redeliver")) == (403, "policy_denied")
    resume(onceward)
    world.work("2h")
    assert (world.status(effect)[0], world.provider.credits) == ("pending", [])
    assert [(each["per"], each["held"]) for each in world.items("/v1/budgets")] == [("USD", 20_000)]
