"""The promises hold over many seeds, and the seeds do reach the corners."""

import json
from collections import Counter

import pytest

from onceward.catalog.loading.load import parse_catalog
from tests.simulation import configuration, rules
from tests.simulation.dispatchers import FIRST_CROWDED_SEED, FIRST_PROMPT_SEED
from tests.simulation.people.quotas import FIRST_QUOTA_SEED, has_quotas
from tests.simulation.rig import open_rig, single_use_rig
from tests.simulation.run import simulate
from tests.simulation.themes import TENANTS, THEMES, seeds_of

_EACH_THEME = list({theme.name: theme for theme in THEMES}.values())
CROWDED = range(FIRST_CROWDED_SEED, FIRST_CROWDED_SEED + 21)
LIMITED = filter(has_quotas, range(FIRST_QUOTA_SEED, FIRST_QUOTA_SEED + 60))
PROMPT = range(FIRST_PROMPT_SEED, FIRST_PROMPT_SEED + 50)
SEEDS = (*range(242), 269, *seeds_of(TENANTS, range(600)), *PROMPT, *CROWDED, *LIMITED)
"""269 is the first seed in which a reworded repeat is refused."""
POSTGRES_SEEDS = [next(seeds_of(theme, range(242, 400))) for theme in _EACH_THEME] + [*PROMPT[:3]]
_COUNT_FOR_A_WINDOW = ("verified", "rejected by an approver", "cancelled by an operator")
_NEVER_COUNT = ("failed", "expired", "cancelled", "rejected")
SITUATIONS = (
    *("crash", "stall", "commit failed", "commit seemed to fail", "late answer"),
    *("attempted at admission", "crash between an admission and its call"),
    *("resent under a key", "resent at least once", "resent by an operator", "stored 500 replayed"),
    *("cause absent", "cause key_lapsed", "cause lookup_inconclusive", "cause attempts_exhausted"),
    *("cause contradicted", "cause evidence_failed", "cause evidence_overdue", "cause expired"),
    *("cause cancelled", "cause dependency_failed", "vote revoked", "refused as over_budget"),
    *("redelivered", "resolved as happened", "resolved as not_happened", "resolved as unknown"),
    *("refused as duplicate_intent", "repeat sent", "cause possible_duplicate"),
    *("verdict corrected on a credit", "verdict corrected on a compensation", "compensation sent"),
    *("refused as fenced", "cause run_taken_over", "link followed", "later page failed"),
    *(f"MCP answered with {what}" for what in ("a tool's error", "a request for input")),
    *("MCP answered with a proxy's error", "cause target_changed"),
    *("call with no task replayed", "call with no task admitted after its window"),
    *("claim answer lost", "claim repeated", "worker died", "slow function", "lease extended"),
    *("extension refused", "report held up", "report repeated", "reconcile left to a worker"),
    *("sent at a pace", "pacing left paused", "pacing left lifted"),
    *("redelivered in a group", "crash amid a group step", "group step stopped", "member skipped"),
    *("room left by a rolling window", "spent under a raise", "raise ended early"),
    *("judged on facts", "judged again on other facts", "judged on a null fact"),
    *("cause over_budget", "cause awaiting_precondition", "subtotals"),
    *("open effects counted", "refused as unavailable"),
    *("erased on request", "erased by retention", "erased key replayed"),
    *(
        f"budget's {what} changed over erased effects"
        for what in ("limit", "types", "name", "presence")
    ),
    *(f"replay of a twin that is {how}" for how in ("open", "abandoned", "amended", "erased")),
    *(f"replay of a twin that is {how}" for how in _COUNT_FOR_A_WINDOW),
    *(f"admitted after a twin that is {how}" for how in _COUNT_FOR_A_WINDOW + _NEVER_COUNT),
    *("new key refused within the type's window", "new key refused within the file's window"),
    *("amend refused for a twin", "redeliver refused for a twin", "stopped by a twin"),
    *("reworded repeat refused", "repeat admitted in a task", "twin admitted with the check off"),
    *("same content admitted in another task", "rival in another task hidden"),
    *("send at a tenant's account", "read at a tenant's account", "one key for several tenants"),
    *("revoked key refused", "cause tenant_disabled", "started over at a new account"),
)


@pytest.mark.slow
def test_every_promise_holds_while_every_kind_of_trouble_occurs():
    tally = Counter()
    with open_rig() as rig:
        for seed in SEEDS:
            verdict = simulate(rig, seed)
            assert not verdict.broken, verdict.report()
            tally += verdict.tally
    assert [situation for situation in SITUATIONS if not tally[situation]] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", POSTGRES_SEEDS)
def test_every_promise_holds_on_postgres(postgres_url, seed):
    with single_use_rig(postgres_url) as rig:
        verdict = simulate(rig, seed)
    assert not verdict.broken, verdict.report()


@pytest.mark.slow
def test_a_seed_gives_the_same_run_whatever_ran_before():
    with open_rig() as rig:
        forwards = [simulate(rig, seed).trace for seed in range(len(THEMES))]
        backwards = [simulate(rig, seed).trace for seed in reversed(range(len(THEMES)))]
    assert forwards == backwards[::-1]
    assert forwards[0] != forwards[1]


def test_the_simulated_types_pass_the_checks_of_a_file():
    kinds = tuple(dict.fromkeys(kind for theme in THEMES for kind in theme.kinds))
    config = configuration.config(kinds, "recent", rules.usual_budgets(700), rules.FILE_WINDOW)
    assert parse_catalog(json.dumps(config)).types.keys() >= {kind.name for kind in kinds}
