"""What reaches a terminal, given answers that are as awkward as the contract allows."""

import json
import re

import pytest

from onceward import Effect, Invalid, OverBudget
from onceward.cli import rendering
from onceward.cli.effects import display
from onceward.contract.problems import FieldError

NOON = "2030-01-31T12:00:00Z"
HOSTILE = "[red]x[/red] :smile: \x1b[2J\x9b\u202egnp.exe\r\nState  verified"


def effect(**changes):
    evidence = {"source": "lookup", "shows": "cannot_tell", "at": NOON, "message": "It timed out."}
    fields = dict.fromkeys(Effect.model_fields) | {
        "id": "eff_" + "0123456789abcdef" * 2,
        "type": "billing.credit",
        "key": "ticket-4182/credit",
        "ref": "ow_7f3a9c21",
        "state": "dead_letter",
        "outcome": "unknown",
        "advice": "Do not say that it happened, and do not propose it again.",
        "cause": {"code": "lookup_inconclusive", "message": "No lookup could tell in 24h."},
        "params": {"customer": "cus_81", "amount": 2500},
        "summary": "Credit 25.00 USD to cus_81 for the late parcel",
        "principal": "support-bot",
        "provider": "billing",
        "resource": "customer/cus_81",
        "charge": {"amount": 2500, "unit": "USD"},
        "digest": "d" * 64,
        "approval": {
            "required": 2,
            "votes": [{"by": "ana", "at": NOON}],
            "rules": [{"rule": "large-credit", "approvals": 2, "group": "leads"}],
        },
        "created_at": NOON,
        "updated_at": NOON,
        "attempts": 1,
        "key_lapses_at": "2030-02-01T12:00:00Z",
        "evidence": {"required": "read_back", "last": evidence},
        "owner": "billing-oncall",
        "needs_operator": True,
        "next_step": "resolve",
        "next_actions": ["reconcile", "resolve", "redeliver", "assign"],
        "more_actions": ["note"],
        "after": {},
        "erased": False,
        "version": 7,
        "configs": ["c" * 64],
        "configs_inferred": False,
    }
    return Effect.model_validate(fields | changes)


def show(shown):
    display.print_effect(rendering.console(), shown)


@pytest.fixture(params=[40, 80, 120])
def width(request, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(request.param))
    return request.param


def test_a_dead_letter_shows_what_its_owner_needs(capsys):
    show(effect())
    output = capsys.readouterr().out
    for line in (
        "State +dead_letter, needs an operator",
        "Owner +billing-oncall",
        "Cause +lookup_inconclusive: No lookup could tell in 24h.",
        f"Last evidence +{NOON} cannot_tell .lookup.: It timed out.",
        "Key lapses +2030-02-01T12:00:00Z",
        "Permitted steps +reconcile, resolve, redeliver, assign, note",
        "Charge +25.00 USD",
    ):
        assert re.search(f"^ *{line}$", output, re.MULTILINE), line


def test_nothing_is_cut_off_and_nothing_overflows(capsys, width):
    body = "ж" * 10_000 + " 界" * 5_000 + "\nTHE-END"
    show(effect(params={"body": body, "ю" * 300: 1}, reason="я" * 4_000))
    output = capsys.readouterr().out
    assert [output.count(each) for each in "ж界юя"] == [10_000, 5_000, 300, 4_000]
    assert "THE-END" in output
    assert max(map(rendering.cell_len, output.splitlines())) <= width


@pytest.mark.parametrize(
    "render",
    [
        show,
        display.print_status,
        lambda shown: display.print_list([shown]),
        lambda shown: rendering.print_problem(OverBudget(shown.summary)),
    ],
)
def test_text_is_visible_and_inert(capsys, render):
    texts = dict.fromkeys(("summary", "reason", "key", "subject", "owner", "resource"), HOSTILE)
    render(effect(params={HOSTILE: [HOSTILE]}, facts={"a": HOSTILE}, **texts))
    output = "".join(capsys.readouterr())
    assert "[red]x[/red] :smile: <U+001B>[2J<U+009B><U+202E>gnp.exe<U+000D>" in output
    assert not re.search("[\x1b\x9b\u202e\r]", output)
    assert not re.search("^ {0,2}State +verified", output, re.MULTILINE)


def test_json_is_inert_and_loses_nothing(capsys):
    shown = effect(summary=HOSTILE)
    rendering.print_json(shown)
    output = capsys.readouterr().out
    assert output.replace("\n", "").isprintable()
    assert Effect.model_validate(json.loads(output)) == shown


def test_a_list_keeps_ids_and_states_whole(capsys, width):
    display.print_list([effect()])
    output = capsys.readouterr().out
    assert effect().id.removeprefix("eff_")[:20] in output
    assert "dead_letter!" in output
    assert "…" not in output
    assert max(map(len, output.splitlines())) <= width


def test_a_pipe_gets_every_column_and_one_line_for_each_effect(capsys):
    display.print_list([effect(), effect(charge={"amount": 500, "unit": "JPY"})])
    heading, _, second = capsys.readouterr().out.splitlines()
    assert " ".join(heading.split()) == "ID STATE OUTCOME TYPE CHARGE CREATED SUMMARY"
    assert "500 JPY" in second


def test_a_problem_is_one_line_that_names_each_field_once(capsys, width):
    rendering.print_problem(Invalid.at("key", "give one " * 20))
    errors = [FieldError(field="params.amount", message="too low")]
    rendering.print_problem(Invalid("The parameters\nare wrong.", errors=errors))
    first, second = capsys.readouterr().err.splitlines()
    assert first.count("key:") == 1
    assert second.endswith("are wrong. params.amount: too low")
