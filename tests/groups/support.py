"""Group steps on a world, whose runner works only when a test tells it to."""

from onceward.dispatch.group_running import GroupRunner
from onceward.ledger.groups import turns
from tests.outage.terminal import STEADY, in_doubt, named
from tests.recovery.support import declined, recovering
from tests.support.configs import LARGE
from tests.support.world import ok

PATH = "/v1/group-steps"
UNRESOLVED = {"unresolved": True}


def one_attempt_each(world, **recovery):
    kind = recovering(max_attempts=1, **recovery)
    world.configure(types={"credit": kind}, billing=STEADY, policy=[LARGE])


def undelivered(world, count, prefix="c"):
    """Dead letters that provably did not happen."""
    return in_doubt(world, named(prefix, count), declined(429))


def ask(world, step, who="op", **body):
    body = {"step": step, "reason": "Outage 7.", **body}
    return world.call(
        who, "POST", PATH, body if "effects" in body else {"filters": UNRESOLVED, **body}
    )


def previewed(world, step, who="op", **body):
    return ok(ask(world, step, who, **body), 201)


def start(world, group, who="op", **body):
    return world.call(who, "POST", f"{PATH}/{group['id']}/start", body or None)


def stop(world, group, who="op"):
    return world.call(who, "POST", f"{PATH}/{group['id']}/stop")


def started(world, step, who="op", **body):
    return ok(start(world, previewed(world, step, who, **body), who))


def now(world, group, who="auditor"):
    return ok(world.call(who, "GET", f"{PATH}/{group['id']}"))


def items(world, group, **query):
    return world.items(f"{PATH}/{group['id']}/items", "auditor", **query)


def take_turns(world, group, count):
    return [world.ledger.run(turns.take_next, group["id"]) for _ in range(count)]


async def running(world):
    """One round of a newly started node's runner, and all the work that it takes up."""
    runner = GroupRunner(world.ledger, world.service.provider_client)
    await runner.run_once()
    await runner.finish()


def run(world, group):
    world.run(running(world))
    return now(world, group)
