"""A secret that is missing or refused holds one tenant's effects, and uses up no attempt."""

import json

import pytest

from onceward.demo.http_server import Reply
from onceward.dispatch.calling import Caller
from onceward.executors import secrets_fetching
from onceward.executors.secrets_remote import RemoteSecrets
from onceward.ledger.delivery.claim import claim
from onceward.monitoring.doctor import examine
from tests.executors.smtp.support import LETTER, SEND, on_one_database
from tests.support.configs import LOOKUP, READ_BACK, credit
from tests.support.mail import MailServer
from tests.support.world import ok

ONE_ATTEMPT = {"max_attempts": 1}


@pytest.fixture
def world(world, monkeypatch):
    """Its cache of secrets, and its pauses between tries to get one, follow the test's clock."""

    def seconds():
        return world.clock.now.timestamp()

    monkeypatch.setattr(secrets_fetching, "REMOTE", RemoteSecrets(seconds))
    world._caller = Caller(world.ledger, world.service.provider_client, seconds)
    world.onboard("acme")
    world.onboard("birch.eu")
    return world


@pytest.fixture
def keys(world, tmp_path):
    """The folder of the tenants' keys, which the provider `billing` reads."""
    (folder := tmp_path / "keys").mkdir()
    for name in ("acme", "birch.eu"):
        (folder / name).write_text(f"key-of-{name}")
    use(world, {"file": f"{folder}/${{tenant.name}}"})
    return folder


def use(world, secret, billing=(), **keys):
    billing = {"auth": {"bearer": secret}, **dict(billing)}
    world.configure(billing=billing, types={"credit": credit(**{"recovery": ONE_ATTEMPT} | keys)})


def wait(world, over="1s"):
    """A secret arrives in the background, so the claim that uses it is a later one."""
    for span in ("0s", over, "1s", "0s"):
        world.work(span)


def attempts(world, effect):
    return sum(event["kind"] == "dispatched" for event in world.events(effect))


def why(world, effect):
    return world.get(effect)["waiting"]["message"]


def backlog(world):
    """The one row, and what is said of the one account in trouble."""
    [billing] = ok(world.call("op", "GET", "/v1/backlog"))["providers"]
    [row], [account] = billing["rows"], billing["status"]["accounts"]
    return f"{row['situation']} for {row['count']} of {account['tenant']}: {account['summary']}"


def refuse(provider, method="POST", path="/customers/*", status=401):
    """Makes the provider refuse acme's first key, and quote it."""

    def answer(request):
        if (shown := request.headers["Authorization"]) == "Bearer key-of-acme":
            return Reply(status=status, body={"error": f"bad {shown}"})
        return {"id": "cr_1", "status": "applied"}

    provider.answer(method, path, answer)


@pytest.mark.parametrize("content", [None, " \n"])
def test_a_missing_key_holds_only_its_tenant_until_it_is_there(world, keys, content):
    (keys / "acme").unlink() if content is None else (keys / "acme").write_text(content)
    held, other = world.admit(who="acme"), world.admit(who="birch.eu")
    wait(world)

    assert (world.status(other)[0], attempts(world, held)) == ("verified", 0)
    assert f"file:{keys}/acme" in why(world, held)
    assert backlog(world).startswith("unavailable for 1 of acme") and "secret" in backlog(world)
    [check] = [each for each in examine(world.service.settings) if "billing" in each.subject]
    assert check.grade == "warn" and "1 of 2 tenant(s). acme: the secret" in check.finding

    (keys / "acme").write_text("key-of-acme")
    wait(world)
    assert (world.status(held)[0], attempts(world, held)) == ("verified", 1)


def test_a_key_that_vanishes_after_the_claim_costs_no_attempt(world, keys):
    effect = world.admit(who="acme")
    [job] = world.claim()
    (keys / "acme").rename(keys / "away")
    world.record(world.perform(job))
    wait(world, "1m")
    assert (world.status(effect)[0], attempts(world, effect)) == ("authorized", 1)

    (keys / "away").rename(keys / "acme")
    wait(world, "1m")
    assert world.status(effect)[0] == "verified"


@pytest.mark.parametrize("breaker", [True, False])
def test_a_refused_key_holds_its_account_which_is_probed(world, provider, keys, breaker):
    use(world, {"file": f"{keys}/${{tenant.name}}"}, {"breaker": breaker})
    refuse(provider)
    held = [world.admit(f"c{n}", who="acme") for n in range(5)]
    world.work("3m")
    other = world.admit(who="birch.eu")
    world.work()

    assert world.status(other)[0] == "verified"
    assert {world.status(each)[0] for each in held} == {"authorized"}
    assert 5 < sum(attempts(world, each) for each in held) <= 10
    assert "refuses the credentials" in why(world, held[0])
    assert backlog(world).startswith("breaker_open for 5 of acme")
    assert "refuses the credentials" in backlog(world)

    (keys / "acme").write_text("a-new-key")
    world.work("2m")
    assert {world.status(each)[0] for each in held} == {"verified"}


@on_one_database
@pytest.mark.parametrize("again", ["platform-key", Reply(status=503)])
def test_a_refusal_at_one_account_leaves_a_shared_key_to_the_others(world, provider, served, again):
    use(world, served("platform-key", again), {"headers": {"Account": "${tenant.name}"}})
    provider.answer("POST", "/customers/ada/*", Reply(status=401))
    refused = world.admit("ada", who="acme")
    world.record(world.perform(*world.claim()))
    assert (world.status(refused)[0], attempts(world, refused)) == ("authorized", 1)

    other = world.admit("bob", who="birch.eu")
    [job] = world.ledger.run(claim, {}, None, world.service.provider_client.is_ready).jobs
    world.record(world.perform(job))
    assert world.status(other)[0] == "verified"


def test_other_failures_still_count_and_a_refused_key_clears_no_doubt(world, provider, keys):
    recovery = {"max_attempts": 2, "when_ambiguous": "resend"}
    use(world, {"file": f"{keys}/${{tenant.name}}"}, recovery=recovery)
    provider.answer("POST", "*", *(Reply(status=status) for status in (500, 401, 401, 401, 429)))
    effect = world.admit(who="acme")
    world.work("10m")

    assert world.status(effect) == ("dead_letter", "unknown", "attempts_exhausted")
    assert attempts(world, effect) == 5


@on_one_database
@pytest.mark.parametrize("lack", ["missing", "refused"])
@pytest.mark.parametrize("read", ["read_back", "lookup"])
def test_a_read_without_credentials_passes_no_deadline(world, provider, keys, lack, read):
    if read == "lookup":
        part = {"recovery": {"lookup": LOOKUP | {"within": "1m"}}}
        provider.answer("POST", "*", Reply(status=500))
    else:
        part = {"evidence": READ_BACK | {"within": "1m"}}
    use(world, {"file": f"{keys}/${{tenant.name}}"}, **part)
    effect = world.admit(who="acme")
    world.record(world.perform(*world.claim()))
    before = world.status(effect)

    world.clock.advance("1h")
    [job] = world.claim()
    (keys / "acme").unlink() if lack == "missing" else refuse(provider, "GET", "/credits*")
    world.record(world.perform(job))
    wait(world, "20m")
    assert world.status(effect) == before and len(provider.calls("GET")) <= 6

    (keys / "acme").write_text("a-new-key")
    found = {"id": "cr_1", "status": "applied"}
    provider.answer("GET", "/credits*", found | {"data": [found], "has_more": False})
    wait(world, "5m")
    assert world.status(effect)[0] == "verified"


@on_one_database
def test_a_revoked_oauth_grant_costs_no_attempt(world, provider, keys):
    grant = {"token_url": f"{provider.url}/token", "client_id": "shop"}
    grant["client_secret"] = {"file": f"{keys}/${{tenant.name}}"}
    use(world, None, {"auth": {"oauth2": grant}})
    revoked = Reply(status=400, body={"error": "invalid_grant"})
    provider.answer("POST", "/token", revoked, revoked, {"access_token": "issued-token"})
    effect = world.admit(who="acme")
    world.work("1m")
    assert (world.status(effect)[0], attempts(world, effect)) == ("verified", 3)


@on_one_database
def test_a_refused_mail_login_fetches_the_password_again(world, served):
    with MailServer(tls="none", login=("shop", "second")) as mail:
        password = served("first", "second")
        server = mail.provider(auth={"basic": {"username": "shop", "password": password}})
        world.configure(
            providers={"mail": server}, types={"email": SEND | {"recovery": ONE_ATTEMPT}}
        )
        proposal = {"type": "email", "key": "task/1", "params": LETTER}
        effect = ok(world.call("acme", "POST", "/v1/effects", proposal), 201)
        wait(world)
        wait(world, "10s")  # The first backoff of `smtp.send` is at most this long.
    assert (world.status(effect)[0], attempts(world, effect)) == ("verified", 2)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["bearer", "X-Vault-Token"])
def test_keys_in_vault_are_added_rotated_and_revoked(world, provider, vault, tmp_path, way):
    folder, token_file = tmp_path.name, tmp_path / "token"
    token_file.write_text(token := vault.token_for(f"{folder}/*"))
    file = {"file": str(token_file)}
    source = {
        "url": f"{vault.url}/v1/secret/data/{folder}/${{tenant.name}}",
        "auth": {"bearer": file} if way == "bearer" else {"header": {"name": way, "value": file}},
        "field": "data.data.${tenant.name}",
    }
    use(world, {"http": source})
    vault.put(f"{folder}/birch.eu", **{"birch.eu": "key-of-birch"})
    first, other = world.admit(who="acme"), world.admit(who="birch.eu")
    wait(world)
    assert world.status(other)[0] == "verified"
    assert "answered 404" in why(world, first) and attempts(world, first) == 0

    vault.put(f"{folder}/acme", acme="key-of-acme")
    wait(world, "30s")
    assert world.status(first)[0] == "verified"

    vault.put(f"{folder}/acme", acme="rotated-key")
    refuse(provider)
    second = world.admit("bob", who="acme")
    wait(world, "5s")
    assert world.status(second)[0] == "verified"
    shown = [call.headers["Authorization"].split()[1] for call in provider.calls()]
    assert shown == ["key-of-birch", "key-of-acme", "key-of-acme", "rotated-key"]

    vault.revoke(token)
    world.clock.advance("5m")
    third = world.admit("cy", who="acme")
    wait(world)
    assert "answered 403" in why(world, third) and attempts(world, third) == 0
    token_file.write_text(vault.token_for(f"{folder}/*"))
    wait(world, "30s")
    assert world.status(third)[0] == "verified"

    history = json.dumps(world.items("/v1/events", who="auditor"))
    assert "bad Bearer [redacted]" in history
    assert not any(each in history for each in (token, *shown))
