"""Runs the two commands, and makes seeded proposals to compare them with the service on."""

import json
import sys
from datetime import timedelta
from random import Random

import pytest

from onceward.cli.main import main
from tests.cli.shell import Result
from tests.support import configs

URL = "http://127.0.0.1:65535"
RULES = [
    {"name": "huge", "when": "params.amount > 900", "deny": "Too much."},
    {"name": "often", "when": "recent.count > 3", "window": "2d", "deny": "Too often."},
    {"name": "large", "when": "recent.amount > 600", "approvals": 1},
    {"name": "ever", "when": "recent.amount > 1500", "window": "total", "approvals": 1},
]
BUDGETS = [
    {"name": "daily", "unit": "USD", "limit": 1800, "window": "day"},
    {"name": "each", "unit": "USD", "limit": 2200, "window": "month", "per": "${params.customer}"},
]


@pytest.fixture
def onceward(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["onceward", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        return Result(exit_.value.code or 0, *capsys.readouterr())

    return run


def write_config(folder, url=URL, **keys):
    (folder / "onceward.yaml").write_text(json.dumps(configs.config(url, **keys)))


def seeded(seed, count):
    """The wait before each proposal, its customer and its amount."""
    random = Random(seed)
    return [
        (
            timedelta(minutes=random.randint(1, 500)),
            random.choice(["ada", "bob", "cy", "di"]),
            random.randint(1, 1000),
        )
        for _ in range(count)
    ]


def decided(response):
    """The service's answer, as the decision's kind and the names of what led to it."""
    body = response.json()
    if response.status_code == 201:
        rules = [each["rule"] for each in (body["approval"] or {}).get("rules", ())]
        return ("needs_approval" if rules else "allowed"), rules
    if body["code"] == "over_budget":
        return "over_budget", [body["budget"]["name"]]
    assert body["code"] == "policy_denied", body
    return "denied", [body["rule"]]


ON_FACTS = {
    "types": {"credit": configs.credit(precondition=configs.PRECONDITION)},
    "policy": [
        {"name": "lots", "when": "recent.amount > 300", "per": "${facts.currency}", "approvals": 1}
    ],
    "budgets": [
        {"name": "month", "unit": "USD", "limit": 500, "window": "30d", "per": "${facts.currency}"}
    ],
}
"""Every customer of the fake provider has the same currency, and so they count together."""
