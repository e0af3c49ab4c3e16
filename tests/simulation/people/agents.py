"""Agents propose, singly or in a run that another instance takes over, and change their minds."""

from contextlib import suppress
from datetime import timedelta

from onceward.contract import requests
from onceward.contract.problems import DuplicateIntent, Fenced, OncewardError, Unavailable
from onceward.ledger.admission import runs
from onceward.ledger.admission.propose import ProposalRequest
from tests.simulation import rules
from tests.simulation.checks import repeats
from tests.simulation.checks.promises import require
from tests.simulation.checks.runs import check_acquired, check_commit
from tests.simulation.facts import AgentRun, Intent, name_of
from tests.simulation.people.cast import AGENTS, AMOUNTS, AS, MOST_INTENTS, Actor
from tests.simulation.scheduler import START, sleep


class Agents(Actor):
    def begin(self):
        random, theme = self._random, self._run.theme
        for _ in range(random.randint(*theme.proposals)):
            self._later(random.choice((0, 0, 30, 200)), self.propose)
        if theme.has_run:
            agent_run = AgentRun("ticket", random.choice(AGENTS))
            self._later(0, self._work_on, agent_run, "first")
            self._later(random.choice((0, 5, 15, 60)), self._work_on, agent_run, "second")

    async def propose(self):
        agent = self._random.choice(AGENTS)
        self._offer(self._new_intent(agent, self._own(agent)))

    async def propose_again(self, first):
        """Asks for the same thing under a new key, as an agent does that has lost its memory."""
        if len(self._run.intents) < MOST_INTENTS and not first.undoes:
            self._offer(self._intent_like(first))

    async def repeat(self, first):
        if len(self._run.intents) < MOST_INTENTS and not first.undoes:
            self._offer(self._intent_like(first, repeats=first))

    async def replay(self, intent):
        """Sends the first proposal again, whatever has become of the effect."""
        if intent.proposal and intent.agent not in self._authority.disabled:
            self._run.note(intent.agent, f"replays {intent.name}")
            before = intent.row
            result = self._send(intent.agent, intent.proposal)
            same = not isinstance(result, OncewardError) and intent.row["id"] == before["id"]
            require(same, "a key names one effect", intent, f"was replayed as {result}")
            self._run.tally["erased key replayed"] += before["erased"]

    async def cancel(self, intent):
        self._cancel(intent.agent, intent)

    def _send(self, agent, proposal):
        while True:
            with suppress(Unavailable):
                return self._run.dispatchers.propose(ProposalRequest(AS[agent], proposal))

    def _offer(self, intent):
        result = self._send(intent.agent, self._word(intent))
        if not isinstance(result, OncewardError):
            self._admitted(intent, anew=True, lasts=intent.proposal.expires_in.total_seconds())
            return
        self._refused(intent.agent, result)
        if isinstance(result, DuplicateIntent):
            named = self._run.intent_of(result.problem.effect_id)
            repeats.check_refusal_as_duplicate(self._run, intent, named)
            if self._random.random() < 0.5:  # The refusal advises this, if a second one is meant.
                self._later(2, self.repeat, named)

    async def _work_on(self, agent_run, instance):
        """An instance learns that it has been replaced only when its commit is refused."""
        held = self._acquire(agent_run, instance)
        for step in range(2):
            await sleep(self._random.choice((0, 10, 40)))
            intents = []
            for _ in range(self._random.randint(1, 2)):
                intents.append(self._new_intent(agent_run.agent, agent_run.intents + intents))
                self._word(intents[-1])
            request = requests.Commit(
                epoch=held.epoch,
                version=held.version,
                data=f"{instance}/{step}",
                effects=[intent.proposal for intent in intents],
            )
            held = self._commit(agent_run, instance, request, intents) or held

    def _acquire(self, agent_run, instance):
        self._run.note(agent_run.agent, f"acquires the run as {instance}")
        request = requests.Acquire(instance=instance)
        taken = self._until_answered(runs.take_over, AS[agent_run.agent], agent_run.name, request)
        held = self._run.read(runs.with_effects, AS[agent_run.agent], taken)
        agent_run.holder = instance
        for intent in agent_run.intents:
            intent.taken_over = not intent.redelivered
        check_acquired(agent_run, held.data, [effect.key for effect in held.effects])
        return held

    def _commit(self, agent_run, instance, request, intents):
        agent = agent_run.agent
        self._run.note(agent, f"commits those as {instance}")
        try:
            held = self._until_answered(runs.commit, AS[agent], agent_run.name, request)
        except OncewardError as refusal:
            self._refused(agent, refusal)
            if agent not in self._authority.disabled:
                check_commit(agent_run, instance, intents, refusal.problem.code)
            if isinstance(refusal, Fenced):
                raise
            return None
        check_commit(agent_run, instance, intents, None)
        agent_run.data = request.data
        agent_run.intents += intents
        for intent in intents:
            self._admitted(intent, anew=True, lasts=intent.proposal.expires_in.total_seconds())
        return held

    def _own(self, agent):
        return [each for each in self._run.admitted() if each.agent == agent]

    def _new_intent(self, agent, earlier):
        random, theme = self._random, self._run.theme
        kind, customer = random.choice(theme.kinds), random.choice(theme.customers)
        tenant = random.choice(rules.TENANTS) if theme.has_tenants else None
        name, amount = self._next_name(tenant), random.choice(AMOUNTS)
        intent = Intent(name, kind, agent, customer, amount, tenant=tenant)
        earlier = [each for each in earlier if each.tenant == tenant]
        if earlier and random.random() < theme.dependants:
            intent.after = random.sample(earlier, random.randint(1, min(2, len(earlier))))
        return intent

    def _intent_like(self, first, **keys):
        agent = self._random.choice(AGENTS)
        name, keys = self._next_name(first.tenant), keys | {"tenant": first.tenant}
        return Intent(name, first.kind, agent, first.customer, first.amount, **keys)

    def _next_name(self, tenant):
        known = sum(each.tenant == tenant for each in self._run.intents.values())
        return name_of(f"e{known + 1}", tenant)

    def _word(self, intent):
        """Gives the intent its proposal, and makes it known to the run."""
        run, random = self._run, self._random
        delay = random.choice((0, 0, 20, 35) + (0, 0, 0) * run.is_prompt)
        not_before = run.scheduler.now + timedelta(seconds=delay)
        intent.not_before = (not_before - START).total_seconds()
        intent.proposal = requests.Proposal(
            type=intent.kind.name,
            key=intent.key,
            tenant=intent.tenant,
            params=intent.params,
            subject=intent.customer,
            expires_in=f"{random.choice((40, 100, *[rules.EXPIRES_IN] * 6))}s",
            not_before=not_before,
            after={each.key: each.key for each in intent.after} or None,
            repeat_of=intent.repeats and intent.repeats.row["id"],
        )
        run.intents[intent.name] = intent
        what = [intent.kind.name, str(intent.amount), intent.customer]
        what += [f"after {each.name}" for each in intent.after]
        what += [f"repeating {intent.repeats.name}"] if intent.repeats else []
        run.note(intent.agent, f"proposes {intent.name}: {', '.join(what)}")
        return intent.proposal
