"""The filters that answer an auditor's questions."""

import csv
import io
import runpy
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from onceward.cli.effects import sheets
from onceward.contract.views import Effect
from onceward.demo.provider import Reply
from tests.audit.support import erase, faults, rows, tamper
from tests.console.support import Visitor, billing
from tests.support.configs import LARGE, credit
from tests.support.world import ok, refusal

COLUMNS = ("configs", "approvers", "automatic", "asserted")


def found(world, **filters):
    return [each["key"].removeprefix("task/") for each in world.items("/v1/effects", **filters)]


def migrate_again(world):
    tamper(world, "DROP INDEX onceward_effects_approved", "DROP INDEX onceward_effects_asserted")
    tamper(world, *(f"ALTER TABLE onceward_effects DROP COLUMN {name}" for name in COLUMNS))
    migration = Path(__file__).parents[2] / "alembic/versions/0007_provenance.py"
    with world.service.database.dialect.engine.connect() as connection:
        with Operations.context(MigrationContext.configure(connection)):
            runpy.run_path(str(migration))["upgrade"]()
        connection.commit()


def assert_the_migration_finds_the_same(world):
    query = f"SELECT {', '.join(COLUMNS)} FROM onceward_effects ORDER BY position"
    before = rows(world, query)
    migrate_again(world)
    assert rows(world, query) == before


def test_amounts_compare_by_worth_on_either_scale(world):
    types = {"credit": credit(charge={"amount": "${params.amount}", "unit": "HUF"})}
    world.configure(types=types)
    world.admit("whole", 500)
    world.configure(types=types, currency_decimals="iso4217")
    world.admit("finer", 50_050)
    world.configure()
    world.admit("dollars", 500)
    assert found(world, unit="huf", min_amount=500) == ["whole", "finer"]
    assert found(world, unit="HUF", max_amount=500) == ["whole"]
    assert found(world, unit="HUF", min_amount=50_001, decimals=2) == ["finer"]
    assert found(world, unit="HUF", max_amount=49_999, decimals=2) == []
    assert found(world, unit="HUF", max_amount=2**63 - 1) == ["whole", "finer"]
    assert found(world, unit="USD", min_amount=500, max_amount=500) == ["dollars"]
    assert refusal(world.call("op", "GET", "/v1/effects?min_amount=5"))[0] == 422
    assert len(Visitor(world).sign_in("op").open("/effects?least=500.25&unit=huf").ids) == 1


def test_an_approver_is_a_person_and_outlives_erasure(world):
    world.configure(policy=[LARGE])
    world.enrol("Lead", "approver")
    for name, voter in (("one", "lead"), ("two", "boss"), ("three", "Lead"), ("revoked", "lead")):
        effect = world.admit(name, 20_000, subject="ada")
        ok(world.step(voter, effect, "approve"))
    ok(world.step("lead", effect, "revoke"))
    world.admit("small", subject="ada")
    world.work()
    assert erase(world, "ada")["effects"] == 4
    assert found(world, approver="lead") == ["one"]
    links = {"links": ["lead", "dana@example.com"]}
    ok(world.call("admin", "PATCH", "/v1/principals/boss", links))
    for name in ("lead", "boss", "Dana@Example.com"):
        assert found(world, approver=name) == ["one", "two"]
    assert found(world, approver=["Lead", "boss"]) == ["one", "two", "three"]
    assert found(world, approver="nobody") == found(world, config="nothing") == []
    assert found(world, automatic=True) == ["small"]
    assert found(world, automatic=False) == ["one", "two", "three", "revoked"]
    assert faults(world) == []
    assert_the_migration_finds_the_same(world)


def test_a_verdict_and_a_confirmation_are_assertions(world, provider):
    world.configure(types={"credit": credit(), "seen": credit(evidence={"kind": "human"})})
    provider.answer("POST", "/customers/lost/credits", Reply(status=500))
    lost = world.admit("lost", subject="ada")
    seen = world.admit("seen", type="seen", subject="ada")
    world.admit("plain", subject="ada")
    world.work(over="10m")
    assert found(world, asserted=True) == []
    ok(world.step("op", lost, "resolve", outcome="happened"))
    ok(world.step("lead", seen, "confirm", outcome="happened"))
    assert erase(world, "ada")["effects"] == 3
    assert found(world, asserted=True) == ["lost", "seen"]
    assert found(world, asserted=False) == ["plain"]
    assert faults(world) == []
    assert_the_migration_finds_the_same(world)


@pytest.mark.parametrize(
    "wrong", ["configs = NULL", "approvers = 'lead'", "automatic = false", "asserted = true"]
)
def test_a_wrong_column_is_noticed(world, wrong):
    effect = world.admit()
    world.work()
    tamper(world, f"UPDATE onceward_effects SET {wrong}")
    column = wrong.split()[0]
    assert faults(world) == [f"{effect['id']}: its row differs from its events in {column}"]


def test_the_console_takes_major_units_and_keeps_what_it_cannot_read(world):
    world.configure(**billing())
    large, _ = world.admit("large", 20_000), world.admit("small", 200)
    op = Visitor(world).sign_in("op")
    page = op.open("/effects?least=$200&unit=usd")
    assert page.ids == [large["id"]]
    step = next(each for each in page.addresses if "/group-steps/new" in each)
    assert parse_qs(urlsplit(step).query)["min_amount"] == ["20000"]
    assert op.follow(step).status == 200
    for query, fix in {
        "least=200": "Give the currency",
        "least=1,200&unit=USD": "could be read two ways",
        "least=9&most=1&unit=USD": "not below the least",
        "least=1&unit=USD&approver=nobody": "nobody's name",
        "least=1&unit=USD&config=nothing": "No configuration's digest",
    }.items():
        page = op.open(f"/effects?{query}")
        assert page.status == 422 and fix in page.text
        assert page.form("least")[1]["least"] == parse_qs(query)["least"][0]


def test_names_in_a_sheet_stay_text(world):
    world.configure(policy=[LARGE])
    world.enrol("=cmd()", "agent")
    world.enrol("@sum;=1", "approver")
    effect = world.admit("ada", 20_000, who="=cmd()")
    approved = Effect.model_validate(ok(world.step("@sum;=1", effect, "approve")))
    [row] = csv.DictReader(io.StringIO(sheets.write([approved])))
    assert (row["proposer"], row["approvers"]) == ("'=cmd()", "'@sum;'=1")
