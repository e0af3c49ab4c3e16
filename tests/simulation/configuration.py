"""The simulation's rules, written as Onceward's configuration."""

import json
from functools import cache

from onceward.catalog.catalog import Catalog
from onceward.executors.mcp.pins import pin_of
from tests.simulation import rules, tool_server
from tests.support import configs

# The memo tells the provider's side of the simulation which intent a request is for.
_LABELS = {"reference": "${effect.ref}", "memo": "${effect.key}"}
_TOOLS = {"kind": "mcp", "base_url": "http://127.0.0.1:9100/mcp", "timeout": f"{rules.TIMEOUT}s"}
_ACCOUNTS = {
    "base_url": "http://127.0.0.1:9100",
    "auth": {"bearer": {"env": "SIMULATED_KEY_${tenant.name}"}},
    "headers": {"Account": "${tenant.vars.account}"},
    "timeout": f"{rules.TIMEOUT}s",
}
KEYS = {f"SIMULATED_KEY_{name}": f"key-of-{name}" for name in rules.TENANTS}
_PER_OWNER = {"per": "${facts.owner}"}
_POLICIES = rules.POLICIES | {rules.BY_OWNER: [rules.POLICIES["recent"][0] | _PER_OWNER]}
_OWNERS_BUDGET = {"name": "owner", "unit": "USD", "limit": rules.OWNER_LIMIT, "window": "total"}
_READS_OWNER = {"facts": {"owner": "${object.owner}", "read": "${object.read}"}}
_OPS = {"kind": "worker", "timeout": f"{rules.TIMEOUT}s", "max_runtime": f"{rules.MAX_RUNTIME}s"}


@cache
def catalog(kinds, policy, budgets, repeat_window):
    """Skips the checks of a file, which take longer than a seed. The address is never dialled."""
    return Catalog.from_document(json.dumps(config(kinds, policy, budgets, repeat_window)))


def config(kinds, policy, budgets, repeat_window):
    kinds += tuple(kind.undone_by for kind in kinds if kind.undone_by)
    return configs.config(
        "http://127.0.0.1:9100",
        billing={"auth": None, "timeout": f"{rules.TIMEOUT}s"},
        providers={"tools": _TOOLS, "ops": _OPS}
        | ({"accounts": _ACCOUNTS} if any(kind.of_tenant for kind in kinds) else {}),
        types={kind.name: _type_for(kind) for kind in kinds},
        policy=_POLICIES[policy],
        budgets=[_budget(budget) for budget in budgets]
        + [_OWNERS_BUDGET | _PER_OWNER] * (policy == rules.BY_OWNER),
        retention=f"{rules.RETENTION}s",
        repeat_window=_duration(repeat_window),
    )


def _duration(seconds):
    return None if seconds is None else f"{seconds}s"


def _budget(budget):
    return {
        "name": budget.name,
        "unit": "USD",
        "limit": budget.limit,
        "window": budget.window if isinstance(budget.window, str) else _duration(budget.window),
        "per": "${params.customer}" if budget.per_customer else None,
        "types": [kind.name for kind in budget.kinds] if budget.kinds else ["*"],
    }


def _type_for(kind):
    if kind.of_tenant:
        return _tenant_type(kind)
    if kind.function:
        return _function_type(kind)
    return _tool_type(kind) if kind.tool else _type(kind)


def _type(kind):
    evidence = {"kind": kind.evidence, "within": "3m"}
    if kind.evidence == "read_back":
        evidence |= configs.READ_BACK | {"every": "90s", "watch": "3m"}
    undoing = {"customer": "${params.customer}", "amount": "${params.amount}"}
    precondition = configs.PRECONDITION | (_READS_OWNER if kind in rules.INSPECTED else {})
    purpose = "${effect.task}/" * kind.per_task + "${params.customer}"
    return configs.credit(
        expires_in=f"{rules.EXPIRES_IN}s",
        unique_by=purpose if kind.unique else None,
        repeat_window=_duration(kind.repeat_window),
        on_takeover="reject" if kind.rejected_on_takeover else "send",
        precondition=precondition if kind.precondition else None,
        request={
            "method": "POST",
            "path": "/customers/${params.customer}/credits",
            "json": {"amount": "${params.amount}", **_LABELS},
        },
        responses=[{"when": "response.status == 501", "is": "unknown", "resend": False}],
        recovery=_recovery(kind),
        evidence=evidence,
        compensation=kind.undone_by and {"type": kind.undone_by.name, "params": undoing},
    )


def _tenant_type(kind):
    """Tenants share keys, so the memo has the tenant too. Every read names its intent."""
    spec, name = _type(kind), "${effect.tenant}/${effect.key}"
    spec["request"]["json"]["memo"] = name
    if kind.lookup:
        spec["recovery"]["lookup"]["request"]["query"] = _LABELS | {"memo": name}
    for part in ("precondition", "evidence"):
        if spec[part] and "request" in spec[part]:
            spec[part] = spec[part] | {"request": spec[part]["request"] | {"query": {"for": name}}}
    return spec | {"provider": "accounts"}


def _tool_type(kind):
    """The same type, with a tool in place of each route."""
    spec, arguments = _type(kind), {"amount": "${params.amount}", **_LABELS}
    if kind.lookup:
        spec["recovery"]["lookup"] |= {
            "request": {"tool": "find", "arguments": _LABELS},
            "matches": "object.data",
            "next_page": 'object.has_more ? {"after": object.last} : null',
        }
    if kind.evidence == "read_back":
        spec["evidence"]["request"] = {"tool": "show", "arguments": {"id": "${result.id}"}}
    if kind.precondition:
        read = {"tool": "customer", "arguments": {"id": "${params.customer}"}}
        spec["precondition"] = spec["precondition"] | {"request": read}
    given_up = f'get(response.error, "code") == {tool_server.GIVEN_UP}'
    return spec | {
        "provider": "tools",
        "request": {"tool": "credit", "arguments": arguments},
        "pin": pin_of(tool_server.TOOL) if kind.pinned else None,
        "responses": [{"when": given_up, "is": "unknown", "resend": False}],
    }


def _function_type(kind):
    """The same type, with a worker's function in place of each route."""
    spec, arguments = _type(kind), {"amount": "${params.amount}", **_LABELS}
    if kind.lookup:
        find = {"function": "find", "arguments": _LABELS}
        spec["recovery"]["lookup"] |= {"request": find, "matches": "object", "next_page": None}
    if kind.evidence == "read_back":
        spec["evidence"]["request"] = {"function": "credit", "arguments": {"id": "${result.id}"}}
    if kind.precondition:
        read = {"function": "customer", "arguments": {"id": "${params.customer}"}}
        spec["precondition"] = spec["precondition"] | {"request": read}
    request = {"function": "make_credit", "arguments": arguments}
    return spec | {"provider": "ops", "request": request, "responses": []}


def _recovery(kind):
    recovery = {
        "settle": f"{rules.SETTLE}s",
        "max_attempts": 4,
        "backoff": {"initial": "20s", "max": "2m"},
        "when_ambiguous": "resend" if kind.at_least_once else "hold",
    }
    if kind.key:
        recovery["idempotency"] = {"lifetime": f"{rules.KEY_LIFETIME}s"}
    if kind.lookup:
        recovery["lookup"] = configs.LOOKUP | {
            "request": {"path": "/credits", "query": _LABELS},
            "trust_absence": kind.trusted,
            "within": "2m",
        }
    if kind.links:
        recovery["lookup"]["next_page"] = 'get(response.links, "next")'
    return recovery
