"""A worker that a test steps by hand, through the real routes."""

from uuid import uuid4

from tests.support import configs
from tests.support.world import ok

LOOKUP = {"request": {"function": "find"}, "matches": "object", "trust_absence": True}
READ_BACK = configs.READ_BACK | {
    "request": {"function": "show", "arguments": {"id": "${result.id}"}}
}
PRECONDITION = configs.PRECONDITION | {"request": {"function": "customer"}}


def sections(provider=(), **keys):
    """One type, `credit`, whose lease is 30 seconds and whose function runs 5 minutes at most."""
    ops = {"kind": "worker", "timeout": "30s", "max_runtime": "5m", **dict(provider)}
    spec = configs.credit(**{"provider": "ops", "request": {"function": "credit"}, **keys})
    return {"providers": {"ops": ops}, "types": {"credit": spec}}


class HandWorker:
    def __init__(self, world, name="worker", scopes=("*:*",), tenants=()):
        self.world, self.name = world, name
        world.enrol(name, "worker", scopes=scopes, tenants=tenants)

    def claiming(self, claim_id=None, **keys):
        body = {"provider": "ops", "claim_id": claim_id or uuid4().hex, "max": 10, **keys}
        return self.world.send(self.name, "POST", "/v1/work/claim", body)

    def reporting(self, ticket, kind="accepted", **keys):
        path = f"/v1/work/{ticket['ticket']}/report"
        return self.world.send(self.name, "POST", path, {"is": kind, **keys})

    def claim(self, claim_id=None, **keys):
        return ok(self.world.run(self.claiming(claim_id, **keys)))["items"]

    def take(self):
        [ticket] = self.claim()
        return ticket

    def extend(self, ticket):
        return self.world.call(self.name, "POST", f"/v1/work/{ticket['ticket']}/extend")

    def report(self, ticket, kind="accepted", **keys):
        return self.world.run(self.reporting(ticket, kind, **keys))


def kinds(world, effect):
    return [event["kind"] for event in world.events(effect)]
