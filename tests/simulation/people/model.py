"""A language model asks for things, and forgets what it has asked for and how."""

from dataclasses import replace
from datetime import timedelta

from onceward.contract import requests
from onceward.contract.problems import DuplicateIntent, OncewardError, Unavailable
from onceward.contract.tasks import TaskContext
from onceward.ledger.admission.propose import ProposalRequest
from tests.simulation import rules
from tests.simulation.checks import repeats, twins
from tests.simulation.checks.promises import require
from tests.simulation.facts import Intent
from tests.simulation.people.cast import AGENTS, AMOUNTS, AS, MOST_INTENTS, Actor
from tests.simulation.scheduler import START, sleep

MOST_ASKS = 20
_TASKS = ("ticket-1", "ticket-2")
# The longer pauses end just before or just as a window does, if they begin as a twin closes.
_PAUSES = (0, 2, rules.TYPE_WINDOW - 2, *[rules.TYPE_WINDOW] * 2, rules.FILE_WINDOW)
_GATEWAY_PAUSES = (0, 2, rules.FILE_WINDOW, rules.GATEWAY_WINDOW - 2, rules.GATEWAY_WINDOW)


class Model(Actor):
    def __init__(self, run):
        super().__init__(run)
        self._asks, self._asking = 0, None

    def begin(self):
        random, theme = self._random, self._run.theme
        kind, customer = random.choice(theme.kinds), random.choice(theme.customers)
        # A task is needed where `unique_by` reads it. Elsewhere a host may have none.
        has_none = random.random() < (0.7 if kind.tool else 0.15) and not kind.per_task
        task = None if has_none else _TASKS[0]
        wish = Intent("", kind, AGENTS[0], customer, random.choice(AMOUNTS), task=task)
        self._later(0, self._ask, wish)
        for _ in range(random.randint(1, 3)):
            step = random.choice((self.ask_again, self.ask_again, self.ask_for_another_amount))
            self._later(random.choice((0, 0, 5, 30, 200)), step, wish)

    async def ask_again(self, earlier):
        """Asks for the same as before, or for something that differs from it in one respect."""
        random = self._random
        await sleep(random.choice(_GATEWAY_PAUSES if earlier.kind.tool else _PAUSES))
        amount = random.choice(sorted({earlier.amount, *earlier.earlier_amounts}))
        differences = (
            {"amount": random.choice(AMOUNTS)},
            {"memo": "With our apologies."},
            {"task": _other(_TASKS, earlier.task), "repeats": None},
            {"agent": _other(AGENTS, earlier.agent), "repeats": None},
        )
        differs = random.random() < (0.7 if earlier.kind.unique else 0.2)
        difference = random.choice(differences) if differs else {}
        await self._ask(replace(earlier, **{"amount": amount, **difference}))

    async def ask_at_once(self, earlier):
        await self._ask(earlier)

    async def ask_for_another_amount(self, earlier):
        await self._ask(replace(earlier, amount=self._random.choice(AMOUNTS)))

    async def ask_to_repeat(self, first):
        await self._ask(replace(first, repeats=first))

    def recognize(self, row):
        """The intent of a new effect that was proposed with no key."""
        require(self._asking, "a key names one effect", None, f"nobody asked for {row['key']}")
        intent, self._asking = self._asking, None
        self._run.intents[row["key"]] = intent
        return intent

    async def _ask(self, wish):
        run = self._run
        if self._asks >= MOST_ASKS or len(run.admitted()) >= MOST_INTENTS:
            return
        intent, confined = self._new_intent(wish), bool(wish.task) and self._random.random() < 0.7
        if intent.kind.tool:
            request, confined = self._call_tool(intent), bool(wish.task)
        else:
            request = self._word(intent, confined)
        try:
            result = run.dispatchers.propose(request)
        except Unavailable:
            result = None
            self._later(1, self._ask, wish)
        self._asking = None
        if intent.row:
            intent.proposal = request.proposal if intent.has_key and not confined else None
            lasts = request.proposal.expires_in or timedelta(seconds=rules.EXPIRES_IN)
            self._admitted(intent, anew=True, lasts=lasts.total_seconds())
            self._count_admission(intent)
        elif isinstance(result, OncewardError):
            self._judge_refusal(intent, result, confined)
        elif result:
            self._judge_replay(intent, run.intent_of(result.effect.id))

    def _new_intent(self, wish):
        """Takes only the content of the wish, which may be an effect with a history of its own."""
        self._asks += 1
        return Intent(
            *(f"m{self._asks}", wish.kind, wish.agent, wish.customer, wish.amount),
            repeats=wish.repeats,
            task=wish.task,
            memo=wish.memo,
            has_key=not wish.kind.tool and (not wish.task or self._random.random() < 0.3),
        )

    def _call_tool(self, intent):
        """The gateway has only the tool's arguments, and what the host has set in headers."""
        proposal = requests.Proposal(
            type=intent.kind.name,
            params=intent.params,
            repeat_of=intent.repeats and intent.repeats.row["id"],
        )
        self._asking = intent
        what = [intent.kind.name, str(proposal.params), f"in {intent.task or 'no task'}"]
        what += [f"repeating {intent.repeats.name}"] if intent.repeats else []
        self._run.note(intent.agent, f"calls the gateway for {intent.name}: {', '.join(what)}")
        context = TaskContext(task=intent.task, subject=intent.customer)
        credential = replace(AS[intent.agent], context=context)
        return ProposalRequest(credential, proposal, is_from_gateway=True)

    def _word(self, intent, confined):
        """Every proposal has another reason, and any key is one that was never used before."""
        run, random = self._run, self._random
        delay = random.choice((0, 0, 20, 35))
        not_before = run.scheduler.now + timedelta(seconds=delay)
        intent.not_before = (not_before - START).total_seconds()
        proposal = requests.Proposal(
            type=intent.kind.name,
            key=intent.name if intent.has_key else None,
            task=None if confined else intent.task,
            params=intent.params | {"amount": random.choice((intent.amount, str(intent.amount)))},
            subject=intent.customer,
            reason=f"Try {self._asks}.",
            expires_in=f"{random.choice((40, 100, *[rules.EXPIRES_IN] * 4))}s",
            not_before=not_before if delay else None,
            repeat_of=intent.repeats and intent.repeats.row["id"],
        )
        if intent.has_key:
            run.intents[intent.name] = intent
        else:
            self._asking = intent
        what = [intent.kind.name, str(proposal.params), f"in {intent.task or 'no task'}"]
        what += ["with a new key"] if intent.has_key else []
        what += [f"repeating {intent.repeats.name}"] if intent.repeats else []
        run.note(intent.agent, f"asks for {intent.name}: {', '.join(what)}")
        context = TaskContext(task=intent.task if confined else None)
        return ProposalRequest(replace(AS[intent.agent], context=context), proposal)

    def _count_admission(self, intent):
        tally, earlier = self._run.tally, twins.twins_of(self._run, intent)
        if twins.window(self._run, intent):
            tally.update(f"admitted after a twin that is {twins.ending(each)}" for each in earlier)
        elif not intent.has_key:
            tally["twin admitted with the check off"] += bool(earlier)
        if not (intent.has_key or intent.task):
            was_done = any(twins.ending(each) == "verified" for each in earlier)
            tally["call with no task admitted after its window"] += was_done
        tally["repeat admitted in a task"] += bool(intent.repeats and intent.task)
        tally["same content admitted in another task"] += any(
            each.task != intent.task and each.contents & replace(intent, task=each.task).contents
            for each in self._run.admitted()
        )

    def _judge_replay(self, intent, answer):
        run = self._run
        run.note(intent.agent, f"is answered with {answer.name}")
        twins.check_replay(run, intent, answer)
        run.tally[f"replay of a twin that is {twins.ending(answer)}"] += 1
        run.tally["call with no task replayed"] += not intent.task
        run.tally["replay of a twin that is erased"] += answer.row["erased"]
        run.tally["replay of a twin that is amended"] += answer.amended

    def _judge_refusal(self, intent, refusal, confined):
        run = self._run
        self._refused(intent.agent, refusal)
        twins.check_refused_proposal(run, intent, refusal.problem.code)
        if isinstance(refusal, DuplicateIntent):
            named = run.intent_of(refusal.problem.effect_id)
            repeats.check_refusal_as_duplicate(run, intent, named, confined=confined)
            run.tally[_situation(intent, named)] += 1


def _other(choices, current):
    return next(each for each in choices if each != current)


def _situation(refused, named):
    if not named:
        return "rival in another task hidden"
    if refused.kind.unique:
        is_reworded = refused.kind.per_task and refused.params != named.params
        return "reworded repeat refused" if is_reworded else "rival named"
    whose = "the type's" if refused.kind.repeat_window else "the file's"
    return f"new key refused within {whose} window"
