"""Every call for an effect goes to the account that its tenant had at admission."""

import pytest

from onceward.demo.provider import Reply
from onceward.ledger.admin.config_preview import Consequence, preview_config
from tests.support import configs
from tests.support.configs import LARGE, LOOKUP, PRECONDITION, READ_BACK, credit
from tests.support.world import ok, refusal

OWN_ACCOUNT = {
    "auth": {"bearer": {"env": "KEY_${tenant.name}"}},
    "headers": {"Account": "${tenant.vars.account}"},
}
UNDOING = {"type": "undo", "params": {"customer": "${params.customer}", "amount": 1}}
TYPES = {
    "credit": credit(compensation=UNDOING),
    "undo": credit(),
    "read": credit(precondition=PRECONDITION, recovery={"lookup": LOOKUP}, evidence=READ_BACK),
}


@pytest.fixture
def world(world, monkeypatch):
    world.configure(billing=OWN_ACCOUNT, types=TYPES, policy=[LARGE])
    for name in ("acme", "birch"):
        monkeypatch.setenv(f"KEY_{name}", f"key-of-{name}")
        world.onboard(name, account=f"acct_{name}")
    return world


def put(world, name="acme", **variables):
    return world.call("admin", "PUT", f"/v1/tenants/{name}", {"vars": variables})


def accounts(calls):
    return [(each.headers["Authorization"], each.headers["Account"]) for each in calls]


def test_precondition_send_lookup_and_read_back_use_the_tenants_account(world, provider):
    for name in ("acme", "birch"):
        provider.script("ada", Reply(drop=True))
        before, effect = len(provider.calls()), world.admit(type="read", who=name)
        world.work("1h")
        calls = provider.calls()[before:]
        assert world.status(effect)[0] == "verified"
        assert [each.method for each in calls] == ["GET", "POST", "GET", "GET"]
        assert set(accounts(calls)) == {(f"Bearer key-of-{name}", f"acct_{name}")}


def test_a_proposal_with_no_account_is_refused_with_the_cause(world):
    world.onboard("cedar")
    for who, cause in (("cedar", "tenant.vars.account is missing"), ("agent", "so name one")):
        answer = world.propose(who=who)
        assert refusal(answer) == (422, "invalid")
        assert cause in answer.json()["detail"]


def test_a_variable_that_would_change_the_host_is_refused(world):
    ok(put(world, site="evil.invalid/"))
    world.configure(billing={"base_url": "https://${tenant.vars.site}.billing.invalid"})
    for answer in (world.propose(who="acme"), put(world, "birch", site="a@b")):
        assert refusal(answer) == (422, "invalid")
        assert "tenant.vars.site would change the host" in answer.json()["detail"]


@pytest.mark.parametrize("variables", [{"account": "acct_other"}, {}])
def test_nothing_is_sent_or_read_once_the_variables_point_elsewhere(world, provider, variables):
    provider.script("ada", Reply(drop=True))
    doubted = world.admit(type="read", who="acme")
    world.record(world.perform(world.record(world.perform(*world.claim()))))
    waiting, calls = world.admit("bob", who="acme"), provider.calls()
    ok(put(world, **variables))
    world.work("1h")
    assert world.status(waiting) == ("dead_letter", "not_happened", "target_changed")
    assert world.status(doubted) == ("dead_letter", "unknown", "target_changed")
    for step in (
        world.step("op", doubted, "redeliver", accept_duplicate=True),
        world.step("op", doubted, "reconcile"),
    ):
        assert refusal(step) == (409, "wrong_state")
    assert provider.calls() == calls


def test_a_variable_that_no_provider_reads_changes_no_account(world):
    effect = world.admit(who="acme")
    ok(put(world, account=" acct_acme ", plan="gold"))
    world.work()
    assert world.status(effect)[0] == "verified"


def test_only_a_redelivery_moves_an_unsent_effect_to_the_new_account(world, provider):
    effect = world.admit(amount=20_000, who="acme")
    ok(put(world, account="acct_new"))
    ok(world.step("boss", effect, "amend", params={"customer": "ada", "amount": 15_000}))
    ok(world.step("lead", effect, "approve"))
    world.work()
    assert (world.status(effect)[2], provider.calls()) == ("target_changed", [])
    ok(world.step("op", effect, "redeliver"))
    ok(world.step("lead", effect, "approve"))
    world.work()
    assert accounts(provider.calls()) == [("Bearer key-of-acme", "acct_new")]


def test_a_compensation_is_made_only_at_its_originals_account(world, provider):
    effect = world.admit(who="acme", task="ticket")
    world.work()
    ok(put(world, account="acct_new"))
    assert "no longer its tenant's" in world.step("op", effect, "compensate").json()["detail"]
    ok(put(world, account="acct_acme"))
    undoing = world.step("op", effect, "compensate").json()
    assert (undoing["tenant"], undoing["task"]) == ("acme", "ticket")
    ok(put(world, account="acct_new"))
    world.work()
    assert refusal(world.step("op", undoing, "redeliver")) == (409, "wrong_state")
    assert len(provider.calls()) == 1


def test_a_dry_run_tells_a_new_account_from_new_settings(world, provider):
    effect = world.admit(who="acme")
    for change, consequence in (
        ({"timeout": "5s"}, Consequence.NEW_SETTINGS),
        ({"headers": {"Account": "${tenant.vars.other}"}}, Consequence.TARGET_CHANGED),
    ):
        billing = OWN_ACCOUNT | change
        catalog = configs.catalog(provider.url, billing=billing, types=TYPES, policy=[LARGE])
        assert world.ledger.run(preview_config, catalog).touched == {consequence: [effect["id"]]}


def test_each_tenant_has_an_oauth_token_of_its_own(world, provider):
    grant = {
        "token_url": f"{provider.url}/token",
        "client_id": "${tenant.vars.account}",
        "client_secret": {"env": "KEY_${tenant.name}"},
        "credentials_in": "body",
    }
    provider.answer("POST", "/token", lambda asked: {"access_token": asked.form["client_id"] * 2})
    world.configure(billing=OWN_ACCOUNT | {"auth": {"oauth2": grant}})
    for customer in ("ada", "bob"):
        for name in ("acme", "birch"):
            world.admit(customer, who=name)
        world.work()
    used = accounts(provider.requests)
    assert [token for token, _ in used] == [f"Bearer {account * 2}" for _, account in used]
    assert (len(used), len(provider.calls("POST", "/token"))) == (4, 2)
