import json
import logging
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onceward.audit import checkpoints, export, verification
from onceward.audit.export_file import verify_export
from onceward.audit.report import Report
from onceward.demo.provider import Reply
from tests.audit.support import faults, rows, slow_transaction, tamper, write_note
from tests.support.configs import SECRET, credit, proposal
from tests.support.world import ok


def lines_of(world):
    service = world.service
    return export.export_lines(
        service.database, service.namespace, service.audit_keys[0], None, None
    )


def events_in(text):
    return [json.loads(line) for line in text.splitlines()[1:-1]]


@pytest.fixture
def check(audit, monkeypatch):
    """Verifies a text as an auditor does: with the public key, and neither database nor secret."""
    key = audit("key").out.strip()

    def run(text, **saved_as):
        Path("given.jsonl").write_text(text, **saved_as)
        with monkeypatch.context() as offline:
            offline.setenv("ONCEWARD_DATABASE_URL", "none")
            offline.delenv("ONCEWARD_SIGNING_KEY")
            return audit(f"verify --export given.jsonl --public-key {key}")

    return run


def test_a_period_holds_its_own_events_and_verifies_offline(world, audit, check):
    effect = world.admit(not_before="2031-03-05T00:00:00Z")
    world.work(over="13h")
    world.clock.advance("1d")
    world.admit("later")
    assert audit("export --since 2031-03-05 --until 2031-03-06 -o day.jsonl").status == 0
    text = Path("day.jsonl").read_text()
    assert [(each["hash"], each["data"]) for each in events_in(text)] == [
        (each["hash"], each["data"]) for each in world.events(effect)[1:]
    ]
    result = check(text, encoding="utf-8-sig", newline="\r\n")
    assert result.out.endswith("from 2031-03-05T00:00:00Z until 2031-03-06T00:00:00Z.\n")


def test_every_change_to_an_export_is_found(world, audit, check):
    world.admit()
    world.work()
    text = audit("export").out
    lines = text.splitlines(keepends=True)
    second = next(at for at, line in enumerate(lines) if '"state":"dispatched"' in line)
    changed = {
        "event 1 has been altered": text.replace('"actor":"agent"', '"actor":"boss"'),
        "altered since it was signed": text.replace('"amount":100', '"amount":10'),
        "event 3 does not follow event 1": "".join(lines[:second] + lines[second + 1 :]),
        "it was signed with": "".join(lines[:1] + lines[2:]),
        "cut short": "".join(lines[:-1]),
        "comes after the signature": text + lines[1],
        "not the header": "".join(lines[1:]),
    }
    assert check(text).status == 0
    for fault, forged in changed.items():
        result = check(forged)
        assert (result.status, fault in result.out) == (1, True), fault
    assert "not in UTF-8" in check(text, encoding="utf-16").err


def test_an_export_signed_with_another_key_is_refused(audit, check, monkeypatch):
    monkeypatch.setenv("ONCEWARD_AUDIT_KEY", "a-forger-has-a-secret-of-their-own-too")
    assert "not a trusted key" in check(audit("export").out).out
    assert "--public-key" in audit("verify --export given.jsonl").err


def test_an_altered_history_is_not_signed(world, audit):
    effect = world.admit()
    tamper(world, "UPDATE onceward_events SET actor = 'boss' WHERE stream LIKE 'eff%'")
    result = audit("export -o all.jsonl")
    assert (result.status, Path("all.jsonl").exists()) == (1, False)
    assert f"{effect['id']}: event 1 has been altered" in result.err
    tamper(world, "UPDATE onceward_events SET kind = 'invented'")
    assert "An event cannot be read" in audit("export -o all.jsonl").err


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ("--since 03/04/2031", "write a day as"),
        ("--since 2031-03-04T09:00", "with its zone"),
        ("--since 2031-03-04 --until 2031-03-04", "must come after"),
        ("--since 2032-01-01", "has not begun"),
    ],
)
def test_an_unclear_period_is_refused(audit, flags, fix):
    result = audit(f"export {flags}")
    assert (result.status, result.out, fix in result.err) == (1, "", True)


def test_it_waits_for_a_transaction_that_has_yet_to_commit(world):
    with (
        ThreadPoolExecutor(1) as pool,
        slow_transaction(world, lambda uow: write_note(uow, "slow")) as release,
    ):
        exported = pool.submit(lambda: "".join(lines_of(world)))
        time.sleep(0.3)  # Long enough for an export that does not wait to miss it.
        release.set()
    assert {each["stream"] for each in events_in(exported.result())} == {"config", "slow"}


def test_no_secret_or_sensitive_parameter_is_exported(world, provider, audit, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    token = "T0k3n-in-the-path-91"
    monkeypatch.setenv("HOOK", f"{provider.url}/hooks/{token}")
    world.configure(
        billing={"base_url": {"env": "HOOK"}}, types={"credit": credit(sensitive=["memo"])}
    )
    echo = Reply(status=400, body=f"No /hooks/{token} for {SECRET}")
    provider.answer("POST", "/hooks/*", echo, Reply(drop=True))
    for name in ("ada", "bob"):
        world.admit(name, params={"customer": name, "amount": 1, "memo": "IBAN-1"})
    world.work()
    text = audit("export").out
    assert len(provider.calls("POST", f"/hooks/{token}/*")) == 2
    assert ('"status":400' in text, "[masked]" in text) == (True, True)
    assert [each for each in (token, SECRET, "IBAN") if each in text + caplog.text] == []


@pytest.mark.slow
def test_memory_does_not_grow_with_the_history(world, monkeypatch, tmp_path):
    monkeypatch.setattr(export, "BATCH", 20)
    monkeypatch.setattr(checkpoints, "BATCH", 20)
    monkeypatch.setattr(verification, "EFFECTS_AT_ONCE", 20)
    monkeypatch.setattr(verification, "EVENTS_AT_ONCE", 20)
    file, key = tmp_path / "all.jsonl", world.service.audit_keys[0].public

    def peak_after_adding(numbers):
        batch = {"effects": [proposal(f"c{number}") for number in numbers]}
        ok(world.call("agent", "POST", "/v1/effects/batch", batch))
        tracemalloc.start()
        try:
            with file.open("w") as written:
                written.writelines(lines_of(world))
            with file.open() as read:
                verify_export(read, report := Report(pytest.fail), [key])
            assert faults(world) == []
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert [(report.events,)] == rows(world, "SELECT count(*) FROM onceward_events")
        return peak

    small = peak_after_adding(range(60))
    assert peak_after_adding(range(60, 560)) < 1.5 * small
