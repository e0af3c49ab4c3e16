"""A run: an agent's own state, committed together with its proposals by one instance at a time."""

from dataclasses import dataclass, replace

from onceward.contract.primitives import Json
from onceward.contract.problems import Fenced, OncewardError, VersionConflict
from onceward.contract.requests import Commit
from onceward.domain.effect import identity


@dataclass(frozen=True, slots=True)
class Run:
    principal: str
    name: str
    tenant: str | None = None
    instances: tuple[str, ...] = ()
    """Everyone who has held it, so that a replaced instance cannot take it back."""
    version: int = 0
    data: Json = None
    last_commit: str | None = None
    last_effects: tuple[str, ...] = ()

    @property
    def epoch(self) -> int:
        return len(self.instances)


def acquire(run: Run, instance: str) -> Run:
    if instance not in run.instances:
        return replace(run, instances=(*run.instances, instance))
    if instance != run.instances[-1]:
        raise _fenced(run)
    return run


def is_replay(run: Run, commit: Commit) -> bool:
    """Whether this repeats the last commit. Raises if it neither repeats nor follows that."""
    if commit.epoch != run.epoch:
        raise _fenced(run)
    if commit.version == run.version:
        return False
    if _digest(commit) == run.last_commit:
        return True
    raise VersionConflict(
        f"The run is at version {run.version}, not {commit.version}. Read it, and go on from there."
    )


def committed(run: Run, commit: Commit, effects: tuple[str, ...]) -> Run:
    return replace(
        run,
        version=run.version + 1,
        data=commit.data,
        last_commit=_digest(commit),
        last_effects=effects,
    )


def refusal_at(error: OncewardError, position: int) -> OncewardError:
    """Rewords one proposal's refusal as the refusal of its whole commit."""
    detail = f"Nothing was committed. effects.{position} was refused: {error.problem.detail}"
    update = {"position": position, "detail": detail}
    return OncewardError.from_problem(error.problem.model_copy(update=update))


def _digest(commit: Commit) -> str:
    # As with a single proposal, a reason or a time does not make it a different one.
    content = {"type", "key", "params", "subject", "after"}
    proposals = [
        # A task is left out where there is none, as it is in the digests that are stored already.
        each.model_dump(mode="json", include=content | {"task"} if each.task else content)
        for each in commit.effects
    ]
    return identity.hashed(commit.epoch, commit.version, commit.data, proposals)


def _fenced(run: Run) -> Fenced:
    return Fenced(f"Another instance holds the run {run.name}, at epoch {run.epoch}. Stop now.")
