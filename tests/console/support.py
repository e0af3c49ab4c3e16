"""A stand-in for a browser: it keeps cookies, and sends only the forms that a page really has."""

from html.parser import HTMLParser

import httpx

from tests.support.configs import LARGE, credit

ORIGIN = "http://onceward.test"
SUMMARY = 'Credit ${money(params.amount, "USD")} to ${params.customer}'
DAILY = {"name": "daily", "unit": "USD", "limit": 500000, "window": "day"}
MISLEADING = "<b id=planted>pay</b> \u202egnp.exe \x1b[31mred\u200b </textarea>"
SPELT_OUT = "<b id=planted>pay</b> <U+202E>gnp.exe <U+001B>[31mred<U+200B> </textarea>"


def billing(policy=LARGE, **keys):
    """A configuration in which a credit over 100 USD needs approval. `keys` add to its type."""
    types = {"credit": credit(**{"summary": SUMMARY, **keys})}
    return {"types": types, "policy": [policy], "budgets": [DAILY]}


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.url = response, response.status_code, response.url
        self.tags, self.forms, self._texts, self._textarea = [], [], [], None
        self.feed(response.text)
        self.text = " ".join("".join(self._texts).split())

    @property
    def addresses(self):
        return {tag[name] for tag in self.tags for name in ("href", "src", "action") if name in tag}

    @property
    def rows(self):
        """Where each row of its lists leads."""
        return [tag["href"] for tag in self.tags if tag.get("class") == "row-title"]

    @property
    def ids(self):
        return [address.partition("?")[0].rpartition("/")[2] for address in self.rows]

    @property
    def steps(self):
        linked = {"amend" for each in self.addresses if each.partition("?")[0].endswith("/amend")}
        return linked | {fields["step"] for _, fields in self.forms if "step" in fields}

    def link(self, **attributes):
        return next(tag["href"] for tag in self.tags if attributes.items() <= tag.items())

    def form(self, name):
        """By its step, the name of one of its fields, or the end of its address."""
        for action, fields in self.forms:
            if name in (fields.get("step"), action.rpartition("/")[2]) or name in fields:
                return action, fields
        raise AssertionError(f"the page has no form for {name}: {self.text}")

    def handle_starttag(self, name, attributes):
        self.tags.append(tag := {"tag": name, **dict(attributes)})
        if name == "form":
            self.forms.append((tag["action"], {}))
        elif name in ("input", "textarea", "button") and "name" in tag:
            if tag.get("type") not in ("checkbox", "radio") or "checked" in tag:
                self.forms[-1][1][tag["name"]] = tag.get("value", "")
            self._textarea = tag["name"] if name == "textarea" else None

    def handle_data(self, data):
        if self._textarea:
            self.forms[-1][1][self._textarea] = data.removeprefix("\n").replace("\n", "\r\n")
        else:
            self._texts.append(data)

    def handle_endtag(self, name):
        self._textarea = None
        if name in ("dt", "dd", "th", "td", "p", "span"):
            self._texts.append(" ")


class Visitor:
    def __init__(self, world, app=None, origin=ORIGIN, root="/console"):
        self.world, self.root = world, root
        transport = httpx.ASGITransport(app or world.app)
        self.http = httpx.AsyncClient(transport=transport, base_url=origin, follow_redirects=True)

    def request(self, method, address, **options):
        return Page(self.world.run(self.http.request(method, address, **options)))

    def follow(self, address):
        return self.request("GET", address)

    def open(self, path=""):
        return self.follow(self.root + path)

    def look_at(self, effect):
        return self.open(f"/effects/{effect['id']}")

    def amending(self, effect):
        return self.open(f"/effects/{effect['id']}/amend")

    def submit(self, page, form, typed=(), *, headers=None, **more):
        action, fields = page.form(form)
        return self.request("POST", action, data=fields | dict(typed) | more, headers=headers)

    def take(self, effect, step, typed=(), **more):
        page = self.amending(effect) if step == "amend" else self.look_at(effect)
        return self.submit(page, step, typed, **more)

    def sign_in(self, name):
        page = self.submit(self.open("/sign-in"), "token", token=self.world.token(name))
        assert page.url.path == self.root, page.text
        return self
