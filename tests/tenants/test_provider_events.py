"""A provider's event counts only for effects of the account that it is about."""

import json

import pytest

from tests.webhooks.support import OTHER_SECRET, SECRET, deliver, event, posting, signed, told

SECRETS = {"acme": SECRET, "birch": OTHER_SECRET}


@pytest.fixture
def sent(world, monkeypatch):
    def sent(secret, **webhook):
        webhook |= {"scheme": "standard", "secret": {"env": secret}}
        billing = {"account": "${tenant.vars.account}", "webhook": webhook}
        world.configure(billing=billing, types={"credit": told()})
        for name, value in SECRETS.items():
            monkeypatch.setenv(f"EVENTS_{name}", value)
            world.onboard(name, account=f"acct_{name}")
        effect = world.admit(who="acme")
        world.work()
        return effect

    return sent


def test_under_one_secret_the_event_must_name_the_effects_account(world, sent):
    effect = sent("EVENTS_acme", account="event.account")
    for about in ({"account": "acct_birch"}, {"account": None}, {"account": []}, {}):
        assert deliver(world, event(effect, "applied") | about) == []
    assert world.status(effect)[0] == "observed"
    assert deliver(world, event(effect, "applied") | {"account": "acct_acme"}) == [effect["id"]]
    assert world.status(effect)[0] == "verified"


def test_a_tenants_own_secret_speaks_only_for_its_own_effects(world, sent):
    effect = sent("EVENTS_${tenant.name}")
    world.onboard("secretless", account="acct_other")
    body = json.dumps(event(effect, "applied"))

    def post(route, signer):
        headers = signed("standard", body, world.clock.now, secrets=[SECRETS[signer]])
        return world.run(posting(world, body, headers, route))

    assert post("billing/birch", "birch").json() == {"effects": []}
    refused = [post(f"billing/{name}", "birch") for name in ("acme", "nobody", "secretless")]
    [(status, _)] = {(each.status_code, each.json()["detail"]) for each in refused}
    assert status == 401
    assert "/v1/webhooks/billing/TENANT" in post("billing", "acme").json()["detail"]
    assert world.status(effect)[0] == "observed"
    assert post("billing/acme", "acme").json() == {"effects": [effect["id"]]}
