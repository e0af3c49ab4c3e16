"""The provider, and the network on the way to it."""

import json
import time
from math import ceil, inf

import httpx

from tests.simulation import listing
from tests.simulation.facts import Credit
from tests.simulation.rules import KEY_LIFETIME, LONGEST_DELAY, LONGEST_LAG, SETTLE, TIMEOUT
from tests.simulation.scheduler import sleep


class Provider:
    def __init__(self, run):
        self._run, self._random = run, run.random
        self._credits = {}

    async def handle(self, request):
        if self._run.theme.has_tenants and self._has_revoked_key(request):
            return self._answer(401, {})
        if request.method == "POST":
            return self._answer(*await self._carry_send(request))
        return await self._carry_read(request)

    def _has_revoked_key(self, request):
        run, is_send = self._run, request.method == "POST"
        labels = json.loads(request.content) if is_send else request.url.params
        intent = run.intents[labels.get("memo") or labels["for"]]
        run.checker.account_used(intent, request.headers, is_send=is_send)
        if run.calm or intent.tenant not in run.authority.revoked_keys:
            return False
        run.note("provider", f"refuses the key of {intent.tenant}")
        run.tally["revoked key refused"] += 1
        intent.lookup_failed |= not is_send
        return True

    async def _carry_send(self, request):
        run, random = self._run, self._random
        allowed = ceil(request.extensions["progress"].deadline - time.monotonic())
        if run.fault(0.15):
            raise httpx.ConnectError("refused")
        connecting = random.choice((1, allowed - 1)) if run.fault(0.3) else 0
        await sleep(connecting)
        body = json.loads(request.content)
        intent = run.intents[body["memo"]]
        run.checker.request_left(intent, body["reference"], request.content)
        if run.fault(0.25):
            run.note("network", f"loses the request for {intent.name}")
        elif run.fault(0.35):
            delay = random.choice((random.randint(1, LONGEST_DELAY), LONGEST_DELAY))
            if run.breaks_settle:
                delay += random.randint(0, 4 * SETTLE)
            run.note("network", f"delays the request for {intent.name} by {delay}s")
            journey = body["reference"], run.seconds + delay
            intent.on_their_way.append(journey)
            run.scheduler.spawn(self._arrive_late(intent, request, body, journey), delay)
        else:
            answer = self._receive(intent, request, body)
            if not run.fault(0.35):
                await sleep(random.choice((0, 0, allowed - connecting - 1)))
                return answer
            run.note("network", f"loses the answer for {intent.name}")
        await sleep(random.choice((0, allowed - connecting)))
        raise httpx.ReadError("the connection broke")

    async def _arrive_late(self, intent, request, body, journey):
        intent.on_their_way.remove(journey)
        self._receive(intent, request, body)

    def _receive(self, intent, request, body):
        run, now = self._run, self._run.seconds
        key = request.headers.get("Idempotency-Key") if intent.kind.key else None
        if run.fault(0.3):
            answer = self._random.choice((401, 429)), {}
        elif key in intent.keys and now < intent.keys[key][0]:
            answer = intent.keys[key][1:]
            run.tally["stored 500 replayed" if answer[0] >= 500 else "answer replayed"] += 1
        else:
            answer = self._process(intent, body["reference"])
            if key:
                intent.keys[key] = (now + KEY_LIFETIME, *answer)
        run.note("provider", f"answers {answer[0]} for {intent.name}")
        return answer

    def _process(self, intent, ref):
        run, random = self._run, self._random
        if run.fault(0.1):
            return 400, {}
        if not run.fault(0.25):
            return 201, {"id": self._credit(intent, ref).id}
        if random.random() < 0.5:
            self._credit(intent, ref)
        return random.choice((500, 500, 500, 501)), {}

    def _credit(self, intent, ref):
        run, random, now = self._run, self._random, self._run.seconds
        lag = random.choice((0, random.randint(0, LONGEST_LAG), LONGEST_LAG))
        credit = Credit(f"cr_{len(self._credits) + 1}", ref, now + lag, applied_at=now)
        if intent.kind.evidence != "acceptance":
            credit.applied_at += random.choice((0, 0, 0, 60, 250))
            credit.fails_at = now + random.choice((inf, inf, inf, 1, 45, 120, 170))
        fails = f", which fails at {credit.fails_at:.3f}" if credit.fails_at < inf else ""
        run.note("provider", f"makes {credit.id} for {intent.name}{fails}")
        self._credits[credit.id] = credit
        intent.credits.append(credit)
        run.checker.credit_made(intent)
        return credit

    async def _carry_read(self, request):
        run, random = self._run, self._random
        intent = run.intents.get(request.url.params.get("memo"))
        later_page = "after" in request.url.params
        if run.fault(0.25 if later_page else 0.12):
            if intent:
                intent.lookup_failed = True
                run.tally["later page failed"] += later_page
            return self._failed_read()
        if intent:
            answer = listing.page(run, intent, request.url)
        elif request.url.path.startswith("/customers/"):
            owned = run.owners.read(request.url.path.rpartition("/")[2])
            answer = httpx.Response(
                200, json={"active": not run.fault(0.1), "currency": "USD", **owned}
            )
        elif credit := self._credits.get(request.url.path.rpartition("/")[2]):
            body = {"id": credit.id, "status": credit.status(run.seconds)}
            answer = httpx.Response(200, json=body)
        else:
            answer = self._answer(404, {})
        await sleep(random.choice((0, 1, TIMEOUT - 1)))
        return answer

    def _failed_read(self):
        status = self._random.choice((None, None, 200, 401, 429, 500))
        if status is None:
            raise httpx.ReadError("the connection broke")
        if status == 200:
            return httpx.Response(200, text='{"data": [')
        return self._answer(status, {"data": [], "has_more": False})

    def _answer(self, status, body):
        headers = {"Retry-After": self._random.choice(("5", "40", "200"))} if status == 429 else {}
        return httpx.Response(status, json=body, headers=headers)
