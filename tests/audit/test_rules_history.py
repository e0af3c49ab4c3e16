"""Someone loosens a rule, sends 9,000 USD that nobody approved, and puts the rule back."""

import csv
import hashlib
import io
import json
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from onceward import AsyncClient, NotFound
from onceward.cli.effects import sheets
from onceward.cli.main import main
from onceward.contract.problems import Invalid
from onceward.domain.admin.config_history import digest_for
from onceward.ledger.admin.configure import apply_config
from onceward.process.embedded import EmbeddedServer
from tests.audit.support import erase, faults, read_feed, tamper
from tests.cli.shell import Result
from tests.console.support import MISLEADING, SPELT_OUT, Visitor, billing
from tests.support import configs
from tests.support.configs import LARGE, SECRET
from tests.support.world import ok, refusal

LOOSE = {**LARGE, "when": "params.amount > 1000000"}
LOOSENED = (
    "In the rule large, the condition changed from “params.amount > 10000” "
    "to “params.amount > 1000000”."
)


def apply(world, by, rule):
    world.clock.advance("1h")
    daily = {"name": "daily", "unit": "USD", "limit": 5_000_000, "window": "day"}
    catalog = configs.catalog(world.provider.url, **billing(rule) | {"budgets": [daily]})
    world.ledger.run(apply_config, by, catalog)
    return catalog.digest


@pytest.fixture
def story(world):
    strict = apply(world, "cli:ana", LARGE)
    approved = world.admit("ada", 900_000)
    ok(world.step("lead", approved, "approve"))
    world.work()
    loose = apply(world, "cli:mallory", LOOSE)
    unapproved = world.admit("eve", 900_000, subject="eve")
    world.work()
    assert apply(world, "cli:mallory", LARGE) == strict
    small = world.admit("bob", 500)
    world.work()
    return SimpleNamespace(
        strict=strict, loose=loose, approved=approved, unapproved=unapproved, small=small
    )


@pytest.fixture
def onceward(audit, monkeypatch, capsys):
    """Any command, in the environment that `audit` has set."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["onceward", *shlex.split(line)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        return Result(exit_.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def served(world, monkeypatch):
    with EmbeddedServer(world.service, dispatch=False) as server:
        monkeypatch.setenv("ONCEWARD_URL", server.url)
        monkeypatch.setenv("ONCEWARD_TOKEN", world.token("auditor"))
        yield server.url


def test_each_decision_names_its_configuration_even_once_erased(world, story):
    erase(world, "eve")
    effect = world.get(story.unapproved)
    assert (effect["erased"], effect["configs"]) == (True, [story.loose])
    assert effect["approval"]["automatic"] and not effect["configs_inferred"]
    named = {each["kind"]: each["config"] for each in world.events(effect) if each["config"]}
    assert named == {"admitted": story.loose, "dispatched": story.loose}
    assert faults(world) == []


def test_a_refusal_an_amendment_and_a_redelivery_name_theirs(world, story):
    assert refusal(world.propose("big", 9_000_000)) == (409, "over_budget")
    effect = world.admit("kim", 20_000, expires_in="1m")
    ok(world.step("lead", effect, "amend", params={"customer": "kim", "amount": 15_000}))
    world.work(over="2m")
    apply(world, "cli:ana", LOOSE)
    ok(world.step("op", effect, "redeliver"))
    named = {each["kind"]: each["config"] for each in read_feed(world)[0]}
    assert [named["proposal_refused"], named["amended"]] == [story.strict] * 2
    assert named["redelivered"] == story.loose


def test_an_effect_that_waited_for_the_loose_rule_is_found_under_it(world, story):
    waiting = world.admit("kim", 900_000, not_before="2031-03-04T16:00:00Z")
    ok(world.step("lead", waiting, "approve"))
    ok(world.call("admin", "POST", "/v1/principals/lead/disable"))
    apply(world, "cli:mallory", LOOSE)
    world.work(over="1m")
    effect = world.get(waiting)
    assert (effect["state"], effect["configs"]) == ("verified", [story.strict, story.loose])
    assert effect["approval"]["approvers"] == []
    found = world.items("/v1/effects", config=story.loose, automatic=True)
    assert [each["id"] for each in found] == [story.unapproved["id"], waiting["id"]]
    assert faults(world) == []


def test_the_api_gives_three_entries_and_each_text(world, story):
    _, *entries = world.items("/v1/configs", "auditor")
    assert [(each["digest"], each["by"]) for each in entries] == [
        (story.strict, "cli:ana"),
        (story.loose, "cli:mallory"),
        (story.strict, "cli:mallory"),
    ]
    assert [each["until"] for each in entries] == [entries[1]["at"], entries[2]["at"], None]
    text = ok(world.call("admin", "GET", f"/v1/configs/{story.loose[:8].upper()}"))["text"]
    assert hashlib.sha256(text.encode()).hexdigest() == story.loose
    assert "BILLING_TOKEN" in text and SECRET not in text
    assert refusal(world.call("admin", "GET", "/v1/configs/nothing")) == (404, "not_found")
    world.enrol("narrow", "auditor", scopes=["credit:*"])
    for path in ("/v1/configs", f"/v1/configs/{story.loose}"):
        assert refusal(world.call("narrow", "GET", path)) == (403, "forbidden")


def test_a_prefix_that_is_blank_or_fits_two_is_refused():
    for typed, fix in (("abcd", "could be abcd1 or abcd2"), (" ", "give a digest")):
        with pytest.raises(Invalid, match=fix):
            digest_for(typed, ["abcd1", "abcd2"], "digest")


def test_the_sdk_follows_the_story(world, story, served):
    async def follow():
        async with AsyncClient(served, token=world.token("auditor")) as client:
            found = client.list_effects(automatic=True, min_amount=900_000, unit="USD")
            [effect] = [each async for each in found]
            with pytest.raises(NotFound):
                await client.get_config("nothing")
            by = [each.by async for each in client.list_configs() if each.digest in effect.configs]
            return effect.id, by, (await client.get_config(effect.configs[0])).text

    effect_id, by, text = world.run(follow())
    assert (effect_id, by) == (story.unapproved["id"], ["cli:mallory"])
    assert LOOSE["when"] in text


def test_the_commands_tell_who_changed_what(story, onceward):
    history = onceward("config history").out
    assert f"3. {story.loose[:12]} applied at 2031-03-04T14:00:00Z by cli:mallory\n" in history
    assert f"4. {story.strict[:12]} applied" in history and LOOSENED in history
    assert "The budget daily was added: at most 50,000.00 USD" in history
    assert len(onceward("config history --json").json) == 4
    assert f"when: {LARGE['when']}\n" in onceward("config show").out
    exact = onceward(f"config show {story.loose[:6]} --json").out
    assert hashlib.sha256(exact.encode()).hexdigest() == story.loose
    diff = onceward(f"config diff {story.strict[:6]} {story.loose[:6]}").out
    assert LOOSENED in diff and f"\n+  when: {LOOSE['when']}\n" in diff
    assert f"\n-  when: {LOOSE['when']}\n" in onceward(f"config diff {story.loose[:6]}").out
    assert "the same" in onceward(f"config diff {story.strict}").out
    unknown = onceward("config show nothing")
    assert unknown.status == 1 and "No configuration" in unknown.err


def test_the_list_and_the_sheet_need_no_script(story, served, onceward):
    [found] = onceward("effects list --automatic --min-amount 9000 --currency usd --json").json
    assert found["id"] == story.unapproved["id"]
    assert story.loose[:12] in onceward(f"effects show {found['id']}").out
    assert "--currency" in onceward("effects list --min-amount 9000").err
    assert "nobody's name" in onceward("effects list --approver laed").err
    assert onceward("effects export large.csv --min-amount 9,000.00 --currency USD").status == 0
    text = Path("large.csv").read_text(encoding="utf-8-sig")
    header, *rows = csv.reader(io.StringIO(text))
    assert header[18:] == ["created_at", "proposer", "approvers", "config"]
    assert [[cell.removeprefix("'") for cell in row[19:]] for row in rows] == [
        ["agent", "lead", story.strict],
        ["agent", "", story.loose],
    ]
    assert sheets.read(text, None) == sheets.Sheet(undecided=2)


def test_the_console_leads_from_the_history_to_the_payment_and_back(world, story):
    auditor = Visitor(world).sign_in("auditor")
    history = auditor.open("/configs")
    assert LOOSENED in history.text and "puts back the configuration of change 2" in history.text
    links = [tag["href"] for tag in history.tags if "/effects?config=" in tag.get("href", "")]
    assert [auditor.follow(link).ids for link in links] == [
        *([each["id"]] for each in (story.small, story.unapproved, story.approved)),
        [],
    ]
    page, address = auditor.look_at(story.unapproved), f"/console/configs/{story.loose}"
    assert "sent with no person's vote" in page.text and address in page.addresses
    config = auditor.follow(address)
    assert f"+ when: {LOOSE['when']}" in config.text and "cli:mallory applied it" in config.text
    lead = Visitor(world).sign_in("lead")
    page = lead.look_at(story.unapproved)
    assert story.loose[:12] in page.text
    assert not [each for each in page.addresses if "/configs" in each]
    assert lead.follow(address).status == lead.open("/configs").status == 403


def test_a_rules_words_stay_text(world):
    digest = apply(world, "cli:ana", {"name": "never", "deny": "No."})
    apply(world, MISLEADING, {"name": "never", "deny": MISLEADING})
    admin = Visitor(world).sign_in("admin")
    for page in (admin.open("/configs"), admin.open(f"/configs/{digest}")):
        assert page.status == 200 and not [tag for tag in page.tags if tag.get("id") == "planted"]
    assert f"deny changed from “No.” to “{SPELT_OUT}”" in admin.open("/configs").text


def test_an_export_carries_the_texts_and_fails_without_them(story, audit):
    period = "--since 2031-03-04T14:00:01Z --until 2031-03-04T14:30:00Z"
    quiet = [json.loads(line) for line in audit(f"export {period}").out.splitlines()]
    assert [each["by"] for each in quiet[0]["configs"]] == ["cli:mallory"]
    assert list(quiet[-1]["configs"]) == [story.loose]
    *lines, last = audit("export").out.splitlines()
    texts = json.loads(last)["configs"]
    assert LOOSE["when"] in texts[story.loose] and SECRET not in last
    key = audit("key").out.strip()

    def verified(texts):
        trailer = json.dumps(json.loads(last) | {"configs": texts})
        Path("given.jsonl").write_text("\n".join([*lines, trailer]))
        result = audit(f"verify --export given.jsonl --public-key {key}")
        return result.status, result.out + result.err

    assert verified(texts)[0] == 0
    for fault, changed in {
        "has been altered": texts | {story.loose: texts[story.strict]},
        "is missing": {digest: text for digest, text in texts.items() if digest != story.loose},
        "no signed line names": texts | {"0" * 64: "{}"},
    }.items():
        status, said = verified(changed)
        assert status == 1 and fault in said


def test_a_stored_text_that_was_altered_is_found_and_not_signed(world, story, audit):
    tamper(world, "UPDATE onceward_configs SET document = replace(document, '> 1000000', '> 1')")
    fault = f"config: the text of the configuration {story.loose[:12]} has been altered"
    assert faults(world) == [fault]
    result = audit("export")
    assert result.status == 1 and fault in result.err
