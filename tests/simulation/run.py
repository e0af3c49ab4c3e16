"""One seed's run: faults for a while, then calm, then the verdict."""

import asyncio
import json
import traceback
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from unittest.mock import patch

from onceward.audit import subtotals as subtotals_audit
from onceward.audit.report import Report
from onceward.contract.problems import OncewardError, Unavailable
from onceward.domain.effect import history
from onceward.domain.effect.history import EFFECT_JSON
from onceward.domain.limits import subtotals
from onceward.ledger.core.time_budget import SECONDS_FOR_A_PASS
from onceward.ledger.core.use_case import UseCase, reads
from onceward.store.queries import effects
from onceward.store.queries.history import events
from tests.simulation.checker import Checker
from tests.simulation.checks.promises import CLOSED, Violation, require
from tests.simulation.dispatchers import FIRST_PROMPT_SEED, Dispatchers
from tests.simulation.facts import name_of
from tests.simulation.owners import Owners
from tests.simulation.people.crowd import People
from tests.simulation.provider import Provider
from tests.simulation.scheduler import Scheduler
from tests.simulation.themes import theme_of
from tests.simulation.tool_server import ToolServer
from tests.simulation.workers import Workers

MOST_STEPS = 5000
_ROWS = "SELECT document, needs_operator, due_at, alarm_at FROM onceward_effects"
_OPEN_COUNTS = "SELECT principal, tenant, open_effects FROM onceward_quotas"


@dataclass(frozen=True)
class Verdict:
    seed: int
    broken: str | None
    """The promise that was broken."""
    trace: list[str]
    tally: Counter

    def report(self):
        return "\n".join(
            [
                *self.trace,
                f"Seed {self.seed} " + (f"broke: {self.broken}." if self.broken else "passed."),
                f"Repeat it: python -m tests.simulation --first {self.seed} --count 1",
            ]
        )


def simulate(rig, seed):
    async def play():  # Calls set timers, which need a loop. It never gets to fire one.
        # An earlier run's handshake must not count.
        await rig.service.provider_client.keep_only([])
        # Its groups are small, so only tiny blocks give them subtotals.
        is_tiny = Random(f"blocks {seed}").random() < 0.5
        with patch.multiple(subtotals, BLOCK=1, LONGEST_TAIL=0) if is_tiny else nullcontext():
            return Run(rig, seed).play()

    return asyncio.run(play())


class Stopwatch:
    """In one seed in four, half of the items use up their transaction's time."""

    def __init__(self, random):
        self._random, self._seconds = random, 0
        self._step = 2 * SECONDS_FOR_A_PASS if random.random() < 0.25 else 0

    def __call__(self):
        self._seconds += self._random.choice((0, self._step))
        return self._seconds


class Run:
    def __init__(self, rig, seed):
        self.seed, self.random = seed, Random(f"run {seed}")
        self.scheduler = Scheduler(self.random)
        self.note, self.tally, self.intents = self.scheduler.note, Counter(), {}
        self.calm_at = self.random.choice((200, 600, 1200))
        self.breaks_settle = self.random.random() < 0.1
        self.stopwatch = Stopwatch(Random(f"stopwatch {seed}"))
        self.erasing = None
        """The customer whose erasure is under way."""
        self.theme = theme_of(seed)
        self.authority = self.theme.first_authority(self.random)
        self._severity = self.random.choice(self.theme.severities)
        self._rig, self._ledger = rig, rig.service.ledger
        self.provider_client, self.database = rig.service.provider_client, rig.service.database
        self.checker, self.provider = Checker(self), Provider(self)
        self.owners, self.commits = Owners(self), 0
        self.tool_server = ToolServer(self)
        self._workers = Workers(self)
        self.dispatchers, self._people = Dispatchers(self), People(self)

    @property
    def seconds(self):
        return self.scheduler.seconds

    @property
    def calm(self):
        return self.seconds >= self.calm_at

    @property
    def is_prompt(self):
        return self.seed >= FIRST_PROMPT_SEED

    def fault(self, chance):
        return not self.calm and self.random.random() < chance * self._severity

    def admitted(self):
        return [intent for intent in self.intents.values() if intent.row]

    def intent_of(self, effect_id):
        return next((each for each in self.admitted() if each.row["id"] == effect_id), None)

    def play(self):
        self._rig.begin(self, self._people.admin.furnish)
        broken, settle = None, "breaks" if self.breaks_settle else "keeps"
        self.note("", f"The theme is {self.theme.name}.")
        self.note("", f"{self.authority}; faults until {self.calm_at}; the network {settle} settle")
        try:
            self._people.begin()
            rested = self.scheduler.run(MOST_STEPS)
            require(rested, "nothing is dropped", None, "the work never came to rest")
            self._people.admin.read_budgets()
            self.checker.at_rest()
            self.read(reads(self._audit))
            subtotals_audit.check(self._ledger, Report(_fail_on))
        except Violation as violation:
            broken = violation.promise
            self.note("CHECKER", violation)
        except Exception:
            broken = "no internal error"
            self.note("CHECKER", traceback.format_exc())
        finally:
            self.scheduler.close()
        return Verdict(self.seed, broken, self.scheduler.trace, self.tally)

    def read(self, use_case, *args):
        return self._ledger.run(use_case, *args)

    def commit(self, use_case, *args, shaky=False):
        """Runs a use case, and shows the checker what it stored. A `shaky` commit may fail.

        A number for `shaky` makes that so many times as likely.
        """
        fails, seems_to_fail = (shaky and self.fault(0.04 * shaky) for _ in range(2))
        stored = []

        def keep(uow):
            sql = uow.tx.connection.exec_driver_sql
            stored.append((sql(_ROWS).all(), sql(_OPEN_COUNTS).all(), uow.wakeups))

        def work(uow):
            try:
                result = use_case.work(uow, *args)
            except OncewardError:
                if uow.commits_despite_refusal:  # A cancel that is too late still stops the sends.
                    keep(uow)
                raise
            if fails:
                self.note("database", f"rolls back a {use_case.work.__name__}")
                self.tally["commit failed"] += 1
                raise Unavailable("The commit failed.")
            keep(uow)
            return result

        try:
            with self._losing_the_answer(use_case) if seems_to_fail else nullcontext():
                return self._ledger.run(UseCase(use_case.access, work))
        finally:
            for rows, open_counts, wakeups in stored[-1:]:
                self._witness(rows, open_counts)
                self.dispatchers.hear(wakeups)
                self._workers.hear(wakeups)

    def _losing_the_answer(self, use_case):
        transact = self.database.transact

        def commit_and_fail(*args):
            if isinstance((committed := transact(*args)).result, OncewardError):
                return committed
            self.note("database", f"commits a {use_case.work.__name__}, and seems not to")
            self.tally["commit seemed to fail"] += 1
            raise Unavailable("The connection broke.")

        return patch.object(self.database, "transact", commit_and_fail)

    def _witness(self, rows, open_counts):
        changed, moved = [], []
        self.commits += 1
        for document, needs_operator, due, alarm in rows:
            row = _with_defaults(document) | {
                "needs_operator": needs_operator,
                "watched": bool(due),
                "scheduled": bool(due or alarm),
            }
            name = name_of(row["key"], row.get("tenant"))
            intent = self.intents.get(name) or self._people.recognize(row)
            if row != intent.row:
                changed.append((intent, row))
        # Dependants first: they were judged by their dependency as it stood before this commit.
        for intent, row in sorted(changed, key=lambda pair: pair[1]["id"], reverse=True):
            before, intent.row = intent.row, row
            if row["state"] in CLOSED and row["state"] != (before and before["state"]):
                intent.closed_at = self.seconds
            if not before or _status(before) != _status(row):
                self.note("onceward", f"{intent.name} is {_status(row)}")
                moved.append((intent, before))
            self.checker.committed(intent, before)
        self.checker.commit_seen(open_counts)
        for intent, before in moved:
            self.checker.moved(intent)
            self._count(intent, before)
            self._people.react(intent)

    def _count(self, intent, before):
        row = intent.row
        self.tally[f"cause {row['cause']['code']}"] += 1
        if row["state"] == "dispatched" and (intent.repeats or intent.undoes):
            self.tally["repeat sent" if intent.repeats else "compensation sent"] += 1
        if before and before["outcome"] != "not_happened" and row["state"] == "dispatched":
            how = "under a key" if intent.kind.key else "at least once"
            self.tally[f"resent {'by an operator' if row['duplicate_accepted'] else how}"] += 1

    def _audit(self, uow):
        sql = uow.tx.connection.exec_driver_sql
        self.tally["subtotals"] += sql("SELECT count(*) FROM onceward_subtotals").scalar()
        for stream in sql("SELECT DISTINCT stream FROM onceward_events").scalars().all():
            entries = events.of_stream(uow.tx, stream)
            fault = history.first_fault(entries)
            require(not fault, "history is append-only", None, f"{stream}: {fault}")
            self.tally["late answer"] += sum(each.kind == "answered_late" for each in entries)
        for intent in self.admitted():
            [stored] = effects.by_id(uow.tx, [intent.row["id"]])
            entries = events.of_stream(uow.tx, stored.effect.id)
            same = (history.rebuild(entries), entries[-1].hash) == stored
            require(same, "history is append-only", intent, "is not the sum of its events")
            self.tally["effects"] += 1
            self.tally["calls"] += len(intent.requests)


def _fail_on(fault):
    require(False, "authority is current", None, f"{fault.where}: {fault.what}")


@lru_cache(maxsize=1000)
def _with_defaults(document):
    return json.loads(EFFECT_JSON.dump_json(EFFECT_JSON.validate_json(document)))


def _status(row):
    return f"{row['state']}, {row['outcome']} ({row['cause']['code']})"
