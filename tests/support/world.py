"""The real API, store and adapter, on a clock that the test moves and with duties that it steps."""

import asyncio
from datetime import UTC, datetime, timedelta

import httpx

from onceward.contract.primitives import parse_duration
from onceward.dispatch.calling import Caller
from onceward.dispatch.sweeping import Sweeper
from onceward.ledger.delivery import jobs
from onceward.ledger.delivery.claim import claim
from onceward.ledger.delivery.record import record
from onceward.process.server import create_app
from tests.support.configs import proposal
from tests.support.node import Node


class Clock:
    def __init__(self):
        self.now = datetime(2031, 3, 4, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, duration):
        self.now += parse_duration(duration)


class World(Node):
    """Effects are plain dictionaries, as a client reads them."""

    def __init__(self, database_url, provider, *, clock=None, **settings):
        self.clock = clock or Clock()
        super().__init__(database_url, provider, clock=self.clock, **settings)
        self.app = create_app(self.service, dispatch=False)
        self.http = httpx.AsyncClient(
            transport=httpx.ASGITransport(self.app), base_url="http://onceward.test"
        )
        self._runner = asyncio.Runner()
        self.run = self._runner.run
        self._caller = Caller(self.ledger, self.service.provider_client)
        self._sweeper = Sweeper(self.ledger)
        if clock is None:
            self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run(self.service.provider_client.aclose())
        self._runner.close()
        self.service.database.close()

    def another_node(self, **settings):
        """A second service on the same database and clock."""
        other = World(self.database_url, self.provider, clock=self.clock, **settings)
        other.tokens = self.tokens
        return other

    # Requests

    def send(self, who, method, path, body=None, *, headers=(), **options):
        """An awaitable request, for `together`."""
        headers = {**self.headers(who), **dict(headers)}
        return self.http.request(method, path, json=body, headers=headers, **options)

    def call(self, *args, **options):
        return self.run(self.send(*args, **options))

    def together(self, requests):
        async def all_at_once():
            return await asyncio.gather(*requests)

        return self.run(all_at_once())

    def onboard(self, name, **variables):
        """Adds a tenant, and an agent of the same name that acts for it alone."""
        answer = self.call("admin", "PUT", f"/v1/tenants/{name}", {"vars": variables})
        assert answer.is_success, answer.text
        self.enrol(name, "agent", tenants=[name])

    def propose(self, *args, who="agent", **keys):
        return self.call(who, "POST", "/v1/effects", proposal(*args, **keys))

    def admit(self, *args, **keys):
        return ok(self.propose(*args, **keys), 201)

    def get(self, effect, who="op"):
        return ok(self.call(who, "GET", f"/v1/effects/{effect['id']}"))

    def items(self, path, who="op", **query):
        return ok(self.call(who, "GET", path, params=query or None))["items"]

    def events(self, effect):
        return self.items(f"/v1/effects/{effect['id']}/events")

    def step(self, who, effect, step, **body):
        """Fills in what the step requires and the test does not care about."""
        if step in ("approve", "amend"):
            body.setdefault("digest", self.get(effect)["digest"])
        if step in ("resolve", "redeliver"):
            body.setdefault("version", self.get(effect)["version"])
        if step in ("reject", "revoke", "resolve", "redeliver", "compensate"):
            body.setdefault("reason", "Checked.")
        return self.call(who, "POST", f"/v1/effects/{effect['id']}/{step}", body or None)

    def status(self, effect):
        """Its state, outcome and cause."""
        now = self.get(effect)
        return now["state"], now["outcome"], now["cause"]["code"]

    # The dispatcher

    def work(self, over="0s"):
        """Does all that is due, and all that comes due while the clock moves on by `over`."""
        self.run(self._work(self.clock.now + parse_duration(over)))

    def claim(self):
        """The first third of a dispatcher's work. Stopping here is a crash before the call."""
        return self.ledger.run(claim, {}).jobs

    def perform(self, job, age_seconds=0):
        """The second third. Stopping here is a crash with the answer in hand."""
        return self.run(jobs.perform(self.service.provider_client, job, age_seconds))

    def record(self, report):
        return self.ledger.run(record, [report])[0]

    async def _work(self, until):
        heard = []
        self.ledger.wakeup_bus.listeners.append(heard.append)
        for _ in range(20_000):
            heard.clear()
            waits = [await self._sweeper.run_once(), await self._caller.run_once()]
            await self._caller.finish()
            wait = min(*waits, *(min(wakeups.due_in, wakeups.alarm_in) for wakeups in heard))
            if wait > timedelta(0):
                if self.clock.now >= until:
                    return self.ledger.wakeup_bus.listeners.remove(heard.append)
                self.clock.now += min(wait, until - self.clock.now)
        raise AssertionError("the dispatcher never came to rest")


def ok(response, status=200):
    assert response.status_code == status, f"{response.status_code}: {response.text}"
    return response.json()


def refusal(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]
