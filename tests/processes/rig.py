"""Load for real processes, and a judge that goes by the provider's own record."""

import itertools
from collections import Counter
from contextlib import ExitStack

from onceward import Client
from onceward.domain.effect import history
from onceward.store.engine.dialect import Access
from onceward.store.queries import effects
from onceward.store.queries.history import events
from tests.support.configs import KEY, LOOKUP, credit, proposal
from tests.support.live import Live
from tests.support.processes import Fleet, eventually

CONCURRENCY = 6
_PROMPT = {"settle": "1s", "max_attempts": 100, "backoff": {"initial": "50ms", "max": "300ms"}}
TYPES = {
    "keyed": credit(recovery={**_PROMPT, "idempotency": KEY}),
    "sought": credit(recovery={**_PROMPT, "lookup": LOOKUP}),
    "held": credit(recovery=_PROMPT),
}


class Rig:
    """Proposes and observes through a server in this process, which dispatches nothing."""

    def __init__(self, database_url, provider, folder):
        self.provider, self.proposed = provider, {}
        self.fleet = Fleet(database_url, folder, lease_grace="500ms")
        self.live = Live(database_url, provider, dispatch=False)
        self._numbers = itertools.count()
        self.configure(timeout="2s")

    def __enter__(self):
        self._stack = ExitStack()
        self._stack.enter_context(self.live)
        self._stack.enter_context(self.fleet)
        self.agent = self.live.client("agent")
        return self

    def __exit__(self, *_):
        self._stack.close()

    def configure(self, timeout):
        billing = {"timeout": timeout, "concurrency": CONCURRENCY, "breaker": False}
        self.live.configure(types=TYPES, billing=billing)

    def agent_at(self, server):
        return self._stack.enter_context(Client(server.url, token=self.live.token("agent")))

    def load(self, each, agent=None):
        """Proposes this many of each type, every one for a customer of its own."""
        numbers = itertools.islice(self._numbers, each)
        batch = [proposal(f"{type}-{number}", type=type) for number in numbers for type in TYPES]
        self.proposed |= {
            effect.id: effect for effect in (agent or self.agent).propose_batch(batch)
        }

    def effects(self):
        return list(self.agent.list_effects())

    def await_rest(self):
        """Until each effect is closed, or with an operator."""
        eventually(lambda: all(each.state.closed or each.needs_operator for each in self.effects()))

    def judge(self):
        """No duplicate, nothing lost, no call without a record. Returns those held in doubt."""
        self.await_rest()
        found = self.effects()
        calls = Counter(each.customer for each in self.provider.requests)
        credits = Counter(each.customer for each in self.provider.credits)
        assert {each.id for each in found} == set(self.proposed)
        for effect in found:
            customer = effect.params["customer"]
            assert calls[customer] <= effect.attempts, effect
            if effect.state == "verified":
                assert credits[customer] == 1, effect
            else:
                assert (effect.type, effect.state) == ("held", "ambiguous"), effect
                assert calls[customer] <= 1, effect
        self.live.service.database.transact(Access.READ, self._check_histories)
        return [each for each in found if each.state != "verified"]

    def event_kinds(self):
        def count(tx):
            return Counter(each.kind for id in self.proposed for each in events.of_stream(tx, id))

        return self.live.service.database.transact(Access.READ, count)

    def attempted_at_admission(self):
        stored = self.live.service.database.transact(
            Access.READ, lambda tx: effects.by_id(tx, self.proposed)
        )
        return sum(
            bool(each.attempts) and each.attempts[0].at == each.created_at for each, _ in stored
        )

    def _check_histories(self, tx):
        for effect, _ in effects.by_id(tx, self.proposed):
            entries = events.of_stream(tx, effect.id)
            assert (history.first_fault(entries), history.rebuild(entries)) == (None, effect)
