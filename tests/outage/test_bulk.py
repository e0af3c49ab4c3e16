"""Bulk steps act on the list that was shown, once."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from onceward import Client, Unavailable
from onceward.cli.effects import bulk_service
from onceward.store.queries import group_steps
from tests.executors.worker.rig import HandWorker, sections
from tests.groups.support import take_turns
from tests.outage.terminal import STEADY, credited, drain, endings, in_doubt, named, queued
from tests.recovery.support import ANSWER_LOST, REQUEST_LOST, declined, kinds, recovering
from tests.support.configs import KEY, LARGE, credit
from tests.support.processes import eventually
from tests.support.world import ok


@pytest.fixture(autouse=True)
def _one_attempt_each(world):
    world.configure(types={"credit": recovering(max_attempts=1)}, billing=STEADY, policy=[LARGE])


@pytest.mark.slow
def test_only_what_was_previewed_and_is_unchanged_is_acted_on(world, onceward):
    shown = in_doubt(world, named("c", 300), declined(429))
    preview = onceward("effects bulk redeliver --unresolved --reason Back. --plan p --dry-run")
    assert "300 effects, 300.00 USD" in preview.err
    in_doubt(world, named("late", 5), declined(429))
    for effect in shown[:2]:
        ok(world.step("op", effect, "resolve", outcome="not_happened"))

    results = onceward("effects apply p --yes --json", status=3)
    drain(world)
    assert endings(results) == {"done": 298, "skipped": 2}
    skipped = [each for each in json.loads(results.out) if each["result"] == "skipped"]
    assert [each["id"] for each in skipped] == [effect["id"] for effect in shown[:2]]
    assert "resolved by op" in skipped[0]["detail"]
    assert credited(world) == Counter(named("c", 300)[2:])


def test_running_a_plan_again_repeats_nothing_even_if_it_is_stuck_again(world, onceward):
    in_doubt(world, ["ada", "bob"], REQUEST_LOST)
    world.provider.script("ada", ANSWER_LOST)
    first = onceward(
        "effects bulk redeliver --unresolved --accept-duplicate --reason R --plan p -y"
    )
    assert "EVEN IF IT THEN HAPPENS TWICE" in first.err
    drain(world)
    assert endings(onceward("effects apply p --yes --json")) == {"already_done": 2}
    drain(world)
    assert credited(world) == {"ada": 1, "bob": 1}


def test_a_run_that_loses_the_service_goes_on_there_and_is_not_repeated(world, onceward):
    in_doubt(world, named("c", 60), declined(429))

    def gone(*_):
        raise Unavailable("The service is gone.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Client, "get_group_step", gone)
        line = "effects bulk redeliver --unresolved --reason R --plan p --yes --json"
        broken = onceward(line, status=3)
    assert endings(broken) == {"failed": 60}
    again = endings(onceward("effects apply p --yes --json"))
    [command] = re.findall(r"onceward (effects groups show \S+)", broken.err)
    eventually(lambda: onceward(f"{command} --json").json["status"] == "finished")
    first = Counter(each["result"] for each in onceward(f"{command} --json").json["items"])
    drain(world)
    assert first + again == {"done": 60, "already_done": 60}
    assert credited(world) == Counter(named("c", 60))


def test_ctrl_c_stops_a_run_and_the_plan_finishes_it(world, onceward):
    in_doubt(world, named("c", 5), declined(429))

    def interrupt_after_two(_client, group):
        take_turns(world, {"id": group.id}, 2)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(group_steps, "due", lambda _: [])
        patch.setattr(Client, "get_group_step", interrupt_after_two)
        line = "effects bulk redeliver --unresolved --reason R --plan p --yes --json"
        assert endings(onceward(line, status=3)) == {"done": 2, "not_tried": 3}
    assert "stopped" in onceward("effects groups list").out
    world.clock.advance("1s")
    assert endings(onceward("effects apply p --yes --json")) == {"already_done": 2, "done": 3}
    newest, _ = onceward("effects groups list --json").json
    assert "finished" in onceward(f"effects groups stop {newest['id']}").out
    assert onceward(f"effects groups show {newest['id']}").out.count("already_done") == 2


def test_a_plan_too_long_for_one_request_runs_in_parts(world, onceward, monkeypatch):
    monkeypatch.setattr(bulk_service, "_PART_BYTES", 100)
    effects = in_doubt(world, named("c", 5), declined(422))
    told = onceward("effects bulk acknowledge --state failed --reason Seen. --yes --json")
    assert [(each["id"], each["result"]) for each in told.json] == [
        (each["id"], "done") for each in effects
    ]
    assert len(onceward("effects groups list --json").json) == 3


def test_without_the_role_each_effect_is_refused(world, onceward):
    line = f"effects bulk assign {world.admit()['id']} --to finance --yes --json"
    assert endings(onceward(line, who="lead", status=3)) == {"refused": 1}


def test_one_id_twice_is_one_decision(world, onceward):
    effect = world.admit(amount=20_000)
    twice = f"effects bulk approve {effect['id']} {effect['id'].upper()} --plan p --dry-run"
    onceward(twice, who="lead")
    order, entry = Path("p").read_text().splitlines()
    Path("p").write_text("\r\n".join([order, entry, "", entry]))
    assert endings(onceward("effects apply p --yes --json", who="lead")) == {"done": 1}
    drain(world)
    assert kinds(world, effect).count("approved") == 1
    assert credited(world) == {"ada": 1}


def test_the_loser_of_a_race_is_told_whose_decision_stands(world, onceward):
    rejected, amended = queued(world, ["ada", "bob"], amount=20_000)
    onceward("effects bulk approve --state pending --plan p --dry-run", who="lead")
    ok(world.step("boss", rejected, "reject"))
    ok(world.step("boss", amended, "amend", params={"customer": "bob", "amount": 90_000}))
    told = onceward("effects apply p --yes", who="lead", status=3).out
    drain(world)
    assert "rejected by boss" in told
    assert "amended by boss" in told
    assert not credited(world)


def test_a_vote_on_many_shows_all_of_each_with_controls_inert(world, onceward):
    memo = "\x1b[2J\u202e<b>[red]" + "x" * 20_000 + "END"
    for customer in named("c", 7):
        params = {"customer": customer, "amount": 20_000, "memo": memo}
        world.admit(key=customer, params=params)
    shown = onceward("effects bulk approve --state pending", who="lead", typed="n\n", status=1).err
    assert shown.count("<b>[red]" + "x" * 20_000 + "END") == 7
    assert "<U+202E>" in shown
    assert not {"\x1b", "\u202e"} & set(shown)
    assert len(world.items("/v1/effects/pending")) == 7


def test_what_may_have_happened_is_not_redelivered_without_the_risk_accepted(world, onceward):
    in_doubt(world, ["ada"])
    told = onceward("effects bulk redeliver --unresolved --reason R --yes", status=3).out
    drain(world)
    assert "duplicate_risk" in told
    assert credited(world) == {"ada": 1}


def test_a_key_that_lapses_after_the_preview_stops_a_resend_but_no_verdict(world, onceward):
    world.configure(types={"credit": recovering(idempotency=KEY, max_attempts=1)})
    in_doubt(world, ["ada"])
    onceward("effects bulk redeliver --unresolved --reason R --plan resend --dry-run")
    onceward("effects bulk resolve --unresolved --verdict happened --reason R --plan p --dry-run")
    world.work("2h")
    world.provider.forget_keys()
    assert "duplicate_risk" in onceward("effects apply resend --yes", status=3).out
    assert endings(onceward("effects apply p --yes --json")) == {"done": 1}
    assert credited(world) == {"ada": 1}


@pytest.mark.parametrize(
    ("who", "step", "state", "owner"),
    [
        ("op", "assign --to finance", "pending", "finance"),
        ("op", "cancel --reason R", "cancelled", "billing-oncall"),
        ("lead", "reject --reason R", "rejected", "billing-oncall"),
        ("lead", "approve", "authorized", "billing-oncall"),
    ],
)
def test_each_step_is_taken_once(world, onceward, who, step, state, owner):
    world.admit(amount=20_000)
    onceward(f"effects bulk {step} --state pending --plan p", who=who, typed="y\n")
    assert endings(onceward("effects apply p --yes --json", who=who)) == {"already_done": 1}
    [effect] = world.items("/v1/effects")
    assert (effect["state"], effect["owner"]) == (state, owner)


def test_a_pattern_touches_only_what_its_preview_showed(world, onceward):
    names = ("billing.credit", "billing.bonus", "crm.note")
    world.configure(types=dict.fromkeys(names, credit()))
    effects = [world.admit(name, type=name) for name in names]
    shown = onceward("effects bulk cancel --type Billing.* --reason R --plan p --dry-run").err
    assert [name in shown for name in names] == [True, True, False]
    effects.append(world.admit("later", type="billing.credit"))
    onceward("effects apply p --yes")
    assert [world.get(each)["state"] for each in effects] == ["cancelled"] * 2 + ["authorized"] * 2


def test_a_bad_line_in_a_plan_is_named_and_stops_every_line(world, onceward):
    effect = world.admit()
    order, entry = {"step": "cancel", "reason": "R"}, {"id": effect["id"], "version": 1}
    for lines, words in [
        ([{"step": "cancel"}, entry], "p:1: this is not a line of a plan (reason: it is required"),
        ([order | {"reason": "R\0"}, entry], "p:1: this is not a line of a plan (reason: remove"),
        ([order, entry, entry | {"id": "task/ada"}], "p:3: this is not a line of a plan (id: "),
    ]:
        Path("p").write_text("\n".join(map(json.dumps, lines)))
        assert words in onceward("effects apply p --yes", status=1).err
    assert world.get(effect)["state"] == "authorized"


def test_a_mistake_is_named_and_changes_nothing(world, onceward):
    effect = world.admit()
    Path("taken").write_text("mine")
    mistakes = {
        "bulk cancel --reason R -y": (1, "either ids or filters"),
        "bulk cancel --reason R -y --stat authorized": (2, "--stat"),
        "bulk cancel --reason R -y --state authorised": (2, "authorised"),
        "bulk cancel --reason R -y --type credt": (1, "did you mean credit?"),
        "bulk cancel --reason R -y --state authorized --type ''": (1, "type"),
        "bulk cancel --reason R -y --since yesterday": (1, "since"),
        f"bulk cancel --reason R -y {effect['id']} eff_0": (1, "eff_0"),
        "bulk cancel -y --state authorized": (1, "--reason"),
        "bulk cancel --reason R -y --state authorized --verdict happened": (1, "--verdict"),
        "bulk cancel --reason R --state authorized": (1, "no terminal"),
        "bulk cancel --reason R -y --state authorized --plan taken": (1, "it exists"),
        "apply taken -y": (1, "taken:1"),
        "apply missing -y": (1, "cannot be read"),
        "backlog --provider biling": (1, "did you mean billing?"),
        "export all.csv --owner biling-oncall": (1, "did you mean billing-oncall?"),
        "export taken": (1, "it exists"),
    }
    for line, (status, words) in mistakes.items():
        assert words in onceward(f"effects {line}", status=status).err, line
    assert world.get(effect)["version"] == effect["version"]
    assert Path("taken").read_text() == "mine"


def test_a_workers_longer_lease_is_no_change(world, onceward):
    world.configure(**sections())
    effect, worker = world.admit(), HandWorker(world)
    ticket = worker.take()
    onceward(f"effects bulk cancel {effect['id']} --reason Wrong. --plan p --dry-run")
    world.work(over="20s")
    ok(worker.extend(ticket))

    onceward("effects apply p --yes", status=3)
    ok(worker.report(ticket, "retry"))
    assert world.get(effect)["state"] == "cancelled"
