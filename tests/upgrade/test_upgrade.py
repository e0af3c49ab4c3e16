"""The present code takes over databases that releases made. `scripts/keep_release.py` adds one."""

import json
from collections import Counter
from datetime import datetime
from pathlib import Path

import httpx
import pytest

from onceward.audit import verification
from onceward.audit.checkpoints import Checkpoint
from onceward.audit.report import Report
from onceward.catalog.loading.load import parse_catalog
from tests.audit.support import read_feed
from tests.authority.support import figures, voters_of
from tests.runs.support import acquire, commit
from tests.support.configs import KEY
from tests.support.world import Clock, World, ok, refusal
from tests.upgrade import dumps
from tests.upgrade.scenario import READERS

pytestmark = pytest.mark.empty_database

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
WORDING = {"advice"}
"""Members that are composed for each answer, and may be put better."""


class Upgraded(World):
    """A world on a release's database, at the moment when the release stopped."""

    def __init__(self, folder, database_url, provider):
        self.notes = json.loads((folder / "notes.json").read_text())
        self.answers = dict(map(json.loads, (folder / "answers.jsonl").read_text().splitlines()))
        dumps.load(database_url, (folder / "database.sql").read_text())
        remind(provider, self.notes["received"])
        clock = Clock()
        clock.now = datetime.fromisoformat(self.notes["at"])
        super().__init__(database_url, provider, clock=clock)
        self.tokens = self.notes["tokens"]

    def named(self, key):
        [effect] = self.items("/v1/effects", key=key)
        return effect

    def apply(self, config):
        self.configure(catalog=parse_catalog(json.dumps(config)))

    def changed_answers(self):
        now = {path: ok(self.call(READERS.get(path, "op"), "GET", path)) for path in self.answers}
        return list(differences(self.answers, now))

    def faults(self):
        found = []
        saved = {"the release's checkpoint": Checkpoint.model_validate(self.notes["checkpoint"])}
        verification.verify(self.ledger, Report(found.append), saved, [self.notes["audit_key"]])
        return found


def remind(provider, received):
    """Gives the provider the credits and keys that it had from the release."""
    provider.status["observed"] = "processing"
    with httpx.Client(base_url=provider.url, trust_env=False) as http:
        for each in received:
            headers = {KEY["header"]: each["key"]} if each["key"] else {}
            http.post(each["path"], content=each["body"], headers=headers).raise_for_status()


def differences(old, new, where=""):
    """What `new` has lost or changed. An object may have gained members."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old.keys() - WORDING:
            yield from differences(old[name], new.get(name, "<missing>"), f"{where} {name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where} {index}")
    elif old != new:
        yield where, old, new


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def world(request, database_url, provider, monkeypatch):
    monkeypatch.setenv("BILLING_URL", provider.url)
    with Upgraded(request.param / dumps.engine_of(database_url), database_url, provider) as opened:
        yield opened


def test_everything_reads_as_the_release_showed_it_and_the_history_verifies(world):
    assert world.changed_answers() == []
    assert world.faults() == []


def test_stored_effects_are_found_by_a_search(world):
    effects = world.items("/v1/effects", limit=500)
    assert effects
    for effect in effects:
        for name in ("id", "ref", "key", "subject", "resource"):
            if len(term := effect[name] or "") >= 3:
                found = world.items("/v1/effects", q=term.upper(), limit=500)
                assert effect["id"] in [each["id"] for each in found], term


def test_the_same_file_gives_the_same_digest_and_type_versions(world):
    world.apply(world.notes["config"])
    assert world.changed_answers() == []


def test_old_keys_and_identities_still_mean_their_effects(world):
    for body in world.notes["proposals"]:
        replay = ok(world.call("agent", "POST", "/v1/effects", body))
        assert replay["ref"] == world.answers[f"/v1/effects/{replay['id']}"]["ref"]
    for key in ("done", "gift-7"):
        assert refusal(world.propose("another", key=key)) == (422, "key_reused")
    assert refusal(world.propose("another", 777, type="unique")) == (409, "duplicate_intent")


def test_a_revocation_a_rejection_and_a_runs_fence_hold(world):
    assert refusal(world.call("leaver", "GET", "/v1/whoami")) == (401, "unauthenticated")
    assert world.admit("rejected", 100)["state"] == "pending"
    ok(commit(world, epoch=1, version=1))
    assert ok(acquire(world, "two"))["epoch"] == 2
    assert refusal(commit(world, epoch=1, version=2)) == (409, "fenced")


def test_a_spent_rate_of_notifications_stays_spent(world):
    told = world.items("/v1/effects", type="message")
    world.admit("large", 20_000)
    assert world.items("/v1/effects", type="message") == told


@pytest.mark.parametrize("recounted", [False, True], ids=["as-stored", "recounted"])
def test_budgets_keep_what_was_spent_in_forints_and_by_an_erased_effect(world, recounted):
    if recounted:
        config = world.notes["config"]
        for budget in config["budgets"]:
            budget["types"] = [*budget.get("types", config["types"]), "gift", "forint", "paused"]
        world.apply(config)
    assert figures(world, name="forints") == (0, 300_000, 200_000)
    assert refusal(world.propose("erased", 101, type="gift")) == (409, "over_budget")
    world.admit("erased", 100, type="gift")
    assert refusal(world.propose("ada", 200_001, type="forint")) == (409, "over_budget")
    assert world.admit("ada", 200_000, type="forint")["summary"].startswith("forint of 200,000 HUF")
    assert world.faults() == []


def test_open_work_finishes_and_the_provider_does_each_thing_once(world, provider):
    waiting = ["half-approved", "half-approved-by-sign-on", "paused", "in-a-run", "dependant"]
    before = world.answers["/v1/events?limit=500"]
    world.work(over="12h")
    assert [each for each in waiting if provider.received(each)] == []

    for key in waiting[:2]:
        assert len(voters_of(ok(world.step("boss", world.named(key), "approve")))) == 2
    [pause] = world.items("/v1/pauses")
    assert world.call("op", "DELETE", f"/v1/pauses/{pause['id']}").is_success
    provider.status["observed"] = "applied"
    world.work(over="6h")

    states = {each["key"]: each["state"] for each in world.items("/v1/effects", principal="agent")}
    assert {key: state for key, state in states.items() if state != "verified"} == {
        "rejected": "rejected",
        "in-flight-credit": "ambiguous",
    }
    made = Counter(each.reference for each in provider.credits)
    assert made == {
        each["ref"]: 1 for each in world.items("/v1/effects") if each["key"] != "rejected"
    }
    calls = Counter(each.customer for each in provider.requests if each.customer != "leads")
    assert {customer for customer, count in calls.items() if count > 1} == {
        "ambiguous",
        "in-flight-keyed",
    }
    since, _ = read_feed(world, cursor=before["next_cursor"])
    assert len(since) == len(read_feed(world)[0]) - len(before["items"]) > 0
    assert world.faults() == []
