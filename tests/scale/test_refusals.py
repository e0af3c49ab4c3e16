"""A refused request is freed at once, and not left to the garbage collector.

The collector counts objects and not bytes, so it would let large requests pile up.
"""

import gc
import json
from contextlib import contextmanager

import pytest

from tests.mcp_surface.support import ACCEPT
from tests.support.configs import proposal
from tests.support.world import ok

NUMBERS = [1] * 20_000
INVALID = proposal() | {"params": {"customer": "ada", "amount": NUMBERS}}
MALFORMED = proposal() | {"extra": NUMBERS}
COMMIT = {"epoch": 1, "version": 0, "data": {}}


def tool_call(**arguments):
    call = {"name": "propose_credit", "arguments": {"key": "k", **arguments}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}


REFUSED = {
    "proposal": ("/v1/effects", INVALID),
    "malformed proposal": ("/v1/effects", MALFORMED),
    "check": ("/v1/effects/check", INVALID),
    "batch": ("/v1/effects/batch", {"effects": [INVALID]}),
    "malformed item of a batch": ("/v1/effects/batch", {"effects": [MALFORMED]}),
    "malformed batch": ("/v1/effects/batch", {"effects": [], "extra": NUMBERS}),
    "commit": ("/v1/runs/job/commit", COMMIT | {"effects": [INVALID]}),
    "malformed commit": ("/v1/runs/job/commit", COMMIT | {"effects": [MALFORMED]}),
    "tool call": ("/mcp", tool_call(params=INVALID["params"])),
    "malformed tool call": ("/mcp", tool_call(extra=NUMBERS)),
}


@contextmanager
def collecting_garbage():
    """Gives the objects of the block that nothing but the collector would free."""
    garbage = []
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        yield garbage
        gc.collect()
        garbage += gc.garbage
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


@pytest.mark.parametrize(("path", "body"), REFUSED.values(), ids=REFUSED)
def test_a_refused_request_is_not_kept(world, path, body):
    ok(world.call("agent", "POST", "/v1/runs/job/acquire", {"instance": "one"}))
    content = json.dumps(body).encode()

    with collecting_garbage() as garbage:
        answer = world.call("agent", "POST", path, content=content, headers=ACCEPT)

    assert "amount: use a whole number" in answer.text or "extra: there is no such" in answer.text
    assert sum(type(each) is list and each == NUMBERS for each in garbage) == 0
