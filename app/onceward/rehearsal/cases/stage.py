"""Decides each case with the service's own use cases, on a new database in a temporary folder.

No dispatcher runs. The provider's answers are handed to the ledger, so no secret is read.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import SecretStr

from onceward.catalog.catalog import Catalog
from onceward.catalog.faults import Key
from onceward.contract.problems import OncewardError
from onceward.contract.vocabulary import CauseCode, State
from onceward.domain.effect.model import Effect
from onceward.ledger.admin.configure import apply_config
from onceward.ledger.delivery.sweep import sweep
from onceward.process.service import Service
from onceward.process.settings import Settings
from onceward.rehearsal.cases import moves
from onceward.rehearsal.cases.spec import DEFAULT_TIME, Case, Earlier, Ending
from onceward.rehearsal.decision import Decision

_NO_LIMIT = 2**62


class Impossible(Exception):
    """A case describes a past that the service would not have had."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key


class Stage:
    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self._folder, self._now = folder, DEFAULT_TIME
        self._rules, self._lenient = _for_cases(catalog), _lenient(_for_cases(catalog))
        self._empty = folder / "empty.db"
        with self._service(self._empty):
            pass

    def decide(self, case: Case) -> Decision:
        at = case.at or DEFAULT_TIME
        past = sorted(enumerate(case.earlier), key=lambda each: each[1].ago, reverse=True)
        self._now = at - past[0][1].ago if past else at
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            file = shutil.copyfile(self._empty, Path(folder, "case.db"))
            with self._service(file) as service:
                ledger = service.ledger
                ledger.run(moves.enrol_staff)
                for name, declared in case.tenants.items():
                    with _possible("tenants", name):
                        ledger.run(moves.add_tenant, name, declared)
                if past:
                    ledger.run(apply_config, moves.ACTOR, self._lenient)
                enacted = {}
                for position, earlier in past:
                    self._move_to(service, at - earlier.ago)
                    enacted[position] = self._enact(service, earlier, position, bool(case.task))
                self._move_to(service, at)
                for position, ids in enacted.items():
                    for effect in ledger.run(moves.as_stored, ids):
                        _require(case.earlier[position].state, effect, position)
                ledger.run(apply_config, moves.ACTOR, self._rules)
                for position, raised in enumerate(case.raised):
                    with _possible("raised", position):
                        ledger.run(moves.lift, raised)
                ledger.run(moves.enrol_agent, case)
                return ledger.run(moves.decide, case)

    def _enact(
        self, service: Service, earlier: Earlier, position: int, has_task: bool
    ) -> list[str]:
        service.ledger.run(moves.enrol_agent, earlier)
        ids = []
        for turn in range(earlier.times):
            name = f"earlier-{position}-{turn}"
            task = earlier.task or (name if has_task else None)
            step = earlier.model_copy(update={"key": earlier.key or name, "task": task})
            with _possible("earlier", position):
                effect = service.ledger.run(moves.enact, step)
            _require(earlier.state, effect, position)
            ids.append(effect.id)
        return ids

    def _move_to(self, service: Service, moment: datetime) -> None:
        """Lets what is due by then expire."""
        self._now = moment
        while not service.ledger.run(sweep):
            pass

    def _service(self, file: Path) -> Service:
        # Unlike the constructor, `model_construct` does not read the environment.
        settings = Settings.model_construct(database_url=SecretStr(f"sqlite:///{file}"))
        return Service.open(settings, clock=self._clock)

    def _clock(self) -> datetime:
        return self._now


@contextmanager
def stage_for(catalog: Catalog) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="onceward-") as folder:
        yield Stage(catalog, Path(folder))


@contextmanager
def _possible(*key: str | int) -> Iterator[None]:
    try:
        yield
    except OncewardError as refusal:
        raise Impossible(key, f"it would be refused: {refusal.problem.detail}") from None


def _require(ending: Ending, effect: Effect, position: int) -> None:
    is_met = {
        Ending.DONE: effect.state is State.VERIFIED,
        Ending.REJECTED: effect.cause.code is CauseCode.REJECTED_BY_APPROVER,
        Ending.WAITING: effect.state in (State.PENDING, State.AUTHORIZED)
        and not effect.precondition_fault,
    }
    if not is_met[ending]:
        why = f"it would {'be' if effect.state.closed else 'stay'} {effect.state}"
        raise Impossible(("earlier", position), f"{why}: {effect.cause.message}")


def _for_cases(catalog: Catalog) -> Catalog:
    return Catalog(catalog.config.model_copy(update={"notify": (), "oidc": None}))


def _lenient(catalog: Catalog) -> Catalog:
    """Its rules and budgets count all that the real ones count, and stop nothing."""
    config = catalog.config
    rules = (rule.model_copy(update={"when": "recent.count < 0"}) for rule in config.policy)
    budgets = (budget.model_copy(update={"limit": _NO_LIMIT}) for budget in config.budgets)
    return Catalog(config.model_copy(update={"policy": tuple(rules), "budgets": tuple(budgets)}))
