"""`recent` gives what its plain definition gives, from a few rows of a group of any size."""

import random
from datetime import datetime, timedelta

import pytest
from sqlalchemy import delete, func, select, update

from onceward.contract.currencies import rescaled
from onceward.domain.effect.context import Recent
from onceward.domain.limits import recent, subtotals
from onceward.domain.limits.recent import Neighbour
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.loaders.neighbours import Neighbours
from onceward.store.queries import effects
from onceward.store.queries.limits.recent import group_members
from onceward.store.queries.limits.recent import subtotals as stored
from tests.audit.support import faults, statements_run
from tests.authority.support import race, rules_of
from tests.support.configs import PRECONDITION, credit, proposal
from tests.support.world import ok

WINDOWS = {"1m": timedelta(minutes=1), "10m": timedelta(minutes=10), "total": None}
PERS = {None: lambda e: e.resource, "${params.memo}": lambda e: e.params["memo"]}


def rules(pers=PERS):
    return [
        {"name": f"r{at}-{window}", "when": "recent.count < 0", "window": window, "approvals": 1}
        | ({"per": per} if per else {})
        for at, per in enumerate(pers)
        for window in WINDOWS
    ]


def admit_all(world, proposals):
    ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": proposals}))


def count_subtotals(world):
    query = select(func.count()).select_from(stored.subtotals)
    return world.ledger.run(reads(lambda uow: uow.tx.execute(query).scalar_one()))


@reads
def everything(uow):
    ids = uow.tx.execute(select(effects.column.id)).scalars().all()
    return [each.effect for each in effects.by_id(uow.tx, ids)]


def by_definition(effect, joined, others, window):
    """`others` are the effects of its group, each with the time when it joined."""
    own = effect.charge
    amounts = [
        rescaled(other.charge.amount, own.unit, other.charge.decimals, own.decimals)
        for other, at in others
        if other.id != effect.id
        and not other.closed_as_not_happened
        and other.charge.unit == own.unit
        and (at, other.id) < (joined, effect.id)
        and (window is None or at > joined - window)
    ]
    return Recent(own.amount + sum(amounts), 1 + len(amounts))


@reads
def compare(uow, rng, value_of, before_erasure):
    """Each sampled effect is asked about as it is stored, and as if it were admitted again."""
    every = everything.work(uow)
    kept = [each for each in every if not each.erased]
    sample = rng.sample(kept, min(6, len(kept)))
    every = [before_erasure[each.id] if each.erased else each for each in every]
    neighbours = Neighbours(uow, sample, joining=False)
    for rule in uow.catalog.rules_for("credit"):
        value = value_of[uow.catalog.config.policy[int(rule.name[1]) * len(WINDOWS)].per]

        def joined(effect, rule=rule):
            return (rule.facts and effect.facts_judged_at) or effect.admitted_at

        for effect in sample:
            if rule.facts and effect.facts is None:
                continue
            placed = [each for each in every if not (rule.facts and each.facts is None)]
            others = [(each, joined(each)) for each in placed if value(each) == value(effect)]
            _, groups = recent.counted_in(rule if rule.has_per else None, uow.context(effect))
            edge = rng.choice(others)[1] + (rule.window or timedelta(0))
            for at in (joined(effect), uow.now, edge, edge - timedelta.resolution):
                own = Neighbour.of(effect, at)
                found = [
                    member
                    for group in groups
                    for member in neighbours.around(effect, group, own, rule.window)
                ]
                expected = by_definition(effect, at, others, rule.window)
                assert recent.total(own, found, rule.window) == expected


def take_a_step(world, rng, effect, params):
    """Gives the step's name if it was taken."""
    if effect.state == "expired":
        who, step, body = "op", "redeliver", {}
    elif rng.random() < 0.5:
        who, step, body = "agent", "cancel", {}
    else:
        who, step, body = "lead", "amend", {"params": params}
    return world.step(who, {"id": effect.id}, step, **body).is_success and step


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(subtotals, "BLOCK", 2)
    monkeypatch.setattr(subtotals, "LONGEST_TAIL", 3)


@pytest.mark.parametrize("seed", [1, 2])
def test_totals_are_those_of_the_definition_whatever_happens(world, small_blocks, seed):
    rng, keys = random.Random(seed), iter(range(10_000))
    kind = credit(
        charge={"amount": "${params.amount}", "unit": '${params.amount > 700 ? "USD" : "HUF"}'}
    )
    pers = dict(PERS)
    if seed % 2 == 0:
        kind["precondition"] = PRECONDITION
        pers["${facts.currency}"] = lambda effect: effect.facts["currency"]

    def params():
        customer, memo = rng.choice(["ada", "ada", "bob"]), rng.choice("xxy")
        return {"customer": customer, "amount": rng.randint(1, 999), "memo": memo}

    def configure(policy):
        scale = {"currency_decimals": "iso4217"} if rng.random() < 0.5 else {}
        world.configure(types={"credit": kind}, policy=policy, **scale)

    most, taken, erased = 0, set(), {}
    for turn in range(14):
        if turn in (0, 2, 5, 8, 9):
            configure([] if turn in (0, 8) else rules(pers))
        times = (world.clock.now + timedelta(seconds=each) for each in (30, 50))
        later = dict(zip(("not_before", "expires_at"), map(datetime.isoformat, times), strict=True))
        admit_all(
            world,
            [
                proposal(
                    key=f"k{next(keys)}",
                    params=params(),
                    subject="them",
                    **(later if at % 2 else {}),
                )
                for at in range(rng.randint(3, 9))
            ],
        )
        movable = [
            each
            for each in world.ledger.run(everything)
            if each.state not in ("verified", "cancelled") and not each.erased
        ]
        for effect in rng.sample(movable, 3):
            taken.add(take_a_step(world, rng, effect, params()))
        if turn == 11:
            erased = {each.id: each for each in world.ledger.run(everything)}
            erasure = {"subject": "them", "reason": "They asked."}
            assert ok(world.call("admin", "POST", "/v1/erasures", erasure))["effects"]
        world.work()
        world.clock.advance(rng.choice(["0s", "20s", "1m", "4m"]))
        world.ledger.run(compare, rng, pers, erased)
        most = max(most, count_subtotals(world))
        assert turn != 8 or not count_subtotals(world)
    assert most > 30
    assert faults(world) == []
    assert {"cancel", "amend", "redeliver"} <= taken


def test_racing_nodes_leave_the_subtotals_true(nodes, small_blocks):
    world, rng = nodes[0], random.Random(3)
    world.configure(policy=rules([None]))
    for turn in range(6):
        earlier = [each for each in world.ledger.run(everything) if not each.state.closed]
        requests = [("agent", "/v1/effects", proposal(key=f"{turn}/{at}")) for at in range(6)]
        requests += [("agent", f"/v1/effects/{each.id}/cancel", None) for each in earlier[-3:]]
        rng.shuffle(requests)
        assert all(each.is_success for each in race(nodes, requests))
    assert count_subtotals(world) > 10
    world.ledger.run(compare, rng, PERS, {})
    assert faults(world) == []


def test_a_large_group_is_judged_from_a_few_rows(world, monkeypatch):
    world.configure(policy=[{"name": "many", "when": "recent.count > 301", "approvals": 1}])
    admit_all(world, [proposal(key=f"first/{at}") for at in range(subtotals.LONGEST_TAIL)])
    assert not count_subtotals(world)
    admit_all(world, [proposal(key=f"more/{at}") for at in range(300 - subtotals.LONGEST_TAIL)])
    assert rules_of(world.admit(key="last within")) == []
    read, in_spans = [], group_members.in_spans

    def counting(tx, spans):
        found = in_spans(tx, spans)
        read.extend(member for each in found for member in each)
        return found

    monkeypatch.setattr(group_members, "in_spans", counting)
    assert rules_of(world.admit(key="one too many")) == ["many"]
    assert 0 < len(read) <= subtotals.LONGEST_TAIL + 2 * subtotals.BLOCK


@pytest.mark.parametrize(("policy", "statements"), [([], 0), (rules([None]), 1)])
def test_a_small_group_takes_one_statement(world, policy, statements):
    world.configure(policy=policy)
    world.admit(key="first")
    with statements_run(world) as run:
        world.admit(key="second")
    assert sum("onceward_subtotals" in sql or "spans" in sql for sql, _ in run) == statements


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (update(stored.subtotals).values(sums='{"USD": 2}'), "not what its effects add up to"),
        (update(stored.subtotals).values(since=1), "not what its effects add up to"),
        (delete(stored.subtotals), "not what its effects add up to"),
        (update(stored.subtotals).values(sums="{"), "cannot be read"),
    ],
)
def test_an_audit_finds_damage_and_emptying_the_table_mends_it(world, small_blocks, damage, fault):
    world.configure(policy=rules([None]))
    admit_all(world, [proposal(key=f"k{at}") for at in range(12)])
    world.admit(key="cuts")
    world.ledger.run(writes(lambda uow: uow.tx.execute(damage.where(stored.own.number == 2))))
    [found] = faults(world)
    assert found.startswith("recent") and found.endswith(fault)
    world.ledger.run(writes(lambda uow: uow.tx.execute(delete(stored.subtotals))))
    world.admit(key="cuts again")
    assert count_subtotals(world) > 2
    assert faults(world) == []


def test_nothing_remains_of_a_unit_that_was_amended_away(world, small_blocks):
    kind = credit(charge={"amount": "${params.amount}", "unit": "${params.memo}"})
    world.configure(types={"credit": kind}, policy=rules([None]))
    params = {"customer": "ada", "amount": 5, "memo": "usd"}
    first = ok(
        world.call("agent", "POST", "/v1/effects", proposal(params=params | {"memo": "hers"})), 201
    )
    for at in range(5):
        admit_all(world, [proposal(key=f"k{at}", params=params)])
    sums = reads(lambda uow: str(uow.tx.execute(select(stored.own.sums)).all()))
    assert "HERS" in world.ledger.run(sums)
    ok(world.step("lead", first, "amend", params=params))
    assert "HERS" not in world.ledger.run(sums)
