import json
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from structlog.testing import capture_logs

from onceward.audit import checkpoints
from onceward.dispatch import checkpointing
from onceward.dispatch.checkpointing import Checkpointer
from onceward.dispatch.dispatcher import standard_duties
from onceward.process.service import Service
from onceward.process.settings import Settings
from onceward.store.queries.history import feed
from tests.audit.support import faults, rows, statements_run
from tests.support.node import SIGNING_KEY

OTHER_KEY = "another-secret-of-enough-length-0123456789"


def signer(world):
    [duty] = [each for each in standard_duties(world.service) if isinstance(each, Checkpointer)]
    return lambda: world.run(duty.run_once())


def covered(world):
    return [count for (count,) in rows(world, "SELECT events FROM onceward_checkpoints ORDER BY 1")]


def test_the_dispatcher_signs_what_is_new_and_reads_nothing_older(world, monkeypatch):
    sign = signer(world)
    world.admit()
    sign()
    [first] = covered(world)
    world.admit("bob")
    sign()
    assert covered(world) == [first]

    read, between = [], feed.between
    monkeypatch.setattr(feed, "between", lambda *args: read.extend(got := between(*args)) or got)
    world.clock.advance("5m")
    sign()
    assert (covered(world), len(read)) == ([first, first + 1], 1)
    assert faults(world) == []


def test_an_idle_service_signs_and_writes_nothing(world):
    sign = signer(world)
    sign()
    before = covered(world)
    world.clock.advance("1h")
    with statements_run(world) as run, capture_logs() as logged:
        sign()
    assert (covered(world), logged) == (before, [])
    assert all(each.startswith("SELECT") or each == "BEGIN" for each, _ in run)


def test_a_backlog_is_signed_in_parts(world, monkeypatch):
    monkeypatch.setattr(checkpointing, "MOST_AT_ONCE", 4)
    monkeypatch.setattr(checkpoints, "BATCH", 2)
    for name in "abcdefgh":
        world.admit(name)
    sign = signer(world)
    while sign() == timedelta(0):
        pass
    [(total,)] = rows(world, "SELECT count(*) FROM onceward_events")
    assert covered(world) == [*range(4, total, 4), total]
    assert faults(world) == []


def test_a_line_of_the_log_is_a_checkpoint(world, audit):
    with capture_logs() as logged:
        signer(world)()
    [line] = logged
    Path("line.json").write_text(json.dumps(line))
    assert audit("verify --checkpoint line.json").out.endswith("and 2 checkpoints.\n")


def test_the_signature_is_plain_ed25519_over_the_documented_message(audit):
    saved = audit("checkpoint").json
    message = "\0".join(
        str(saved[name]) for name in ("format", "namespace", "at", "events", "root")
    )
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(audit("key").out))
    assert key.verify(bytes.fromhex(saved["signature"]), message.encode()) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_checkpoint_holds_however_a_shell_saved_it(audit, encoding):
    Path("saved.json").write_text(audit("checkpoint").out, encoding, newline="\r\n")
    assert audit("verify --checkpoint saved.json").status == 0


def test_an_edited_checkpoint_or_another_file_is_refused(audit):
    Path("edited.json").write_text(json.dumps(audit("checkpoint").json | {"events": 0}))
    assert "altered since it was signed" in audit("verify --checkpoint edited.json").out
    Path("notes.txt").write_text("Tuesday")
    assert "notes.txt is not a checkpoint" in audit("verify --checkpoint notes.txt").err


def test_a_saved_checkpoint_is_never_overwritten(audit):
    Path("saved.json").write_text("earlier")
    assert audit("checkpoint -o saved.json").status == 1
    assert Path("saved.json").read_text() == "earlier"


def test_a_retired_key_is_trusted_only_when_it_is_named(audit, monkeypatch):
    audit("checkpoint -o saved.json")
    old = audit("key").out.strip()
    monkeypatch.setenv("ONCEWARD_SIGNING_KEY", OTHER_KEY)
    assert "not a trusted key" in audit("verify --checkpoint saved.json").out
    assert audit(f"verify --checkpoint saved.json --public-key {old.upper()}").status == 0
    monkeypatch.setenv("ONCEWARD_PREVIOUS_SIGNING_KEYS", SIGNING_KEY)
    assert audit("verify --checkpoint saved.json").status == 0


def test_an_audit_key_outlasts_a_change_of_signing_key(audit, monkeypatch):
    derived = audit("key").out
    monkeypatch.setenv("ONCEWARD_AUDIT_KEY", OTHER_KEY)
    own = audit("key").out
    monkeypatch.setenv("ONCEWARD_SIGNING_KEY", SIGNING_KEY.upper())
    assert audit("key").out == own != derived


def test_a_dispatcher_with_no_secret_runs_without_signing(postgres_url):
    with Service.open(Settings(database_url=postgres_url)) as service:
        names = {duty.name for duty in standard_duties(service)}
    assert names & {"purger", "checkpointer"} == {"purger"}
