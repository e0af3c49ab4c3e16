"""Operators reconcile, cancel, redeliver, compensate, and give verdicts that may be wrong."""

from onceward.contract import requests
from onceward.contract.problems import OncewardError, WrongState
from onceward.ledger.delivery.jobs import perform
from onceward.ledger.steps import operate, reconcile
from onceward.ledger.steps.compensate import compensate
from onceward.ledger.work.reconcile import ask_workers
from tests.simulation import rules
from tests.simulation.checks import tenants
from tests.simulation.checks.outcomes import check_verdict
from tests.simulation.checks.promises import counts
from tests.simulation.facts import Intent, name_of
from tests.simulation.people.cast import AS, MOST_INTENTS, Actor
from tests.simulation.people.groups import Groups
from tests.simulation.scheduler import sleep

_GROUPS_EVERY = 4
"""In one seed out of this many, operators also redeliver whole groups."""


class Operators(Actor):
    def __init__(self, run):
        super().__init__(run)
        self._misjudged = []
        self._groups = Groups(run, self._redelivered) if run.seed % _GROUPS_EVERY == 3 else None

    async def reconcile(self, intent):
        run = self._run
        job = self._step("op", reconcile.inquire, intent, requests.StepRequest())
        if intent.kind.function:
            run.commit(ask_workers, AS["op"], job)
            run.tally["reconcile left to a worker"] += 1
            return
        report = await perform(run.provider_client, job)
        await sleep(self._random.choice((0, 0, 0, 30, 120)))
        run.note("op", f"records for {intent.name} {report.answer.source}: {report.answer.shows}")
        run.commit(reconcile.conclude, AS["op"], report)

    async def stop(self, intent):
        self._cancel("op", intent)

    async def resolve(self, intent):
        """A verdict that is refused as too early is given again once `settle` has passed."""
        try:
            self._judge(intent)
        except WrongState:
            await sleep(rules.TIMEOUT + rules.GRACE + rules.SETTLE)
            self._judge(intent)

    def _judge(self, intent):
        """The operator sees all that the provider has now, but no request that is on its way."""
        random, exists = self._random, bool(intent.standing(self._run.seconds))
        if random.random() < self._run.theme.mistakes:
            self._give_verdict(intent, "not_happened" if exists else "happened")
            self._run.tally["verdict mistaken"] += 1
            self._misjudged.append(intent)
            self._later(random.choice((12, 40, 100)), self.review)
        elif random.random() < 0.25:
            self._give_verdict(intent, "unknown")
        else:
            self._give_verdict(intent, "happened" if exists else "not_happened")

    async def review(self, _=None):
        """Looks again at the latest verdict that was wrong, and corrects it."""
        if self._misjudged:
            intent = self._misjudged.pop()
            exists = intent.standing(self._run.seconds)
            self._give_verdict(intent, "happened" if exists else "not_happened")
            self._run.tally[
                f"verdict corrected on {'a compensation' if intent.undoes else 'a credit'}"
            ] += 1

    def _give_verdict(self, intent, outcome):
        """The facts are noted first, since the checker judges the commit as it is made."""
        standing, result = intent.standing(self._run.seconds), None
        was_overlooked = [credit.overlooked for credit in standing]
        if outcome == "happened":
            result = {"id": standing[-1].id if standing else "cr_0"}
            intent.vouched_for, intent.imagined = True, intent.imagined or not standing
        for credit in standing:
            if outcome == "not_happened":
                credit.overlooked = True
            elif outcome == "happened" and credit.ref == intent.row["ref"]:
                credit.overlooked = False
        request = requests.Resolve(
            version=intent.row["version"], outcome=outcome, result=result, reason="Checked."
        )
        try:
            self._step("op", operate.resolve, intent, request)
        except OncewardError:
            for credit, overlooked in zip(standing, was_overlooked, strict=True):
                credit.overlooked = overlooked
            raise
        check_verdict(intent, outcome)
        intent.operated_on = True
        self._run.tally[f"resolved as {outcome}"] += 1

    async def redeliver(self, intent):
        if self._groups and self._random.random() < 0.6:
            await self._groups.redeliver_all()
            return
        accept, anew = self._random.random() < 0.4, not counts(intent)
        request = requests.Redeliver(
            version=intent.row["version"], accept_duplicate=accept, reason="Again."
        )
        self._readmitting_step("op", operate.redeliver, intent, request)
        self._redelivered(intent, accept=accept, anew=anew)

    def _redelivered(self, intent, *, accept, anew):
        intent.votes, intent.stopped, intent.taken_over = set(), False, False
        intent.rejected, intent.cancelled_by = False, None
        intent.operated_on = intent.redelivered = True
        intent.may_duplicate = accept
        intent.duplicates_accepted += accept
        self._run.tally["redelivered"] += 1
        if intent.tenant and intent.outcome_before == "not_happened":
            tenants.bind(self._run, intent)
        self._admitted(intent, anew=anew, lasts=rules.EXPIRES_IN)

    async def compensate(self, intent):
        """Given a compensation, it asks for another of the same effect."""
        run, known = self._run, len(self._run.intents)
        undone = intent.undoes or intent
        if undone.kind.undone_by and known < MOST_INTENTS:
            made = self._step("op", compensate, undone, requests.Reasoned(reason="Undo."))
            if len(run.intents) > known:
                self._admitted(run.intent_of(made.id), anew=True, lasts=rules.EXPIRES_IN)

    def recognize(self, row):
        """The intent of a new compensation, whose key Onceward chooses."""
        run = self._run
        undone = run.intent_of(row["compensates"])
        name, kind = f"e{len(run.intents) + 1}", undone.kind.undone_by
        intent = Intent(name, kind, "op", undone.customer, undone.amount, undoes=undone)
        intent.tenant = undone.tenant
        run.note("op", f"has {name} to undo {undone.name}")
        run.intents[name_of(row["key"], undone.tenant)] = intent
        return intent
