"""What the console says of tenants: to staff, to a customer's own people, and to nobody else."""

from urllib.parse import parse_qs, urlsplit

import pytest

from onceward.console.pages import tenants
from tests.console.support import DAILY, Visitor, billing
from tests.recovery.support import declined
from tests.support.world import ok

EACH = DAILY | {"name": "each", "per": "${effect.tenant}", "limit": "${tenant.vars.daily}"}
FILTERED = "", "/effects", "/backlog", "/overview"


@pytest.fixture
def pending(world):
    """Each tenant has one effect that failed, and the pending one that is returned."""
    world.configure(**billing() | {"budgets": [DAILY, EACH]})
    for name, daily in (("acme", 70000), ("globex", 80000)):
        world.onboard(name, daily=daily)
        world.provider.script(f"{name[0]}-failed", declined(422))
        world.admit(f"{name[0]}-failed", 700, who=name)
    world.work()
    return world.admit("ada", 15000, who="acme"), world.admit("bob", 16000, who="globex")


def person(world, *bound_to):
    world.enrol("pat", "approver", "operator", "auditor", tenants=bound_to)
    return Visitor(world).sign_in("pat")


def every_linked_page(visitor):
    """Opens each path that a link leads to, and each step or tab of it, once."""
    pages, waiting = {}, ["/console"]
    while waiting:
        parts = urlsplit(address := waiting.pop())
        query = parse_qs(parts.query)
        kind = parts.path, *query.get("step", ()), *query.get("tab", ())
        if kind not in pages and parts.path.startswith("/console"):
            pages[kind] = page = visitor.follow(address)
            assert page.status == 200, (address, page.text)
            waiting += [tag["href"] for tag in page.tags if tag["tag"] == "a"]
    return pages.values()


def test_with_no_tenants_no_page_has_a_trace_of_them(world):
    world.configure(**billing())
    world.provider.script("failed", declined(422))
    world.admit("failed", 700)
    world.work()
    world.admit("ada", 15000)
    ok(world.call("op", "POST", "/v1/pauses", {"reason": "Wait.", "provider": "billing"}), 201)
    visitor = person(world)
    form = visitor.open("/group-steps/new?step=acknowledge&state=failed")
    preview = visitor.submit(form, "reason", reason="Seen.")

    for page in (preview, *every_linked_page(visitor)):
        assert "tenant" not in page.response.text.lower(), page.url


def test_a_customers_own_people_need_no_tenant_and_meet_no_dead_end(world, pending):
    pages = every_linked_page(person(world, "acme"))

    assert {"/console/pauses/new", "/console/selection"} < {page.url.path for page in pages}
    for page in pages:
        text = page.response.text
        assert not any(word in text for word in ("Tenant", "globex", "/configs")), page.url


def test_staff_are_told_whose_each_effect_is(world, pending):
    staff, (acme, _) = person(world), pending
    form = staff.open("/group-steps/new?step=cancel&state=pending")
    preview = staff.submit(form, "reason", reason="Stop.")

    assert "Tenant acme" in preview.text
    for path in ("", "/effects", f"/selection?id={acme['id']}", f"/effects/{acme['id']}/amend"):
        assert "Tenant acme" in staff.open(path).text, path
    assert "/console/effects?tenant=acme" in staff.look_at(acme).addresses
    assert "each 550.00 USD left Tenant acme" in staff.look_at(acme).text


def test_a_filter_takes_a_name_as_it_is_typed_and_its_links_keep_it(world, pending):
    staff = person(world)
    inbox, effects, backlog, overview = (staff.open(f"{path}?tenant=+Acme") for path in FILTERED)

    assert (inbox.ids, len(effects.ids)) == ([pending[0]["id"]], 2)
    assert "1 effect 7.00 USD" in backlog.text
    assert "2 effects proposed" in overview.text and "globex" not in overview.text
    for page in (backlog, overview):
        lists = [each for each in page.addresses if each.startswith("/console/effects?")]
        assert lists and all("tenant=acme" in each.lower() for each in lists)


@pytest.mark.parametrize("path", FILTERED)
def test_a_name_that_is_unknown_or_not_yours_is_said_to_be(world, pending, path):
    visitor = person(world, "a*")
    for typed, fix in (("globex", "not known"), ("absent", "not known"), ("a/b", "63 letters")):
        page = visitor.open(f"{path}?tenant={typed}")
        assert page.status == 422 and fix in page.text
        assert page.form("tenant")[1]["tenant"] == typed and not page.ids


def test_the_backlog_names_the_account_in_trouble_to_staff_alone(world, monkeypatch):
    monkeypatch.setenv("KEY_acme", "a-key")
    auth = {"bearer": {"env": "KEY_${tenant.name}"}}
    world.configure(providers={"billing": {"base_url": world.provider.url, "auth": auth}})
    for name in ("acme", "globex"):
        world.onboard(name)
        world.admit(name[0], who=name)
    world.work("2m")

    page = person(world).open("/backlog")
    assert "Accounts in trouble globex Unavailable" in page.text
    assert "1 tenant: globex (1)" in page.text
    assert "/console/backlog?tenant=globex" in page.addresses
    assert "Unavailable" not in person(world, "acme").open("/backlog").text


def test_tenants_are_listed_with_their_state_and_variables(world, pending, monkeypatch):
    monkeypatch.setattr(tenants, "PAGE_SIZE", 1)
    ok(world.call("admin", "POST", "/v1/tenants/globex/disable"))
    staff = person(world)

    first = staff.follow(staff.open().link(href="/console/tenants"))
    assert "acme Enabled daily 70000" in first.text and "globex" not in first.text
    assert "globex Disabled" in staff.follow(first.link(rel="next")).text
    assert "globex Disabled" in staff.open("/tenants?name=LOB").text
    assert "None match" in staff.open("/tenants?name=%25").text
    assert "/console/tenants" not in Visitor(world).sign_in("lead").open().addresses


def test_a_tenant_is_paused_from_the_list_of_tenants(world, pending):
    staff = person(world)
    form = staff.open("/pauses/new?tenant=acme")

    assert "not known" in staff.submit(form, "reason", reason="Fraud.", tenant="acne").text
    assert "Tenant acme Fraud." in staff.submit(form, "reason", reason="Fraud.").text
    assert [each["tenant"] for each in world.items("/v1/pauses")] == ["acme"]
    assert "Fraud." not in staff.open("/backlog?tenant=globex").text


def test_a_customers_operator_pauses_only_their_own_sends(world, pending):
    own = person(world, "acme")
    own.submit(own.open("/pauses/everything"), "reason", reason="Fraud.")

    assert [each["tenant"] for each in world.items("/v1/pauses")] == ["acme"]
