"""Forwards the outbox's rows to the service.

The relay locks no row and keeps no position, because a repeat under the same key is only a replay.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from onceward.client.blocking import Client
from onceward.contract.display import visible
from onceward.contract.problems import OncewardError
from onceward.contract.views import EffectType
from onceward.outbox.backoff import Backoff
from onceward.outbox.dependencies import Dependencies
from onceward.outbox.expiry import Timed
from onceward.outbox.rows import Rows, Staged, Verdict
from onceward.outbox.sending import in_batches, send
from onceward.outbox.table import RowState

log = logging.getLogger(__name__)

_PAGE = 100
_IDLE_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 10


def _now() -> datetime:
    return datetime.now(UTC)


class Relay:
    def __init__(self, rows: Rows, client: Client, clock: Callable[[], datetime] = _now) -> None:
        self._rows, self._client, self._clock = rows, client, clock
        self._dependencies, self._backoff = Dependencies(client), Backoff()
        self._principal: str | None = None
        self._waiting: dict[int, Verdict] = {}
        self._stopping = False

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stopping = True

    def run(self) -> None:
        """Forwards rows until `stop` is called, and backs off during an outage."""
        pause, trouble = 0.0, None
        while not self._stopping:
            try:
                self.drain()
            except OncewardError as error:
                if str(error) != trouble:
                    log.warning("waiting: %s", visible(str(error)))
                pause = min(max(pause * 2, _IDLE_SECONDS), _LONGEST_BACKOFF_SECONDS)
                trouble = str(error)
            else:
                if trouble:
                    log.info("relaying again")
                pause, trouble = _IDLE_SECONDS, None
            self._sleep(pause)

    def drain(self) -> Counter[RowState]:
        """Settles every row that can be settled now, and counts them. Raises during an outage."""
        if self._principal is None:
            self._principal = self._client.whoami().name
            log.info("relaying the rows of %s", visible(self._principal))
        total = Counter[RowState]()
        while settled := self._pass(self._principal):
            total += settled
        return total

    def _sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self._stopping and time.monotonic() < until:
            time.sleep(_IDLE_SECONDS)

    def _pass(self, principal: str) -> Counter[RowState]:
        """Starts from the first pending row, since ids are not given in the order of commits."""
        self._dependencies.forget_old_answers(self._clock())
        settled, last_id, seen = Counter[RowState](), 0, set[int]()
        types: dict[str, EffectType] | None = None
        while not self._stopping and (page := self._rows.pending(principal, last_id, _PAGE)):
            if types is None:
                types = {each.name: each for each in self._client.list_types()}
            verdicts = {id: row for id, row in page.items() if isinstance(row, Verdict)}
            staged = [row for row in page.values() if isinstance(row, Staged)]
            timed = [Timed(row, types.get(row.proposal.type)) for row in staged]
            verdicts |= self._held_back(principal, timed)
            settled += self._record(verdicts)
            for batch in in_batches([each for each in timed if each.row.id not in verdicts]):
                settled += self._record(self._forward(batch))
            last_id = max(page)
            seen.update(page)
        self._waiting = {id: verdict for id, verdict in self._waiting.items() if id in seen}
        return settled

    def _held_back(self, principal: str, timed: Sequence[Timed]) -> dict[int, Verdict]:
        keys = {key for each in timed for key in (each.row.proposal.after or {}).values()}
        same_key, now, held = self._rows.with_keys(principal, keys), self._clock(), {}
        for each in timed:
            if refusal := each.refusal(now):
                held[each.row.id] = refusal
                continue
            for name, key in (each.row.proposal.after or {}).items():
                found = self._dependencies.obstacle(each.row, name, same_key[key], principal, now)
                if found and found.state is RowState.REFUSED:
                    held[each.row.id] = found
                elif found and each.can_wait(now):
                    held.setdefault(each.row.id, found)
            if found := self._backoff.obstacle(each.row, now):
                held.setdefault(each.row.id, found)
        return held

    def _forward(self, batch: Sequence[Timed]) -> dict[int, Verdict]:
        now = self._clock()
        verdicts = send(self._client, {each.row.id: each.proposal(now) for each in batch})
        now = self._clock()
        again = {
            each.row.id: proposal
            for each in batch
            if _expiry_was_refused(verdicts[each.row.id])
            and (proposal := each.with_nearer_expiry(now))
        }
        verdicts |= send(self._client, again)
        rows = (each.row for each in batch)
        return {row.id: self._backoff.learn(row, verdicts[row.id], now) for row in rows}

    def _record(self, verdicts: Mapping[int, Verdict]) -> Counter[RowState]:
        """Returns how many were settled. A row that waits as before is not written again."""
        changed = {id: each for id, each in verdicts.items() if self._waiting.get(id) != each}
        self._rows.record(changed, self._clock())
        for id, (state, _, problem) in changed.items():
            if state is RowState.PENDING:
                self._waiting[id] = changed[id]
            if problem and (state is RowState.REFUSED or problem.status >= 500):
                # The problem's detail is not logged, because it may quote a parameter.
                log.warning(
                    "row %d is %s (%s): see `onceward outbox list`", id, state, problem.code
                )
        return Counter(
            each.state for each in changed.values() if each.state is not RowState.PENDING
        )


def _expiry_was_refused(verdict: Verdict) -> bool:
    return bool(verdict.problem and any(e.field == "expires_at" for e in verdict.problem.errors))
