"""An operator redelivers a whole group, which nodes that crash and race then run."""

from contextlib import suppress
from dataclasses import dataclass

from onceward.contract.operating.group_steps import NewGroupStep, StartGroupStep
from onceward.contract.problems import Unavailable
from onceward.ledger.core.use_case import reads
from onceward.ledger.groups import control, preview, turns
from tests.simulation.checks.promises import counts, require
from tests.simulation.people.cast import AS, Actor
from tests.simulation.scheduler import sleep

_STUCK = {"state": ["ambiguous", "dead_letter", "failed", "expired", "abandoned"]}
_REDELIVERIES = "SELECT stream, count(*) FROM onceward_events WHERE kind = 'redelivered' GROUP BY 1"


@dataclass
class Consent:
    """What the operator saw, and agreed to."""

    id: str
    sends_seen: dict
    """For each member that is still to be redelivered, its sends as the preview showed them."""
    duplicates: set
    redelivered: int = 0
    stopped: bool = False


class Groups(Actor):
    def __init__(self, run, on_redelivery):
        super().__init__(run)
        self._on_redelivery = on_redelivery

    async def redeliver_all(self):
        """A second operator may preview the same effects, and start much later."""
        if self._random.random() < 0.5:
            self._later(0, self._redeliver, "Once more.", self._random.choice((30, 150, 400)))
        await self._redeliver("All again.", self._random.choice((0, 0, 20)))

    async def _redeliver(self, reason, hesitation):
        run, random = self._run, self._random
        request = NewGroupStep(step="redeliver", reason=reason, filters=_STUCK)
        group, members = run.read(preview.survey, AS["op"], request)
        run.commit(preview.store, group, members)
        accept, intents = random.random() < 0.5, [run.intent_of(each.seen.id) for each in members]
        named = {run.intent_of(each.seen.id) for each in members if each.risks_duplicate}
        consent = Consent(
            group.id, {each: _sends(each) for each in intents}, named if accept else set()
        )
        run.note("op", f"previews a redelivery of {[each.name for each in intents]}")
        await sleep(hesitation)
        start = StartGroupStep(accept_duplicate=accept)
        self._until_answered(control.start, AS["op"], group.id, start)
        for _ in range(2):
            self._later(random.choice((0, 1, 10)), self._node, consent)
        if random.random() < 0.2:
            await sleep(random.choice((0, 1, 5)))
            self._until_answered(control.stop, AS["op"], group.id)
            consent.stopped = True
            self._until_answered(control.start, AS["op"], group.id, start)

    async def _node(self, consent):
        run = self._run
        while (group := run.read(control.get, AS["op"], consent.id)).status == "running":
            self._take_turn(consent)
            if run.fault(0.3):
                run.note("node", "crashes amid a group step")
                run.tally["crash amid a group step"] += 1
                return self._later(self._random.choice((3, 40, 200)), self._node, consent)
            await sleep(self._random.choice((0, 1, 5)))
        is_true = group.results.get("done", 0) == consent.redelivered
        require(is_true, "nothing is dropped", None, f"{group.id} miscounts: {group.results}")
        run.tally[f"group step {group.status}"] += 1
        run.tally["member skipped"] += "skipped" in group.results
        return None

    def _take_turn(self, consent):
        """Goes by the history, since a commit that seemed to fail may have redelivered."""
        run = self._run
        before = {each: (_sends(each), counts(each)) for each in run.admitted()}
        earlier = run.read(_redeliveries)
        with suppress(Unavailable):
            run.commit(turns.take_next, consent.id, shaky=True)
        for id, _ in run.read(_redeliveries) - earlier:
            intent = run.intent_of(id)
            sends, counted = before[intent]
            run.note("node", f"redelivers {intent.name} for the group")
            require(not consent.stopped, "no unsafe repeat", intent, "was redelivered after a stop")
            agreed = consent.sends_seen.pop(intent, None) == sends
            require(agreed, "no unsafe repeat", intent, "was redelivered, and not as previewed")
            consent.redelivered += 1
            run.tally["redelivered in a group"] += 1
            self._on_redelivery(intent, accept=intent in consent.duplicates, anew=not counted)


@reads
def _redeliveries(uow):
    return set(map(tuple, uow.tx.connection.exec_driver_sql(_REDELIVERIES)))


def _sends(intent):
    return intent.row["ref"], len(intent.row["attempts"])
