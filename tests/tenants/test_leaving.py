"""Exporting and erasing a tenant, and erasing a subject within one."""

import json

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from onceward.audit import tenant_export, verification
from onceward.audit.export_file import verify_export
from onceward.audit.report import Report
from onceward.cli.main import app
from onceward.contract.problems import WrongState
from onceward.ledger.admin import erasure
from onceward.ledger.admin.tenant_erasure import erase_tenant
from onceward.store.engine.dialect import Access
from onceward.store.tables.base import metadata
from tests.support.configs import LARGE, credit, proposal
from tests.support.node import SIGNING_KEY
from tests.support.world import World, ok, refusal

TOLD = {"customer": "leads", "amount": 1, "memo": "${params.customer}"}


def fill(world):
    """Each tenant has a finished effect, a pending one, a refusal, a run and a group step."""
    limit = "${tenant.vars.limit}"
    world.configure(
        types={"credit": credit(), "message": credit()},
        policy=[LARGE, {"name": "birch-only", "when": "params.amount == 7", "approvals": 1}],
        notify=[{"when": 'effect.state == "pending"', "type": "message", "params": TOLD}],
        budgets=[
            {
                "name": "each",
                "unit": "USD",
                "limit": limit,
                "window": "day",
                "per": "${effect.tenant}",
            }
        ],
        keep_refused_params=True,
    )
    pending = {}
    for name in ("acme", "birch"):
        private = f"private-{name}"
        world.onboard(name, note=private, limit=100_000)
        world.admit(private, who=name, key="done", subject="ada")
        pending[name] = world.admit(private, 20_000, who=name, key="large", subject="ada")
        assert world.propose(private, 10**6, who=name, key="huge", subject="ada").is_error
        ok(world.call(name, "POST", "/v1/runs/r/acquire", {"instance": "one"}))
        ok(
            world.call(
                name, "POST", "/v1/runs/r/commit", {"epoch": 1, "version": 0, "data": private}
            )
        )
        group = {"step": "cancel", "reason": private, "filters": {"state": ["pending"]}}
        ok(world.call(name, "POST", "/v1/group-steps", group), 201)
    world.work()
    return pending


def stored(world):
    def read(tx):
        return repr([tx.execute(select(table)).all() for table in metadata.tables.values()])

    return world.service.database.transact(Access.READ, read)


def faults(check):
    found = []
    check(Report(found.append))
    return found


def test_an_export_has_one_tenant_whole_and_verifies(world, monkeypatch):
    monkeypatch.setattr(tenant_export, "EFFECTS_AT_ONCE", 1)
    fill(world)
    key = world.service.audit_keys[0]
    lines = list(
        tenant_export.tenant_export_lines(world.ledger, world.service.database, key, "acme")
    )
    header, *contents, _ = map(json.loads, lines)
    assert header["tenant"]["vars"]["note"] == "private-acme"
    assert [each["effect"]["key"] for each in contents if "effect" in each] == ["done", "large"]
    world.enrol("own", "auditor", tenants=["acme"])
    hashes = {each["hash"] for each in world.items("/v1/events", "own")}
    assert {each["hash"] for each in contents if "hash" in each} == hashes
    assert "birch" not in "".join(lines)
    assert not faults(lambda report: verify_export(lines, report, [key.public]))
    altered = [line.replace('"key":"done"', '"key":"gone"') for line in lines]
    assert faults(lambda report: verify_export(altered, report, [key.public]))


def test_an_erased_tenant_leaves_only_its_name_and_keys(world, monkeypatch):
    monkeypatch.setattr(erasure, "MOST_AT_ONCE", 1)
    pending = fill(world)["acme"]

    def erase():
        return erase_tenant(world.ledger, world.service.database, "cli:test", "acme", "It left.")

    with pytest.raises(WrongState, match="Disable"):
        erase()
    ok(world.call("admin", "POST", "/v1/tenants/acme/disable"))
    assert [each.id for each in erase().left] == [pending["id"]]
    assert ok(world.call("admin", "GET", "/v1/tenants/acme"))["vars"]
    ok(world.step("op", pending, "cancel"))
    others = stored(world).count("private-birch")
    assert (erase().effects, erase().effects) == (1, 0)

    assert world.propose("private-acme", who="acme", key="new", subject="private-acme").is_error
    replay = world.call(
        "acme", "POST", "/v1/effects", proposal("private-acme", 20_000, key="large", subject="ada")
    )
    assert ok(replay)["id"] == pending["id"]
    assert ("private-acme" in stored(world), stored(world).count("private-birch")) == (
        False,
        others,
    )
    assert not faults(lambda report: verification.verify(world.ledger, report, {}, []))
    for method, path, body in (("PUT", "acme", {}), ("POST", "acme/enable", None)):
        assert refusal(world.call("admin", method, f"/v1/tenants/{path}", body)) == (
            409,
            "wrong_state",
        )


def test_a_bound_admin_erases_a_subject_only_within_their_tenant(world):
    for effect in fill(world).values():
        ok(world.step("op", effect, "cancel"))
    world.enrol("own", "admin", tenants=["acme"])
    world.enrol("both", "admin", tenants=["acme", "birch"])
    request = {"subject": "ada", "reason": "Request 17."}
    assert refusal(world.call("both", "POST", "/v1/erasures", request)) == (422, "invalid")
    done = ok(world.call("own", "POST", "/v1/erasures", request))
    assert (done["effects"], done["refusals"]) == (3, 1)
    kept = [each for each in world.items("/v1/effects") if not each["erased"]]
    assert len(kept) == 3
    assert all("private-birch" in each["params"].values() for each in kept)


def test_the_commands_export_and_erase(sqlite_url, provider, tmp_path):
    with World(sqlite_url, provider) as world:
        pending, key = fill(world)["acme"], world.service.audit_keys[0].public
        ok(world.call("admin", "POST", "/v1/tenants/acme/disable"))
        env = {"ONCEWARD_DATABASE_URL": sqlite_url, "ONCEWARD_SIGNING_KEY": SIGNING_KEY}

        def run(words):
            result = CliRunner().invoke(app, words.split(), env=env)
            return result.exit_code, f"{result.output}{result.exception}"

        file = tmp_path / "acme.jsonl"
        assert run(f"tenants export acme -o {file}")[0] == 0
        assert (
            "2 effects of the tenant acme"
            in run(f"audit verify --export {file} --public-key {key}")[1]
        )
        assert "there is no tenant nobody" in run("tenants export nobody")[1]
        assert "Pass --yes" in run("tenants erase acme")[1]
        code, output = run("tenants erase acme --yes")
        assert (code, f"Left for now: {pending['id']}" in output) == (1, True)
        ok(world.step("op", pending, "cancel"))
        assert "Erased the tenant acme" in run("tenants erase acme --yes")[1]
