"""A long history makes lookups and dispatch no dearer, counted in work and not in time."""

from dataclasses import replace

import pytest

from bench import store
from onceward.contract.requests import Filters, Paging, SummaryQuery
from onceward.demo.provider import Reply
from onceward.ledger.delivery.claim import claim
from onceward.ledger.delivery.sweep import sweep
from onceward.ledger.queries import reading
from onceward.store.queries.lists import access_paths, listing
from tests.support.configs import LARGE
from tests.support.world import ok

CLOSED = 5000
ROWS_READ = """
    SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
    WHERE relname = 'onceward_effects'
"""
FILTERS = [
    {},
    {"state": ["pending"]},
    {"state": ["pending", "ambiguous"]},
    {"unresolved": True},
    {"needs_operator": True},
    {"key": "old-7"},
    {"resource": "customer/old_7"},
    {"resource": "customer/old_7", "state": ["verified"]},
    {"subject": "nobody"},
    {"run": "none"},
    {"after": "eff_none"},
    {"type": "Cred*", "unresolved": True},
    {"type": "CREDIT", "resource": "customer/old_7"},
    {"provider": "billing", "owner": "billing-oncall", "principal": "Agent", "unresolved": True},
    {"since": "2031-03-04T12:01:00Z"},
]


def work_of(world, use_case, *args):
    """Rows read on PostgreSQL, and steps of its machine on SQLite, where a row takes several."""

    def counted(uow):
        connection, steps = uow.tx.connection, []
        if connection.dialect.name == "postgresql":
            before = connection.exec_driver_sql(ROWS_READ).scalar()
            use_case.work(uow, *args)
            return connection.exec_driver_sql(ROWS_READ).scalar() - before
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        use_case.work(uow, *args)
        connection.connection.set_progress_handler(None, 1)
        return len(steps)

    return world.ledger.run(replace(use_case, work=counted))


@pytest.mark.slow
def test_nothing_common_reads_through_the_history(world, provider, monkeypatch):
    monkeypatch.setattr(access_paths, "FEW", 50)
    world.configure(policy=[LARGE])
    provider.script("lost", Reply(drop=True))
    done, lost, large = world.admit("done"), world.admit("lost"), world.admit("large", 20_000)
    world.work()
    with store.opened(world.database_url) as opened:
        opened.copy_effects({done["id"]: CLOSED, lost["id"]: 10, large["id"]: 500}, world.clock())
    world.clock.advance("1m")
    world.admit("due")
    work = {"claim": work_of(world, claim, {}), "sweep": work_of(world, sweep)}
    for who in ("op", "agent"):
        caller = world.service.authenticator.signer.verify(world.token(who))
        for filters in FILTERS:
            asked = (caller, Filters(**filters), Paging(limit=20))
            work[f"{who} {filters}"] = work_of(world, reading.list_effects, *asked)
        for by in ("state", "owner"):
            asked = (caller, SummaryQuery(unresolved=True, by=by))
            work[f"{who} summary by {by}"] = work_of(world, reading.summarize, *asked)
    newcomer = world.service.authenticator.signer.verify(world.enrol("newcomer", "agent"))
    work["newcomer's summary"] = work_of(world, reading.summarize, newcomer, SummaryQuery())
    assert {name: done for name, done in work.items() if done >= CLOSED / 2} == {}


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_a_list_of_several_states_pages_through_each_effect_once_and_in_order(world, order):
    world.configure(policy=[LARGE])
    amounts = [1, 1, 1, 1, 20_000, 1, 20_000, 20_000, 20_000]
    ids = [world.admit(f"customer-{n}", amount)["id"] for n, amount in enumerate(amounts)]
    query, pages = {"state": ["pending", "authorized", "pending"], "limit": 3, "order": order}, []
    for _ in range(3):
        page = ok(world.call("op", "GET", "/v1/effects", params=query))
        pages += [each["id"] for each in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert (pages, query["cursor"]) == (ids if order == "asc" else ids[::-1], None)


@pytest.mark.parametrize("most_recent", [1, 100])
def test_since_misses_nothing_when_the_clock_has_gone_back(world, monkeypatch, most_recent):
    monkeypatch.setattr(listing, "_MOST_RECENT", most_recent)
    noon, ids = world.clock.now, {}
    for hour in (15, 12, 14, 13):
        world.clock.now = noon.replace(hour=hour)
        ids[hour] = world.admit(f"customer-{hour}")["id"]

    def since(time):
        return [each["id"] for each in world.items("/v1/effects", since=time)]

    assert since("2031-03-04T14:00:00Z") == [ids[15], ids[14]]
    assert since("1971-01-01T00:00:00Z") == list(ids.values())
    assert since("8999-01-01T00:00:00Z") == []
