import json
import runpy
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from onceward.catalog.loading.load import parse_catalog
from onceward.demo.stripe import FakeStripe
from tests.webhooks.support import SECRET, signed

EXAMPLE = Path(__file__).parents[2] / "examples/stripe-connect"


@pytest.fixture
def stripe():
    with FakeStripe() as fake:
        yield fake


@pytest.fixture
def live(database_url, stripe, start_live, monkeypatch):
    monkeypatch.setenv("STRIPE_TOKEN", "sk_test_platform")
    monkeypatch.setenv("STRIPE_CONNECT_SECRET", SECRET)
    text = (EXAMPLE / "onceward.yaml").read_text().replace("http://127.0.0.1:9111", stripe.url)
    live = start_live(database_url, catalog=parse_catalog(text))
    monkeypatch.setenv("ONCEWARD_URL", live.url)
    return live


@pytest.fixture
def run(monkeypatch, capsys):
    def run(token, line):
        monkeypatch.setenv("ONCEWARD_TOKEN", token)
        monkeypatch.setattr(sys, "argv", line.split())
        capsys.readouterr()
        runpy.run_path(str(EXAMPLE / sys.argv[0]))
        return capsys.readouterr().out.strip()

    return run


def test_each_customer_refunds_at_its_own_account_within_its_own_limit(live, stripe, run):
    acme, birch = stripe.connect("acct_acme"), stripe.connect("acct_birch")
    ours = run(live.token("admin"), "onboard.py acme acct_acme 20000")
    theirs = run(live.token("admin"), "onboard.py birch acct_birch 40000")
    stripe.answers_to_lose = 1
    for _ in range(2):
        run(ours, "agent.py ticket-1 ch_acme 15000")
    with pytest.raises(SystemExit, match=r"for acme has 50\.00 USD left"):
        run(ours, "agent.py ticket-2 ch_acme 15000")
    run(ours, "agent.py ticket-3 ch_birch 100")
    run(theirs, "agent.py ticket-1 ch_birch 30000")

    states = [(each.tenant, each.state) for each in live.client("op").list_effects()]
    assert states == [("acme", "verified"), ("acme", "rejected"), ("birch", "verified")]
    amounts = [[each.amount for each in account.refunds] for account in (acme, birch, stripe)]
    assert amounts == [[15000], [30000], []]
    assert {call.headers["Stripe-Account"] for call in stripe.calls()} == {
        "acct_acme",
        "acct_birch",
    }


def test_an_event_counts_only_at_the_account_that_it_names(live, stripe, run):
    acme, operator = stripe.connect("acct_acme"), live.client("op")
    run(run(live.token("admin"), "onboard.py acme acct_acme 20000"), "agent.py t-1 ch_acme 100")
    [effect] = operator.list_effects(state="verified")
    failed = {"object": asdict(acme.refunds[0]) | {"status": "failed"}}
    for account, about in (("acct_birch", []), ("acct_acme", [effect.id])):
        body = json.dumps({"id": f"evt_{account}", "account": account, "data": failed})
        headers = signed("stripe", body, datetime.now(UTC))
        answer = httpx.post(f"{live.url}/v1/webhooks/stripe", content=body, headers=headers)
        assert answer.json()["effects"] == about
    assert operator.get(effect).needs_operator
