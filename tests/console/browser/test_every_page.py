"""Every page of the console, unfolded, can be used by everyone and fits its screen."""

from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from onceward.console.app import _ROUTERS
from onceward.demo.provider import Reply
from tests.console.browser.support import accessibility_faults, fits, propose, sign_in, unfold
from tests.console.mail import letter, mailing
from tests.console.support import MISLEADING

pytestmark = pytest.mark.slow

PERSON = "maximiliane-of-the-support-team"
ONLY_REDIRECT = {"/sign-in/sso", "/sign-in/callback"}
PAGES = [
    route
    for routes in _ROUTERS
    for route in routes.routes
    if "GET" in route.methods and route.path not in ONLY_REDIRECT
]


class Tour:
    def __init__(self, page, root):
        self.page, self.root = page, root
        self.faults, self.links, self.paths = [], [], set()

    def path_of(self, url):
        return urlsplit(url.removeprefix(self.root)).path or "/"

    def inspect(self):
        page = self.page
        page.wait_for_load_state()
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        found = [] if fits(page) else ["It scrolls sideways."]
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            found += [f"{scheme}: {fault}" for fault in accessibility_faults(page)]
        self.faults += [f"{page.url}: {fault}" for fault in found]
        self.links += page.locator("a[href]").evaluate_all("all => all.map(each => each.href)")
        self.paths.add(self.path_of(page.url))

    def visit(self, path, status=200):
        self.page.goto("about:blank")
        assert self.page.goto(self.root + path).status == status, path
        self.inspect()

    def press(self, button):
        with self.page.expect_navigation():
            button.click()
        self.inspect()

    def follow_links(self):
        """Opens every path that a link leads to, and each step or tab of it once."""
        seen = set()
        while self.links:
            link = self.links.pop(0)
            query = parse_qs(urlsplit(link).query)
            kind = (self.path_of(link), *query.get("step", ()), *query.get("tab", ()))
            is_new = kind not in seen and (len(kind) > 1 or kind[0] not in self.paths)
            if is_new and link.startswith(self.root):
                seen.add(kind)
                self.visit(link.removeprefix(self.root))


@pytest.fixture
def live(start_live):
    """The pages are the same on either database."""
    return start_live(**mailing())


@pytest.fixture
def waiting(live, provider):
    """Effects that are done, in doubt, refused, paused and pending. Returns the pending ones."""
    tenant, variables = "W" * 63, {"vars": {"account": "acct_1"}}
    httpx.put(f"{live.url}/v1/tenants/{tenant}", json=variables, headers=live.headers("admin"))
    agent = live.client("agent")
    provider.script("lost", Reply(drop=True))
    provider.script("refused", Reply(apply=False, status=400))
    for customer in ("done", "lost", "refused"):
        agent.wait(propose(live, 700, customer), timeout=30)
    live.client("op").pause(provider="billing", reason="Billing reports an incident.")
    propose(live, 900, "held")
    refund = propose(live, 14000)
    email = letter(html='<h1>Sorry</h1><p>See <a href="https://shop.example/a">your account</a>.')
    agent.propose("smtp", email, key="email", after={"refund": refund.id})
    return refund, propose(live, 20000, "W" * 200, memo=MISLEADING)


def test_every_page_is_accessible_and_fits(page, live, waiting):
    refund, odd = waiting
    tour = Tour(page, f"{live.url}/console")

    def button(name):
        return page.get_by_role("button", name=name).first

    tour.visit("/sign-in")
    sign_in(page, tour.root, live.enrol(PERSON, "approver", "operator"))
    for path in ("", "/effects?q=ada", "/effects?q=nothing", "/overview", "/pace?provider=billing"):
        tour.visit(path)
    tour.visit("/tenants")
    tour.visit("/overview?tenant=nobody", 422)
    tour.visit("/nowhere", 404)
    tour.visit("/terminal", 403)
    tour.visit("/group-steps/new?step=reconcile&needs_operator=true")
    tour.press(button("Preview"))
    tour.press(button("Start"))
    tour.follow_links()

    tour.visit(f"/selection?id={refund.id}&id={odd.id}")
    page.get_by_role("checkbox").last.uncheck()
    page.get_by_role("checkbox").first.check()
    tour.press(button("Approve"))

    page.goto(f"{tour.root}/effects/{odd.id}")
    form = unfold(page, "Reject")
    form.get_by_label("Reason").fill("This is not a customer of ours.")
    for step in ("disable", "enable"):
        httpx.post(f"{live.url}/v1/principals/{PERSON}/{step}", headers=live.headers("admin"))
    tour.press(form.get_by_role("button"))
    page.get_by_label("Token").fill(live.token(PERSON))
    tour.press(button("Sign in"))
    expect(button("Send the form again")).to_be_visible()

    page.context.clear_cookies()
    sign_in(page, tour.root, live.token("auditor"))
    tour.visit("/configs")
    tour.visit(f"/configs/{refund.configs[0]}")

    assert not tour.faults, "\n".join(tour.faults)
    missed = [each.path for each in PAGES if not any(map(each.path_regex.match, tour.paths))]
    assert not missed, "No link leads to these pages. Add them to the tour."
