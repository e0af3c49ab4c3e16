"""Names and variables that a tenant cannot have."""

import pytest

from tests.authority.support import on_one_database
from tests.support.world import ok, refusal

pytestmark = on_one_database


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"stripe-account": "a"}, "tenant.vars.NAME"),
        ({"in": "a"}, "tenant.vars.NAME"),
        ({"a": "x" * 20_000}, "16,384 bytes"),
        ({"a": [[[[[1]]]]]}, "4 deep"),
        ({"a": "x\0"}, "NUL"),
        ({"a": {"key": "sk_live_" + "4" * 24}}, "looks like a secret"),
    ],
)
def test_unusable_variables_are_refused_and_the_old_ones_stay(world, variables, cause):
    world.onboard("acme", account="acct_1")
    answer = world.call("admin", "PUT", "/v1/tenants/acme", {"vars": variables})
    assert refusal(answer) == (422, "invalid")
    assert cause in answer.text
    assert "4444" not in answer.text
    assert ok(world.call("admin", "GET", "/v1/tenants/acme"))["vars"] == {"account": "acct_1"}


def test_a_name_that_could_leave_its_folder_is_refused(world):
    for name in ("..%2Fx", "%2E%2E", "a/b", "a/disable", "a%00", "a%5Cb", "", "x" * 64):
        for method, step in (("PUT", ""), ("GET", ""), ("POST", "/disable")):
            body = {} if method == "PUT" else None
            answer = world.call("admin", method, f"/v1/tenants/{name}{step}", body)
            assert refusal(answer) == (422, "invalid"), (method, name)


def test_the_header_confines_an_admin_who_changes_a_tenant(world):
    confined = {"Onceward-Tenant": "acme"}
    answer = world.call("admin", "PUT", "/v1/tenants/birch", {}, headers=confined)
    assert refusal(answer) == (403, "out_of_scope")
