"""`onceward types` and `onceward config apply`."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from onceward.catalog.loading import bundle
from onceward.cli.main import main
from tests.cli.shell import Result
from tests.support import configs

CASES = sorted((Path(__file__).parent / "cases").glob("*.yaml"))
GUIDE = (Path(__file__).parents[2] / "docs/how-to/write-a-type.md").read_text()
ADA = "-p customer=ada -p amount=100"


@pytest.fixture
def onceward(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["onceward", *shlex.split(line)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        return Result(exit_.value.code or 0, *capsys.readouterr())

    return run


def write(url="http://127.0.0.1:1", **keys):
    Path("onceward.yaml").write_text(json.dumps(configs.config(url, **keys)))


@pytest.mark.parametrize("file", CASES, ids=lambda file: file.stem)
def test_the_bundled_rules_read_their_providers_answers(onceward, file):
    done = onceward(f"types test {file.stem} --cases {file}")

    assert done.status == 0, done.out + done.err


def test_the_list_is_the_configurations_or_else_the_bundles(onceward):
    assert [row["name"] for row in onceward("types list --json").json] == bundle.type_names()
    write()
    assert [row["name"] for row in onceward("types list --json").json] == ["credit"]
    assert "stripe.refund" in onceward("types list --bundled").out


def test_what_show_prints_is_the_same_type_when_pasted_into_a_file(onceward):
    shown = onceward("types show stripe.refund").out
    body = "".join(f"    {line}\n" for line in shown.splitlines())
    provider = "providers: {stripe: {base_url: 'http://127.0.0.1:1'}}"
    Path("copy.yaml").write_text(f"{provider}\ntypes:\n  stripe.refund:\n{body}")

    assert onceward("types show stripe.refund --config copy.yaml").out == shown


def test_render_prints_what_the_provider_would_get(onceward, bundled, stripe_mock):
    bundled.use(stripe_mock, "stripe.refund")
    charge = stripe_mock.charge()
    effect = bundled.do("stripe.refund", charge=charge, amount=5, currency="usd")
    [sent] = stripe_mock.proxy.passed("POST")

    done = onceward(f"types render stripe.refund -p charge={charge} -p amount=5 -p currency=usd")

    head, body = done.out.replace("ow_sample", effect["ref"]).strip().split("\n\n")
    line, *headers = head.replace("<env:STRIPE_TOKEN>", stripe_mock.token).splitlines()
    shown = {name.lower(): value for name, value in (each.split(": ") for each in headers)}
    del shown["content-length"]
    assert (line, body) == ("POST https://api.stripe.com/v1/refunds", sent.body.decode())
    assert shown == sent.headers


def test_render_shows_no_secret_and_no_sensitive_parameter(onceward):
    write(billing={"base_url": {"file": "absent"}}, types={"t": configs.credit(sensitive=["memo"])})

    done = onceward(f"types render t {ADA} -p memo=diagnosis")

    assert done.out.startswith("POST <file:absent>/customers/ada/credits")
    assert '"memo":"[masked]"' in done.out
    assert not re.search(f"diagnosis|{configs.SECRET}", done.out + done.err)


def test_render_fills_in_a_tenant_or_says_what_it_lacks(onceward):
    write(billing={"headers": {"Account": "${tenant.vars.account}"}}, types={"t": configs.credit()})

    written, own, lacking = (
        onceward(f"types render t {ADA} {flags}")
        for flags in ("", "--tenant acme --var account=acct_1", "--tenant acme")
    )

    assert "account: ${tenant.vars.account}" in written.out.lower()
    assert "account: acct_1" in own.out.lower()
    assert "tenant.vars.account is missing" in lacking.err
    assert "used in paths" in onceward(f"types render t {ADA} --tenant ../acme").err


def test_a_mismatch_exits_1_and_says_what_came_instead(onceward):
    write()
    Path("cases.yaml").write_text(
        "params: {customer: ada, amount: 1}\ncases:\n"
        "  - {name: down, status: 503, expect: retry}\n"
        "  - {name: done, json: {id: c1}, expect: {is: accepted, result: {id: c1}}}\n"
    )

    from_file = onceward("types test credit --cases cases.yaml")

    assert from_file.status == 1 and "1 of 2 passed" in from_file.out
    assert 'expected "retry", got "unknown"' in from_file.out
    assert onceward(f"types test credit {ADA} --status 503 --expect retry").status == 1
    assert onceward(f"types test credit {ADA} --status 503 --expect unknown").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("show credt", "did you mean credit?"),
        ("show slack.post --config onceward.yaml", "There is no type slack.post"),
        ("render credit", "params.amount: add it"),
        ("render credit -p customer=.. -p amount=1", "a part of a path cannot be"),
        (f"render credit {ADA} --part lookup", "credit reads no lookup"),
        (f"test credit {ADA} --header oops", "NAME: VALUE"),
        ("test credit --cases bad.yaml", "bad.yaml:2: cases.0.staus: unknown key; did you mean"),
        ("test smtp.send", "sends email"),
    ],
)
def test_a_mistake_is_named(onceward, line, message):
    write()
    Path("bad.yaml").write_text("cases:\n  - {name: a, staus: 1, expect: retry}")

    done = onceward(f"types {line}")

    assert (done.status, done.out) == (1, "") and message in done.err


def test_the_guides_commands_work_on_its_files(onceward):
    config, cases = re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)
    Path("onceward.yaml").write_text(config)
    Path("cases.yaml").write_text(cases)
    commands = re.findall(r"^onceward (.*)$", GUIDE, re.MULTILINE)

    assert commands
    assert [(line, done.err) for line in commands if (done := onceward(line)).status] == []


@pytest.fixture
def apply(onceward, world, monkeypatch):
    monkeypatch.setenv("ONCEWARD_DATABASE_URL", world.database_url)
    monkeypatch.setenv("ONCEWARD_SIGNING_KEY", "k" * 32)

    def run(flags="", url=world.provider.url, **keys):
        write(url, **keys)
        done = onceward(f"config apply {flags}")
        assert done.status == 0, done.err
        return done.out

    return run


def test_a_dry_run_shows_the_changes_and_whom_they_touch_and_changes_nothing(apply, world):
    finished = world.admit("bob")
    world.work()
    waiting = world.admit()
    budget = {"name": "daily", "unit": "USD", "limit": 1, "window": "day"}
    changes = {"types": {"credit": configs.credit(owner="ada")}, "billing": {"timeout": "3s"}}

    shown = apply("--dry-run", policy=[configs.LARGE], budgets=[budget], **changes)

    assert '~ provider billing\n    timeout: "10s" -> "3s"\n' in shown
    assert '~ type credit\n    owner: "billing-oncall" -> "ada"\n' in shown
    assert "+ rule large\n+ budget daily\n" in shown
    for consequence in ("new policy", "new budgets", "new settings", "old version"):
        assert re.search(f"1 will .*{consequence}.*\n +{waiting['id']}\n", shown)
    assert finished["id"] not in shown
    assert "would change nothing" in apply("--dry-run")


def test_the_effects_said_to_lose_their_target_do(apply, world):
    waiting = world.admit()
    moved = f"{world.provider.url}/v2"
    assert "target_changed" not in apply(
        "--dry-run", moved, billing={"account": world.provider.url}
    )

    shown = apply(url=moved)
    world.work()

    assert re.search(f"1 will go to dead_letter as target_changed.*\n +{waiting['id']}", shown)
    assert world.status(waiting) == ("dead_letter", "not_happened", "target_changed")
