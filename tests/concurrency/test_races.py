"""Transactions that truly overlap on PostgreSQL. `RACE_SEEDS=50` tries more seeds than usual."""

import os
from random import Random

import pytest
from structlog.testing import capture_logs

from tests.concurrency import database_errors
from tests.concurrency.races import Races
from tests.support.lock_order import watching_lock_order

pytestmark = pytest.mark.slow  # Each has several nodes contend in real time.
SEEDS = range(int(os.environ.get("RACE_SEEDS", "1")))
CHOSEN = "chosen"
IS_CHOSEN = f"NEW.key = '{CHOSEN}'"
REFUSALS = [
    pytest.param("check_violation", False, id="constraint"),
    pytest.param("raise_exception", True, id="trigger-at-commit"),
    pytest.param("unique_violation", True, id="unique-at-commit"),
    pytest.param("program_limit_exceeded", False, id="too-large"),
]


@pytest.fixture(params=SEEDS)
def seed(request):
    return request.param


@pytest.fixture
def races(postgres_url, provider, seed):
    # The default logger takes seconds to draw each traceback.
    with (
        capture_logs(),
        watching_lock_order() as breaches,
        Races(postgres_url, provider, seed) as opened,
    ):
        database_errors.slow_down_commits(postgres_url)
        yield opened
    assert breaches == []


def chosen(races):
    [effect] = races.world.items("/v1/effects", key=CHOSEN)
    return effect


def test_one_body_wins_a_key_and_nobody_else_notices(races):
    for _ in range(6):
        races.round(races.one_key(), races.unrelated())
    races.finish()
    races.judge()


def test_twins_that_race_on_several_nodes_are_one_effect(races):
    for _ in range(6):
        races.round(races.twins(), races.twins())
    races.finish()
    races.judge()


def test_budgets_identities_votes_cancels_and_claims_race_safely(races):
    races.play(rounds=14)
    races.finish()
    races.judge()


@pytest.mark.parametrize(("error", "deferred"), REFUSALS[:2])
def test_a_proposal_that_the_database_refuses_fails_alone(races, postgres_url, error, deferred):
    database_errors.refuse(postgres_url, "INSERT", IS_CHOSEN, error, deferred=deferred)
    for _ in range(3):
        refused = races.proposing({"internal_error", "unavailable"}, key=CHOSEN)
        races.round(races.unrelated(), [refused], races.unrelated(), races.one_budget())
    races.finish()
    races.judge()


@pytest.mark.parametrize(("error", "deferred"), REFUSALS)
@pytest.mark.parametrize(
    ("refused", "credits"),
    [
        pytest.param("NEW.state = 'dispatched'", 0, id="attempt"),
        pytest.param("NEW.state = 'verified'", 1, id="answer"),
        pytest.param("true", 0, id="any-change"),
    ],
)
def test_an_effect_whose_row_is_refused_holds_up_no_other(
    races, postgres_url, refused, credits, error, deferred
):
    condition = f"{IS_CHOSEN} AND {refused}"
    database_errors.refuse(postgres_url, "UPDATE", condition, error, deferred=deferred)
    races.round(races.unrelated(), [races.proposing({201}, key=CHOSEN)], races.unrelated())
    for _ in range(2):
        races.round(races.unrelated(), races.one_budget())
    races.finish()
    races.judge(unfinished=[CHOSEN])
    assert races.provider.applied(chosen(races)["params"]["customer"]) == credits

    database_errors.stop_refusing(postgres_url)
    races.world.work(over="1h")
    effect = chosen(races)
    assert effect["state"] == "verified" or effect["needs_operator"], effect
    races.judge(unfinished=[CHOSEN])


def test_terminated_backends_lose_and_repeat_nothing(races, postgres_url, seed):
    races.outages = True
    with database_errors.terminating_backends(postgres_url, Random(seed), most=20) as ended:
        races.play(rounds=10)
    races.finish()
    races.judge()
    assert ended


@pytest.mark.parametrize(
    ("change", "state"),
    [("INSERT", "authorized"), ("UPDATE", "dispatched"), ("UPDATE", "verified")],
)
def test_the_victim_of_a_deadlock_runs_again_unnoticed(races, postgres_url, cluster, change, state):
    earlier = cluster.log.count("deadlock detected")
    condition = f"{IS_CHOSEN} AND NEW.state = '{state}'"
    with database_errors.deadlocking(postgres_url, change, condition):
        races.round(races.unrelated(), [races.proposing({201}, key=CHOSEN)], races.one_budget())
        races.play(rounds=2)
        races.finish()
    races.judge()
    assert cluster.log.count("deadlock detected") > earlier
    assert chosen(races)["attempts"] == 1
