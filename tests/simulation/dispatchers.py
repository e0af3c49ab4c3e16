"""Dispatchers that do what the real duties do, and crash or stall between any two steps."""

from datetime import timedelta
from random import Random

from onceward.contract.problems import Unavailable
from onceward.domain.delivery.calls import Finding, Observation
from onceward.domain.delivery.schedule import Operation
from onceward.ledger.admission.propose import propose
from onceward.ledger.core.use_case import governs_uncached
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.ledger.delivery.claim import fill
from onceward.ledger.delivery.jobs import perform
from onceward.ledger.delivery.record import record
from onceward.ledger.delivery.sweep import sweep
from onceward.ledger.loaders import pacers
from onceward.store.queries.delivery import lines
from tests.simulation.checks.promises import require
from tests.simulation.scheduler import sleep, wait_for

FIRST_PROMPT_SEED = 2_000
"""From here on, most proposals reach a node that dispatches, and may be attempted at admission."""
FIRST_CROWDED_SEED = 5_000
"""From here on, some seeds put every queue in the lines and take them out again."""


@governs_uncached
def set_crowded(uow, crowded):
    lines.set_crowded(uow.tx, crowded)


class Process:
    def __init__(self, name):
        self.name, self.alive, self.handed_over = name, True, []
        self.slots = CallSlots(lambda jobs, _: self.handed_over.extend(jobs), lambda _: True)


class Alarm:
    """Runs a duty at the earliest time that anyone has asked for, as constant polling would."""

    def __init__(self, run, duty):
        self._run, self._duty, self._due = run, duty, None

    def set(self, wait):
        if wait == timedelta.max:
            return
        wait = max(wait, timedelta(0))
        if self._due is None or self._run.scheduler.now + wait < self._due:
            self._due = self._run.scheduler.now + wait
            self._run.scheduler.spawn(self._ring(self._due), wait.total_seconds())

    async def _ring(self, due):
        run = self._run
        if due != self._due:
            return
        if run.fault(0.06):
            await sleep(run.random.choice((5, 30, 100, 200)))
            if due != self._due:
                return
        self._due = None
        try:
            self.set(self._duty())
        except Unavailable:
            self.set(timedelta(seconds=1))


class Dispatchers:
    def __init__(self, run):
        self._run, self._random = run, run.random
        self._processes = [Process(f"node-{number}") for number in (1, 2, 3)]
        self._claims = Alarm(run, self._claim)
        self._sweeps = Alarm(run, self._sweep)
        is_crowded_at_times = run.seed >= FIRST_CROWDED_SEED and run.seed % 7 < 3
        self._crowds = Random(f"crowds {run.seed}") if is_crowded_at_times else None
        self._balancer = Random(f"balancer {run.seed}")

    def propose(self, request):
        """Gives the result of one proposal, at whichever node it reaches."""
        if not self._run.is_prompt or self._balancer.random() < 0.15:
            return self._run.commit(propose, [request], shaky=True)[0]
        process = self._balancer.choice(self._processes)
        return self._commit_at(process, propose, [request._replace(slots=process.slots)], shaky=3)[
            0
        ]

    def _sweep(self):
        if self._crowds and self._crowds.random() < 0.5:
            self._run.commit(set_crowded, self._crowds.random() < 0.8)
        again_in = self._run.commit(sweep, shaky=True)
        if self._run.read(pacers.any_under_way):
            self._run.commit(pacers.end_drained, shaky=True)
        return again_in

    def hear(self, news):
        self._claims.set(news.due_in)
        self._sweeps.set(news.alarm_in)

    def _claim(self):
        process = self._random.choice(self._processes)
        claimed, _ = self._commit_at(process, fill, process.slots, None)
        return claimed.again_in

    def _commit_at(self, process, use_case, *args, shaky=True):
        """The process makes every call that it is handed, however the transaction has ended."""
        run = self._run
        try:
            return run.commit(use_case, *args, shaky=shaky)
        finally:
            jobs, process.handed_over = process.handed_over, []
            for job in jobs:
                intent = run.intent_of(job.context.effect.id)
                require(intent, "no call without a record", None, "an unstored effect was called")
                if job.operation is Operation.SEND:
                    run.scheduler.signal(f"attempt for {intent.name}")
                run.scheduler.spawn(self._carry_out(process, job, run.scheduler.now))

    async def _carry_out(self, process, booked, began):
        run, job = self._run, booked
        intent = run.intent_of(job.context.effect.id)
        while job and await self._survives(process, intent, f"before its {job.operation}"):
            age = (run.scheduler.now - began).total_seconds()
            report = await perform(run.provider_client, job, age)
            if not await self._survives(process, intent, f"after its {job.operation}"):
                break
            job, began = await self._record(process, intent, report)
        process.slots.release([booked])

    async def _record(self, process, intent, report):
        run, news = self._run, report.answer
        what = "whether it holds"
        if isinstance(news, Observation):
            what = f"attempt {len(report.job.context.effect.attempts)} as {news.kind}"
        elif isinstance(news, Finding):
            what = f"{news.source}: {news.shows}"
        while process.alive:
            run.note(process.name, f"records for {intent.name} {what}")
            try:
                [following] = run.commit(record, [report], shaky=True)
            except Unavailable:
                await sleep(self._random.choice((1, 1, 20)))
            else:
                intent.plain_answers += isinstance(news, Observation) and news.kind != "unknown"
                return following, run.scheduler.now
        return None, None

    async def _survives(self, process, intent, moment):
        run = self._run
        if process.alive and run.fault(0.08):
            run.note(process.name, f"crashes {moment} for {intent.name}")
            run.tally["crash"] += 1
            is_uncalled = intent.is_attempted_at_admission and not intent.requests
            run.tally["crash between an admission and its call"] += is_uncalled
            process.alive = False
            self._processes[self._processes.index(process)] = Process(process.name)
        elif process.alive and run.fault(0.2):
            run.note(process.name, f"stalls {moment} for {intent.name}")
            run.tally["stall"] += 1
            await self._stall(intent)
        return process.alive

    async def _stall(self, intent):
        if self._random.random() < 0.5:
            await sleep(self._random.choice((3, 9, 10, 14, 16, 50, 80, 200)))
        else:  # The worst moment to wake up is just as another dispatcher takes over.
            await wait_for(f"attempt for {intent.name}")
