"""Metrics say what is in the database, whichever process is asked."""

import math
import re
from pathlib import Path

import pytest
import yaml
from sqlalchemy import event

from onceward.contract.problems import Unavailable
from onceward.demo.provider import Reply
from tests.monitoring.support import report, scrape
from tests.recovery import outages
from tests.support.configs import KEY, LARGE, LOOKUP, credit
from tests.support.world import ok

ROOT = Path(__file__).parents[2]
SENDS = {"provider": "billing", "task": "send"}


def test_states_and_ages(world, provider):
    world.configure(policy=[LARGE])
    world.admit("done")
    world.work()
    provider.default = Reply(status=500)
    world.admit("doubted")
    world.work()
    world.admit("large", 20_000)
    world.admit("due")
    world.admit("later", not_before="2031-03-04T12:30:00Z")
    report(world)
    world.clock.advance("59s")
    metrics = scrape(world)
    states = ("pending", "authorized", "dispatched", "observed", "ambiguous", "dead_letter")
    assert [metrics("effects", state=state) for state in states] == [1, 2, 0, 0, 1, 0]
    moves = [metrics("transitions_total", to=to) for to in ("verified", "ambiguous", "failed")]
    assert moves == [1, 1, 0]
    assert (metrics("effects_unresolved"), metrics("effects_needing_operator")) == (1, 1)
    assert metrics("oldest_unresolved_seconds") == 60
    assert metrics("oldest_due_seconds", provider="billing") == 60
    assert metrics("nearest_key_deadline_seconds") == math.inf


def test_paused_work_is_not_late(world):
    world.admit()
    world.call("op", "POST", "/v1/pauses", {"reason": "Outage."}).raise_for_status()
    world.clock.advance("10m")
    metrics = scrape(world)
    assert (metrics("pauses"), metrics("oldest_due_seconds", provider="billing")) == (1, 0)


def test_an_open_breaker_and_a_key_that_is_running_out(world, provider):
    breaker = {"failures": 1, "cooldown": "10m"}
    world.configure(
        billing={"breaker": breaker}, types={"credit": credit(recovery={"idempotency": KEY})}
    )
    provider.default = Reply(status=503)
    world.admit()
    world.work()
    metrics = scrape(world)
    assert metrics("breaker_open", provider="billing") == 1
    assert 3000 < metrics("nearest_key_deadline_seconds") < 3600


def test_a_lease_that_nobody_sweeps_shows_as_late(world):
    world.admit()
    [job] = world.claim()
    world.clock.now += job.lease
    assert scrape(world)("timers_late_seconds") == 1


def test_every_node_gives_the_totals_of_all_even_after_a_restart(world, provider):
    with world.another_node() as other:
        world.admit("ada")
        world.work()
        provider.default = Reply(status=400)
        other.admit("bob"), other.admit("cy")
        other.work()
        ok(other.step("agent", other.admit("di"), "cancel"))
        report(world, other, world, other)
    with world.another_node() as fresh:
        for metrics in map(scrape, (world, fresh)):
            assert metrics("calls_total", **SENDS, observation="accepted") == 1
            assert metrics("calls_total", **SENDS, observation="refused") == 2
            assert metrics("calls_total", **SENDS, observation="unknown") == 0
            assert metrics("transitions_total", to="cancelled") == 1
            assert metrics("call_duration_seconds_count", **SENDS) == 3
            assert metrics("call_duration_seconds_bucket", **SENDS, le="60.0") == 3
            assert 0 < metrics("call_duration_seconds_sum", **SENDS) < 60


def test_reads_are_counted_apart_from_sends(world, provider):
    world.configure(types={"credit": credit(recovery={"lookup": LOOKUP})})
    provider.default = Reply(status=500)
    world.admit()
    world.work(over="1m")
    report(world)
    metrics, reads = scrape(world), {**SENDS, "task": "look_up"}
    assert metrics("call_duration_seconds_count", **SENDS) >= 1
    assert metrics("call_duration_seconds_count", **reads) >= 1


def test_counts_wait_out_an_outage_which_the_scrape_shows(world):
    world.admit()
    world.work()
    with outages.read_only(world):
        with pytest.raises(Unavailable):
            report(world)
        metrics = scrape(world)
        assert [metrics("database_up", access=each) for each in ("read", "write")] == [1, 0]
    world.service.database.dialect.engine.dispose()
    report(world)
    assert scrape(world)("transitions_total", to="verified") == 1


def test_a_burst_of_scrapes_costs_no_statement(world):
    scrape(world)
    statements = []
    engine = world.service.database.dialect.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    answers = world.together(
        [world.send(None, "GET", path) for path in ["/metrics", "/readyz"] * 9]
    )
    assert (statements, {each.status_code for each in answers}) == ([], {200})


def test_the_alerts_name_real_metrics_and_labels_and_the_manual_names_every_metric(world):
    world.configure(billing={"account": "${tenant.name}"})
    metrics = scrape(world)
    [group] = yaml.safe_load((ROOT / "examples/monitoring/alerts.yml").read_text())["groups"]
    expressions = " ".join(rule["expr"] for rule in group["rules"])
    selectors = re.findall(r"(onceward_\w+)(?:{(.*?)})?", expressions)
    assert len(selectors) > 10
    for name, selector in selectors:
        labels = set(re.findall(r'(\w+)="(\w+)"', selector))
        assert any(s.name == name and labels <= s.labels.items() for s in metrics.samples), name
    documented = re.findall(
        r"^\| `(onceward_\w+)`", (ROOT / "docs/reference/monitoring.md").read_text(), re.M
    )
    assert set(documented) == set(re.findall(r"^# TYPE (\w+)", metrics.text, re.M))
