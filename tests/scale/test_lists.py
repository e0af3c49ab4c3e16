"""A first page reads little of the history, wherever in it the matching effects are."""

import itertools

import pytest

from bench import store
from onceward.contract.requests import Filters, Paging
from onceward.demo.provider import Reply
from onceward.ledger.queries import reading
from onceward.store.queries.lists import access_paths
from tests.scale.test_large_store import work_of
from tests.support.configs import LARGE, credit
from tests.support.world import ok

EACH = 6000
LISTS = [
    ("op", {"state": ["verified"]}),
    ("op", {"state": ["pending"]}),
    ("op", {"state": ["verified"], "type": "rare"}),
    ("op", {"state": ["verified"], "principal": "newcomer"}),
    *(("op", {"outcome": each}) for each in ("happened", "not_happened", "unknown", "accepted")),
    *(("op", {"type": each}) for each in ("credit", "rare", "ra*", "large", "*r*")),
    ("op", {"provider": "billing"}),
    ("op", {"principal": "spender"}),
    ("op", {"principal": "agent"}),
    ("op", {"tenant": "acme"}),
    ("op", {"tenant": "acme", "state": ["verified"]}),
    ("op", {"until": "2020-01-01"}),
    ("op", {"asserted": True}),
    ("op", {"approver": ["lead"]}),
    ("narrow-op", {}),
    ("acme-op", {}),
    ("acme-op", {"state": ["verified"]}),
    ("newcomer", {"state": ["verified"]}),
    ("newcomer", {"type": "credit"}),
    ("agent", {"state": ["verified"]}),
    ("agent", {"type": "rare"}),
]


def furnish(world, provider):
    """Gives a verified, an ambiguous and a pending effect, beside a few of other kinds."""
    types = {name: credit() for name in ("credit", "rare", "large")}
    world.configure(policy=[LARGE], types=types)
    world.onboard("acme")
    world.enrol("newcomer", "agent"), world.enrol("spender", "agent")
    world.enrol("narrow-op", "operator", scopes=["rare:*"])
    world.enrol("acme-op", "operator", tenants=["acme"])
    world.token("lead")
    provider.script("lost", Reply(drop=True))
    done, lost = world.admit("done"), world.admit("lost")
    large = world.admit("large", 20_000, type="large", who="spender")
    world.admit("rare", type="rare"), world.admit("new", who="newcomer")
    world.admit("own", who="acme", tenant="acme")
    world.work()
    return done, lost, large


@pytest.mark.slow
def test_no_first_page_walks_past_the_effects_that_do_not_match(world, provider, monkeypatch):
    monkeypatch.setattr(access_paths, "FEW", 50)
    done, lost, large = furnish(world, provider)
    with store.opened(world.database_url) as opened:
        opened.copy_effects({lost["id"]: 10, done["id"]: EACH, large["id"]: EACH}, world.clock())
    work = {}
    for (who, filters), order in itertools.product(LISTS, ("asc", "desc")):
        caller = world.service.authenticator.signer.verify(world.token(who))
        asked = caller, Filters(**filters), Paging(limit=20, order=order)
        work[f"{who} {filters} {order}"] = work_of(world, reading.list_effects, *asked)
    assert {name: done for name, done in work.items() if done >= EACH / 2} == {}


@pytest.mark.parametrize("few", [0, 500])
def test_every_path_lists_the_effects_that_match(world, provider, monkeypatch, few):
    monkeypatch.setattr(access_paths, "FEW", few)
    furnish(world, provider)
    world.clock.advance("1s")
    world.admit("later", type="rare")
    choices = {
        "state": ["verified"],
        "outcome": ["unknown", "not_happened"],
        "type": ["credit"],
        "principal": ["agent"],
        "tenant": ["acme"],
    }
    singles = [(name, value) for name, values in choices.items() for value in values]
    for who, order in (("op", "desc"), ("agent", "asc")):
        every = world.items("/v1/effects", who, order=order)
        for wanted in map(dict, itertools.combinations_with_replacement(singles, 2)):
            query, found = wanted | {"order": order, "limit": 2}, []
            while query.get("cursor", True):
                page = ok(world.call(who, "GET", "/v1/effects", params=query))
                found += page["items"]
                query["cursor"] = page["next_cursor"]
            assert found == [each for each in every if wanted.items() <= each.items()], wanted
    assert len(world.items("/v1/effects", until="2031-03-04T12:00:01Z")) == 6
