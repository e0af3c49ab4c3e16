"""Two tenants. One has marked data of every kind, and the other's principals look for it."""

from itertools import count

from onceward.demo.provider import Reply
from onceward.ledger.admin.configure import current_catalog
from tests.gateway import support as gateway
from tests.support.configs import LARGE, credit, proposal
from tests.support.world import ok

MARK = "zzq"
"""It is in every name of the marked tenant."""
SECRET = "xxsecret"
"""It is in all of that tenant's content, and no probe ever sends it."""
THEIRS, OURS = f"{MARK}-corp", "birch"
PERSON, PROGRAM = "birch-person", "birch-program"
ROLES = ("agent", "worker", "approver", "operator", "auditor", "admin")
_numbers = count()


def seed(world, crm):
    """Gives the marked tenant's identifiers, and the other's own, each by its kind."""
    _configure(world, crm)
    for tenant, text in ((THEIRS, SECRET), (OURS, "plain")):
        ok(world.call("admin", "PUT", f"/v1/tenants/{tenant}", {"vars": {"note": text}}), 201)
        world.enrol(f"{tenant}-program", *ROLES[:2], tenants=[tenant])
        world.enrol(f"{tenant}-person", *ROLES[2:], groups=[f"{tenant}-team"], tenants=[tenant])
    for role in ROLES:
        world.enrol(f"{OURS}-{role}", role, tenants=[OURS])
    world.enrol(f"{MARK}-colleague", "operator", groups=[SECRET], tenants=[THEIRS])
    return _fill(world, THEIRS, SECRET), _fill(world, OURS, "plain")


def absent(identifier):
    """An identifier of the same shape that names nothing."""
    if MARK in identifier:
        return identifier.replace(MARK, "yyq")
    return identifier[:-6] + ("b" if identifier.endswith("aaaaaa") else "a") * 6


def state(world, theirs):
    """All that the marked tenant has, as its own people and programs see it."""
    lists = ("effects", "events", "pauses", "pacings", "principals", "tokens", "group-steps")
    paths = (*lists, "budgets", "tenants", f"group-steps/{theirs['group_step']}")
    seen = [ok(world.call(f"{THEIRS}-person", "GET", f"/v1/{path}")) for path in paths]
    return [*seen, ok(world.call(f"{THEIRS}-program", "GET", f"/v1/runs/{theirs['run']}"))]


def keep_busy(world):
    """The marked tenant does more, which must change no count, sum or cursor of the other's."""
    for memo, amount in (SECRET, 7), ("large", 7), (SECRET, 10**10):
        body = proposal(f"{THEIRS}-{next(_numbers)}", amount, type="message", subject=SECRET)
        body["params"]["memo"] = memo
        answer = world.call(f"{THEIRS}-program", "POST", "/v1/effects", body)
        assert answer.is_success == (amount == 7), answer.text


def _configure(world, crm):
    types = {
        "credit": credit(summary="Credit ${params.memo}", unique_by="${params.customer}"),
        "follow": credit(after={"first": "credit"}),
        "message": credit(),
        "job": credit(provider="ops", request={"function": "credit"}),
        "crm.add": gateway.write(),
    }
    told = {"customer": "leads", "amount": 1, "memo": "${effect.summary}"}
    each = {"name": "each", "unit": "USD", "limit": 10**9, "window": "day"}
    keys = gateway.configuration(
        crm,
        types=types,
        policy=[LARGE | {"when": 'get(params, "memo") == "large"'}],
        budgets=[each | {"per": "${effect.subject}", "types": ["credit"]}, each | {"name": "all"}],
        notify=[{"when": 'effect.state == "pending"', "type": "message", "params": told}],
        keep_refused_params=True,
        billing={"breaker": False},
    )
    keys["providers"]["ops"] = {"kind": "worker"}
    world.configure(**keys)
    provider = world.ledger.run(current_catalog).providers["crm"]
    world.run(world.service.provider_client.prepare(provider))


def _fill(world, tenant, text):
    program, person = f"{tenant}-program", f"{tenant}-person"
    named = {kind: f"{tenant}-{kind}" for kind in ("task", "subject", "run")}

    def post(who, path, body=None):
        answer = world.call(who, "POST", f"/v1/{path}", body)
        assert answer.is_success, f"{path}: {answer.text}"
        return answer.json()

    def proposed(name, memo=text, amount=100, **keys):
        body = proposal(f"{tenant}-{name}", amount, reason=text, **keys)
        body["params"]["memo"] = memo
        return body | {"task": named["task"], "subject": named["subject"]}

    world.provider.script(f"{tenant}-failed", Reply(status=400))
    world.provider.script(f"{tenant}-stuck", Reply(status=500))
    done, failed, stuck = (
        post(program, "effects", proposed(each)) for each in ("done", "failed", "stuck")
    )
    pending, rejected = (post(program, "effects", proposed(each, "large")) for each in ("a", "b"))
    post(person, f"effects/{rejected['id']}/reject", {"reason": text})
    post(program, "effects", proposed("next", type="follow", after={"first": pending["id"]}))
    post(program, "effects", proposed("job", type="job"))
    [ticket] = post(
        program, "work/claim", {"provider": "ops", "claim_id": f"{tenant}-claim-0123456789"}
    )["items"]
    post(program, "effects", proposed("waiting-job", type="job"))
    assert world.call(program, "POST", "/v1/effects", proposed("huge", amount=10**10)).is_error
    world.work()
    post(person, f"effects/{stuck['id']}/assign", {"owner": f"{tenant}-team", "reason": text})
    post(program, f"runs/{named['run']}/acquire", {"instance": text})
    commit = {"epoch": 1, "version": 0, "data": text, "effects": [proposed("in-run")]}
    post(program, f"runs/{named['run']}/commit", commit)
    own = {"reason": text, "tenant": tenant}
    pause = post(person, "pauses", own | {"type": "credit"})
    pacing = post(person, "pacings", own | {"type": "follow"})
    group = post(
        person,
        "group-steps",
        {"step": "acknowledge", "reason": text, "filters": {"state": ["failed"]}},
    )
    post(person, f"group-steps/{group['id']}/start")
    more = {
        "budget": "each",
        "per": named["subject"],
        "limit": 10**9 + 1,
        "until": "2031-03-05T00:00:00Z",
    }
    raised = post("admin", "budget-raises", own | more)
    states = {world.get(each)["state"] for each in (done, failed, stuck, pending, rejected)}
    assert len(states) == 5, states
    return named | {
        "tenant": tenant,
        "principal": program,
        "person": person,
        "owner": f"{tenant}-team",
        "effect": pending["id"],
        "key": pending["key"],
        "resource": pending["resource"],
        "digest": pending["digest"],
        "ticket": ticket["ticket"],
        "claim": f"{tenant}-claim-0123456789",
        "pause": pause["id"],
        "pacing": pacing["pause"]["id"],
        "group_step": group["id"],
        "raise": raised["id"],
        "token": world.items("/v1/tokens", "admin", principal=program)[0]["id"],
        "cursor": ok(world.call(person, "GET", "/v1/effects?limit=1"))["next_cursor"],
    }
