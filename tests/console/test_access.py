"""Signing in, forged forms, links that scanners open, and a path prefix."""

from datetime import UTC, datetime

import pytest

from onceward.console.pages import chart
from onceward.demo.http_server import Reply
from tests.console.support import Visitor, billing
from tests.support.configs import credit
from tests.support.oidc import AUDIENCE, oidc
from tests.support.world import ok


@pytest.fixture
def effect(world):
    world.configure(**billing())
    return world.admit("ada", 15000)


def crawl(visitor, start):
    """Every page that links and forms lead to, by GET and by HEAD."""
    waiting, found = [start], {}
    while waiting:
        if (address := waiting.pop().partition("#")[0]) and address not in found:
            visitor.request("HEAD", address)
            page = found[address] = visitor.follow(address)
            waiting += [each for each in page.addresses if "?" not in each or "?" not in address]
    return found


def test_a_link_scanner_changes_nothing_even_in_an_approvers_browser(world, provider, lead):
    memo = {"customer": "leads", "amount": 1, "memo": "${notice.link}"}
    notify = [{"when": 'effect.state == "pending"', "type": "message", "params": memo}]
    config = billing()
    world.configure(**config | {"types": config["types"] | {"message": credit()}}, notify=notify)
    effect = world.admit("ada", 15000)
    world.work()
    link = provider.received("leads")[0].json["memo"].removeprefix("http://127.0.0.1:8000")

    assert "150.00" not in crawl(Visitor(world), link)[link].text
    action, fields = crawl(lead, link)[link].form("approve")
    for method in ("GET", "HEAD"):
        assert lead.request(method, action, params=fields).status == 200

    world.work()
    assert (world.get(effect)["version"], provider.received("ada")) == (effect["version"], [])
    assert lead.open().ids == [effect["id"]]


def test_signing_in_leads_back_to_the_link_with_a_token_as_people_paste_it(world, effect):
    visitor, token = Visitor(world), world.token("lead")
    pasted = f" Bearer {token[:40]}\r\n{token[40:]}\n"
    page = visitor.submit(visitor.look_at(effect), "token", token=pasted)
    assert "approve" in page.steps
    cookie = page.response.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and token not in cookie


def test_signing_in_never_leads_to_another_site(world):
    for wanted in ("//example.com", "https://example.com", "/\\example.com", "/../v1/whoami"):
        visitor = Visitor(world)
        page = visitor.submit(
            visitor.open("/sign-in"), "token", token=world.token("op"), next=wanted
        )
        assert page.url == "http://onceward.test/console"


def test_a_bad_token_is_refused_and_not_shown(world):
    visitor = Visitor(world)
    page = visitor.submit(visitor.open(), "token", token="hunter2")
    assert page.status == 403 and "not one of this service's" in page.text
    assert "hunter2" not in page.response.text


@pytest.mark.parametrize("end", ["sign out", "revoke", "disable", "time"])
def test_a_session_ends(world, effect, lead, end):
    page = lead.look_at(effect)
    if end == "sign out":
        assert "You are signed out" in lead.submit(page, "sign-out").text
    elif end == "revoke":
        [token] = world.items("/v1/tokens", "admin", principal="lead")
        ok(world.call("admin", "POST", f"/v1/tokens/{token['id']}/revoke"))
    elif end == "disable":
        ok(world.call("admin", "POST", "/v1/principals/lead/disable"))
    else:
        world.clock.advance("12h")
    assert lead.submit(page, "approve").url.path == "/console/sign-in"
    assert world.get(effect)["state"] == "pending"


def test_a_cookie_and_a_bearer_token_do_not_pass_for_each_other(world, lead):
    bearer = {"Authorization": f"Bearer {lead.http.cookies['onceward_session']}"}
    assert world.call(None, "GET", "/v1/whoami", headers=bearer).status_code == 401
    cookie = {"Cookie": f"onceward_session={world.token('lead')}"}
    assert world.call(None, "GET", "/console", headers=cookie).status_code == 303


def test_a_form_from_elsewhere_does_nothing(world, effect, lead, op):
    page, anothers = lead.look_at(effect), op.open().form("sign-out")[1]["csrf"]
    for csrf in ("", "é", anothers):
        assert lead.submit(page, "approve", csrf=csrf).status == 403
    for site in ("cross-site", "same-site"):
        assert lead.submit(page, "approve", headers={"Sec-Fetch-Site": site}).status == 403
    assert world.get(effect)["state"] == "pending"
    signing_in = {"token": world.token("lead")}
    assert Visitor(world).request("POST", "/console/sign-in", data=signing_in).status == 403


def test_odd_requests_get_a_page_that_says_why(lead, effect):
    address = f"/console/effects/{effect['id']}"
    for path in ("/nowhere", "/effects/eff_0", "/effects/a%00b", "/static/%2e%2e/app.py"):
        assert lead.open(path).status == 404
    assert lead.open("/sign-out").status == 405
    assert lead.request("POST", address, content=b"reason=%ff").status == 422
    assert lead.request("POST", address, content=b"x" * 20_000_000).status == 413


def test_error_pages_have_the_security_headers_and_reveal_no_fault(lead, monkeypatch):
    def fail(*_):
        raise RuntimeError("hunter2")

    monkeypatch.setattr(chart, "draw", fail)
    pages = {404: lead.open("/nowhere"), 405: lead.open("/sign-out"), 500: lead.open("/overview")}

    for status, page in pages.items():
        assert page.status == status
        assert "default-src 'none'" in page.response.headers["content-security-policy"]
        assert page.response.headers["cache-control"] == "no-store"
    assert pages[405].response.headers["allow"] == "POST"
    assert "Its log has the reason" in pages[500].text and "hunter2" not in pages[500].text


def test_every_page_works_behind_a_path_prefix_with_no_inline_code_or_other_host(world, effect):
    with world.another_node(public_url="https://tools.test/ops/onceward/") as node:

        async def proxy(scope, receive, send):
            assert scope["path"].startswith("/ops/onceward/")
            await node.app(scope | {"path": scope["path"][len("/ops/onceward") :]}, receive, send)

        world.enrol("both", "approver", "operator")
        visitor = Visitor(node, proxy, "https://tools.test", "/ops/onceward/console")
        found = crawl(visitor.sign_in("both"), visitor.root)
        assert len(found) > 15
        actions = {action for page in found.values() for action, _ in page.forms}
        for address, page in found.items():
            assert address.startswith(visitor.root)
            assert page.status == 200 or (page.status == 405 and address in actions), address
            policy = page.response.headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
            assert "script-src 'self';" in policy and "unsafe" not in policy
            assert not any(tag["tag"] == "style" or "style" in tag for tag in page.tags)
            assert all("src" in tag for tag in page.tags if tag["tag"] == "script")
        assert "Your approval is recorded" in visitor.take(effect, "approve").text
        assert {(each.path, each.secure) for each in visitor.http.cookies.jar} == {
            (visitor.root, True)
        }


def test_a_session_works_at_any_node(world, lead):
    with world.another_node() as node:
        visitor = Visitor(node)
        visitor.http.cookies = lead.http.cookies
        assert "Nothing to approve" in visitor.open().text


@pytest.fixture
def issuer(world, oidc_server, monkeypatch):
    monkeypatch.setenv("CLIENT_SECRET", "s3cret")
    world.clock.now = datetime.now(UTC)
    client = {"client_id": AUDIENCE, "client_secret": {"env": "CLIENT_SECRET"}}
    world.configure(**billing(), oidc=oidc(oidc_server, **client))
    oidc_server.set_person("grace", groups=["support-leads"])
    return oidc_server


def by_way_of(issuer, visitor, person, path=""):
    """Signs in at the issuer, and returns the address that it sends the browser back to."""
    start = visitor.open(path).link(**{"class": "button primary"})
    leaving = visitor.request("GET", start, follow_redirects=False).response.headers["location"]
    assert "code_challenge_method=S256" in leaving
    back = issuer.authorize(leaving, person)
    assert str(back).startswith("http://127.0.0.1:8000/console/sign-in/callback?")
    return back.raw_path.decode()


def test_single_sign_on_gives_a_person_their_own_vote(world, issuer):
    effect, visitor = world.admit("ada", 15000), Visitor(world)
    page = visitor.follow(by_way_of(issuer, visitor, "grace", f"/effects/{effect['id']}"))
    visitor.submit(page, "approve")
    assert world.get(effect)["approval"]["votes"][0]["by"] == f"{issuer.url}#grace"


def test_the_clients_secret_may_come_from_a_server(world, issuer, served):
    secret = served(Reply(status=403))
    world.configure(**billing(), oidc=oidc(issuer, client_id=AUDIENCE, client_secret=secret))
    visitor = Visitor(world)
    assert visitor.follow(by_way_of(issuer, visitor, "grace")).status == 503

    secret = served("s3cret")
    world.configure(**billing(), oidc=oidc(issuer, client_id=AUDIENCE, client_secret=secret))
    assert visitor.follow(by_way_of(issuer, visitor, "grace")).status == 200


def test_sign_on_without_groups_gives_no_rights_and_says_why(world, issuer):
    world.admit("ada", 15000)
    visitor = Visitor(world)
    page = visitor.follow(by_way_of(issuer, visitor, "stranger"))
    assert (page.status, page.rows) == (200, []) and "groups" in page.text


def test_a_sign_on_ends_only_in_the_browser_that_began_it_and_with_a_good_code(world, issuer):
    visitor, bystander = Visitor(world), Visitor(world)
    back = by_way_of(issuer, visitor, "grace")
    by_way_of(issuer, bystander, "stranger")
    assert "began in another browser" in bystander.follow(back).text
    assert "refused the sign-in" in visitor.follow(back.replace("code=", "code=x")).text
    assert visitor.open().url.path == bystander.open().url.path == "/console/sign-in"


def test_sign_ons_from_two_tabs_both_finish_and_abandoned_ones_do_not_pile_up(world, issuer):
    visitor = Visitor(world)
    backs = [by_way_of(issuer, visitor, "grace", path) for path in ["/types", "/effects"] * 3]
    assert sum("flow" in name for name in visitor.http.cookies) == 4
    paths = [visitor.follow(back).url.path for back in backs[-2:]]
    assert paths == ["/console/types", "/console/effects"]


def test_a_form_comes_back_after_single_sign_on(world, issuer):
    effect, visitor = world.admit("ada", 15000), Visitor(world)
    page = visitor.follow(by_way_of(issuer, visitor, "grace", f"/effects/{effect['id']}"))
    visitor.submit(page, "sign-out")
    told = visitor.submit(page, "reject", reason="Refunded by hand.")
    back = visitor.follow(by_way_of(issuer, visitor, "grace", told.form("token")[1]["next"]))
    assert "Refunded by hand." in back.text and world.get(effect)["state"] == "pending"
    visitor.submit(back, "reject")
    assert world.get(effect)["state"] == "rejected"
