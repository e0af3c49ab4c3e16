"""Every route of the app against every role. A new route fails here until it joins the table."""

import re
from typing import NamedTuple

import pytest
from fastapi.routing import iter_route_contexts

from onceward.contract.vocabulary import Role
from tests.authority.support import disable, on_one_database
from tests.support.configs import proposal

ANYONE = "needs no bearer token"
SIGNED_IN = {*Role, "no role"}
AGENT, APPROVER, OPERATOR, AUDITOR, ADMIN, WORKER = ({role} for role in Role)
REASON = {"reason": "Checked."}


class Expect(NamedTuple):
    callers: object
    body: object = None
    """A well-formed one, so that the answer is about the caller."""


EXPECTED = {
    "GET /healthz": Expect(ANYONE),
    "GET /readyz": Expect(ANYONE),
    "GET /metrics": Expect(ANYONE),
    "GET /openapi.json": Expect(ANYONE),
    "GET /.well-known/oauth-protected-resource": Expect(ANYONE),
    "GET /.well-known/oauth-protected-resource/mcp": Expect(ANYONE),
    "GET /.well-known/oauth-protected-resource/mcp/{provider}": Expect(ANYONE),
    "POST /v1/webhooks/{provider}": Expect(ANYONE),
    "POST /v1/webhooks/{provider}/{tenant}": Expect(ANYONE),
    "POST /v1/slack/{provider}": Expect(ANYONE),
    # It goes by its own cookie. tests/console checks its pages.
    "GET /console": Expect(ANYONE),
    "GET /console/{page}": Expect(ANYONE),
    "POST /console/{page}": Expect(ANYONE),
    "POST /mcp": Expect(SIGNED_IN, {"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    "POST /mcp/{provider}": Expect(AGENT, {"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    "GET /v1/whoami": Expect(SIGNED_IN),
    "GET /v1/types": Expect(SIGNED_IN),
    "GET /v1/budgets": Expect(SIGNED_IN),
    "POST /v1/budget-raises": Expect(
        ADMIN, {"budget": "b", "limit": 1, "until": "2031-04-01T00:00:00Z"} | REASON
    ),
    "DELETE /v1/budget-raises/{id}": Expect(ADMIN),
    "GET /v1/effects": Expect(SIGNED_IN),
    "GET /v1/effects/pending": Expect(SIGNED_IN),
    "GET /v1/effects/dispatched": Expect(SIGNED_IN),
    "GET /v1/effects/observed": Expect(SIGNED_IN),
    "GET /v1/effects/verified": Expect(SIGNED_IN),
    "GET /v1/effects/ambiguous": Expect(SIGNED_IN),
    "GET /v1/effects/dead_letter": Expect(SIGNED_IN),
    "GET /v1/effects/unresolved": Expect(SIGNED_IN),
    "GET /v1/effects/summary": Expect(SIGNED_IN),
    "GET /v1/backlog": Expect(SIGNED_IN),
    "GET /v1/effects/{id}": Expect(SIGNED_IN),
    "GET /v1/effects/{id}/events": Expect(SIGNED_IN),
    "POST /v1/effects": Expect(AGENT, proposal()),
    "POST /v1/effects/batch": Expect(AGENT, {"effects": []}),
    "POST /v1/effects/check": Expect(AGENT, proposal()),
    "POST /v1/effects/{id}/approve": Expect(APPROVER, {"digest": "d"}),
    "POST /v1/effects/{id}/reject": Expect(APPROVER, REASON),
    "POST /v1/effects/{id}/revoke": Expect(APPROVER, REASON),
    "POST /v1/effects/{id}/amend": Expect(APPROVER, {"digest": "d", "params": {}}),
    "POST /v1/effects/{id}/confirm": Expect(APPROVER, {"outcome": "happened"}),
    "POST /v1/effects/{id}/cancel": Expect(AGENT | OPERATOR),
    "POST /v1/effects/{id}/reconcile": Expect(OPERATOR),
    "POST /v1/effects/{id}/resolve": Expect(
        OPERATOR, {"version": 1, "outcome": "unknown"} | REASON
    ),
    "POST /v1/effects/{id}/redeliver": Expect(OPERATOR, {"version": 1} | REASON),
    "POST /v1/effects/{id}/assign": Expect(OPERATOR, {"owner": "me"}),
    "POST /v1/effects/{id}/note": Expect(OPERATOR, REASON),
    "POST /v1/effects/{id}/acknowledge": Expect(OPERATOR, REASON),
    "POST /v1/effects/{id}/compensate": Expect(OPERATOR, REASON),
    "POST /v1/group-steps": Expect(OPERATOR, {"step": "reconcile", "effects": []}),
    "GET /v1/group-steps": Expect(SIGNED_IN),
    "GET /v1/group-steps/{id}": Expect(SIGNED_IN),
    "GET /v1/group-steps/{id}/items": Expect(SIGNED_IN),
    "POST /v1/group-steps/{id}/start": Expect(SIGNED_IN),
    "POST /v1/group-steps/{id}/stop": Expect(SIGNED_IN),
    "GET /v1/runs/{run}": Expect(AGENT),
    "POST /v1/runs/{run}/acquire": Expect(AGENT, {"instance": "i"}),
    "POST /v1/runs/{run}/commit": Expect(AGENT, {"epoch": 1, "version": 0, "data": None}),
    "POST /v1/work/claim": Expect(WORKER, {"provider": "ops", "claim_id": "c" * 16}),
    "POST /v1/work/{ticket}/extend": Expect(WORKER),
    "POST /v1/work/{ticket}/report": Expect(WORKER, {"is": "accepted"}),
    "GET /v1/events": Expect(SIGNED_IN),
    "GET /v1/configs": Expect(ADMIN | AUDITOR),
    "GET /v1/configs/{digest}": Expect(ADMIN | AUDITOR),
    "POST /v1/erasures": Expect(ADMIN, {"subject": "nobody", **REASON}),
    "GET /v1/pauses": Expect(OPERATOR),
    "POST /v1/pauses": Expect(OPERATOR, REASON),
    "DELETE /v1/pauses/{id}": Expect(OPERATOR),
    "POST /v1/pauses/{id}/pace": Expect(OPERATOR, {}),
    "GET /v1/pacings": Expect(OPERATOR),
    "POST /v1/pacings": Expect(OPERATOR, {"reason": "Gently."}),
    "POST /v1/pacings/{id}/stop": Expect(OPERATOR),
    "GET /v1/principals": Expect(ADMIN | AUDITOR),
    "GET /v1/principals/{name}": Expect(ADMIN | AUDITOR),
    "PATCH /v1/principals/{name}": Expect(ADMIN, {}),
    "POST /v1/principals/{name}/disable": Expect(ADMIN),
    "POST /v1/principals/{name}/enable": Expect(ADMIN),
    "GET /v1/tokens": Expect(ADMIN | AUDITOR),
    "POST /v1/tokens": Expect(ADMIN, {"principal": "bot", "roles": ["agent"], "scopes": ["*:*"]}),
    "POST /v1/tokens/{id}/revoke": Expect(ADMIN),
    "GET /v1/tenants": Expect(ADMIN | AUDITOR | OPERATOR),
    "GET /v1/tenants/{name}": Expect(ADMIN | AUDITOR | OPERATOR),
    "PUT /v1/tenants/{name}": Expect(ADMIN, {"vars": {}}),
    "POST /v1/tenants/{name}/disable": Expect(ADMIN),
    "POST /v1/tenants/{name}/enable": Expect(ADMIN),
}

pytestmark = on_one_database


@pytest.fixture
def callers(world):
    for role in Role:
        world.enrol(role, role)
    world.enrol("no role", "auditor")
    world.call("admin", "PATCH", "/v1/principals/no role", {"roles": []})
    world.enrol("disabled", *Role)
    disable(world, "disabled")
    return [*SIGNED_IN, "disabled", None]


def routes_of(app):
    """Those that the OpenAPI document hides too. A mounted app counts as one, under `ANY`."""
    return {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["ANY"]
        if method != "HEAD"
    }


def verdict(response):
    assert response.status_code < 500 and response.status_code not in (405, 422), response.text
    return {401: "unauthenticated", 403: "forbidden"}.get(response.status_code, "let in")


def expected_verdict(callers, who):
    if callers is ANYONE or who in callers:
        return "let in"
    return "forbidden" if who in SIGNED_IN else "unauthenticated"


def test_every_route_has_a_stated_expectation(world):
    assert routes_of(world.app) == set(EXPECTED)


def test_every_route_lets_in_only_its_roles(world, callers):
    found, expected = {}, {}
    for route in routes_of(world.app):
        method, path = re.sub(r"{\w+}", "x", route).replace("ANY ", "POST ").split()
        for who in callers:
            found[route, who] = verdict(world.call(who, method, path, EXPECTED[route].body))
            expected[route, who] = expected_verdict(EXPECTED[route].callers, who)
    assert found == expected


def test_a_list_that_can_match_nothing_still_refuses_a_disabled_principal(world, callers):
    answer = world.call("disabled", "GET", "/v1/effects/pending", params={"state": "verified"})
    assert answer.status_code == 401
