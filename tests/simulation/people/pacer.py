"""An operator pauses everything while proposals pile up, and then lets them out at a pace."""

from onceward.contract.operating.pacing import Pace
from onceward.contract.requests import NewPause
from onceward.ledger.admin import pauses
from onceward.ledger.queries.pause_board import pause_board
from tests.simulation.facts import Pacing
from tests.simulation.people.cast import AS, Actor
from tests.simulation.scheduler import sleep


class PacingOperator(Actor):
    def begin(self, propose):
        """Nothing has been proposed yet, so no call is under way when the pacing starts."""
        self._run.note("op", "pauses everything")
        pause = self._run.commit(pauses.pause, AS["op"], NewPause(reason="An outage."))
        self._authority.pauses[pause.id] = None
        for _ in range(5):
            self._later(0, propose)
        self._later(12, self._resume, pause.id)
        for wait in (13, 14, 22) if self._run.is_prompt else ():
            self._later(wait, propose)

    async def _resume(self, pause_id):
        run, random = self._run, self._random
        pace = Pace(first=random.choice((1, 1, 2)), per_second=random.choice((0.1, 0.5)))
        run.note("op", f"paces the pause: {pace}")
        run.commit(pauses.pace, AS["op"], pause_id, pace)
        del self._authority.pauses[pause_id]
        self._authority.pacing = Pacing(
            run.seconds, pace.first, pace.per_second, lambda: self._standing(pause_id)
        )
        await sleep(90)
        standing = self._standing(pause_id)
        run.tally[f"pacing left {standing}"] += 1
        if standing != "lifted":
            run.note("op", "lifts the pause fully")
            run.commit(pauses.resume, AS["op"], pause_id)
        self._authority.pacing = None

    def _standing(self, pause_id):
        board = self._run.read(pause_board, AS["op"])
        if board.pacings:
            return "paced"
        return "paused" if any(each.id == pause_id for each in board.pauses) else "lifted"
