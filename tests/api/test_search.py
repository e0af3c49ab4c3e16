"""`q` finds effects by any part of their names."""

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from sqlalchemy import text

from onceward.demo.provider import Reply
from onceward.store.engine.migrations import alembic_config
from onceward.store.queries.lists import search
from tests.audit.support import erase
from tests.support.configs import LARGE, credit
from tests.support.world import ok


def found(world, term, who="op", **filters):
    return [each["id"] for each in world.items("/v1/effects", who, q=term, **filters)]


def test_any_part_of_any_name_is_found_however_it_is_pasted(world):
    world.admit("bo", key="other")
    effect = world.admit("cus_Z881", key="Ticket-881", task="Straße  Nº9", subject="Éva@corp.test")
    terms = [
        *(effect["id"], effect["id"][-12:].upper(), effect["ref"], effect["ref"][9:25]),
        *("ticket-881", "KET-8", ' "ticket-881"\r\n', "\u201cticket-881\u201d", "ticket\u200b-881"),
        *("STRASSE\u00a0n", "e\u0301va@", "mer/CUS_z8"),
    ]
    for term in terms:
        assert found(world, term) == [effect["id"]], term
    assert found(world, "881 straße") == found(world, "881\nstraße") == []
    [row] = world.items("/v1/effects/summary", q="ticket")
    assert row["count"] == 1


def test_no_character_is_a_wildcard(world):
    keys = ["x%z", "x_z", "x*z", "x?z", "x[y]z", "x\\z", "x!z", "x'z", "xyz"]
    ids = {key: world.admit(key=key)["id"] for key in keys}
    assert {key: found(world, key) for key in keys} == {key: [ids[key]] for key in keys}


@pytest.mark.parametrize(
    "term, fix",
    [("", "at least 3"), (' "ab" ', "at least 3"), ("a\0bc", "NUL"), ("x" * 501, "at most 500")],
)
def test_a_term_that_cannot_be_searched_for_is_refused(world, term, fix):
    answer = world.call("op", "GET", "/v1/effects", params={"q": term})
    assert answer.status_code == 422 and fix in answer.json()["detail"]


def test_a_search_stays_within_scopes_and_out_of_parameters(world):
    world.configure(types={"credit": credit(sensitive=["memo"])})
    world.enrol("eu", "approver", scopes=["credit:customer/eu-*"])
    world.enrol("other", "agent")
    params = {"customer": "eu-ada", "amount": 5, "memo": "passport"}
    hers = world.admit(key="ticket-1", params=params)["id"]
    theirs = world.admit("us-bo", key="ticket-2", who="other")["id"]
    assert found(world, "ticket") == [hers, theirs]
    assert found(world, "ticket", "eu") == found(world, "ticket", "agent") == [hers]
    assert found(world, "passport") == []


def test_a_caller_confined_to_a_task_finds_only_its_effects(world):
    mine, _ = (world.admit(task=task, key=f"ticket-{task}") for task in ("t1", "t2"))
    page = ok(world.call("agent", "GET", "/v1/effects?q=ticket", headers={"Onceward-Task": "t1"}))
    assert [each["id"] for each in page["items"]] == [mine["id"]]


def test_a_search_follows_amendments_and_erasures(world):
    world.configure(policy=[LARGE])
    effect = world.admit("lovelace", 15000, key="ticket-1", subject="ada@corp.test")
    ok(world.step("lead", effect, "amend", params={"customer": "hopper", "amount": 15000}))
    assert (found(world, "lovelace"), found(world, "hopper")) == ([], [effect["id"]])
    ok(world.step("boss", effect, "reject"))
    erase(world, "ada@corp.test")
    assert found(world, "hopper") == found(world, "ada@") == []
    assert found(world, "ticket-1") == [effect["id"]]


def test_every_ref_of_a_redelivered_effect_finds_it(world, provider):
    provider.script("ada", *[Reply(apply=False, status=400)] * 2)
    effect = world.admit("ada")
    refs = {effect["ref"]}
    for _ in range(2):
        world.work()
        refs.add(ok(world.step("op", effect, "redeliver"))["ref"])
    assert [found(world, ref) for ref in refs] == [[effect["id"]]] * 3
    assert found(world, effect["ref"] + "-r4") == []


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_a_common_term_is_paged_without_a_gap_or_a_repeat(world, monkeypatch, order):
    monkeypatch.setattr(search, "MOST_LISTED", 3)
    ids = [world.admit(key=f"{word}-{n}")["id"] for n in range(7) for word in ("ticket", "order")]
    wanted = ids[::2] if order == "asc" else ids[::2][::-1]
    for limit in (2, 3, 7):
        query, seen = {"q": "ticket", "order": order, "limit": limit}, []
        while query.get("cursor", True):
            page = ok(world.call("op", "GET", "/v1/effects", params=query))
            seen += [each["id"] for each in page["items"]]
            query["cursor"] = page["next_cursor"]
        assert seen == wanted
    assert world.items("/v1/effects/summary", q="ticket")[0]["count"] == 7


def test_the_migration_stores_the_texts_that_the_service_would(world, provider):
    provider.script("Åsa", *[Reply(apply=False, status=400)] * 2)
    world.admit("bo", task="Straße\u200b  Nº9", subject="Éva")
    effect = world.admit("Åsa")
    for _ in range(2):
        world.work()
        ok(world.step("op", effect, "redeliver"))
    migration = ScriptDirectory.from_config(alembic_config()).get_revision("0005").module
    texts = text("SELECT * FROM onceward_search_texts ORDER BY position")
    with world.service.database.dialect.engine.connect() as connection:
        stored = connection.execute(texts).all()
        connection.execute(text("DROP TABLE onceward_search_texts"))
        with Operations.context(MigrationContext.configure(connection)):
            migration._create_search_texts()
        assert connection.execute(texts).all() == stored
