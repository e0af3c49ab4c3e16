"""Use cases, and the one way in which they refuse.

A use case is a function of a `UnitOfWork`, marked with the kind of transaction that it needs. It
refuses a request by raising an `OncewardError`, which rolls its transaction back.

A batch serves many callers in one transaction, and one caller's refusal must not stop the others.
So a batch runs each item through `or_refusal`, and whoever waits for that item raises the refusal
again with `unless_refused`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, Generic, ParamSpec, TypeVar

from onceward.contract.frames import without_frames
from onceward.contract.problems import OncewardError
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.engine.dialect import Access

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class UseCase(Generic[P, T]):
    access: Access
    work: Callable[Concatenate[UnitOfWork, P], T]
    keeps_caches: bool = False

    @property
    def changes_authority(self) -> bool:
        """Whether every node must reload what it has cached, whatever the work does."""
        return self.access is Access.GOVERN and not self.keeps_caches


def reads(work: Callable[Concatenate[UnitOfWork, P], T]) -> UseCase[P, T]:
    return UseCase(Access.READ, work)


def writes(work: Callable[Concatenate[UnitOfWork, P], T]) -> UseCase[P, T]:
    return UseCase(Access.WRITE, work)


def governs(work: Callable[Concatenate[UnitOfWork, P], T]) -> UseCase[P, T]:
    """Marks a change to the configuration, principals, tokens or pauses.

    It waits for the writes in flight and holds off new ones, so that no attempt can commit on the
    authority that it takes away. A request is first tried out with no lock, so whatever the use
    case refuses before its first write holds up nobody.
    """
    return UseCase(Access.GOVERN, work)


def governs_uncached(work: Callable[Concatenate[UnitOfWork, P], T]) -> UseCase[P, T]:
    """`governs`, for what no node caches, such as a tenant or a token that is not revoked."""
    return UseCase(Access.GOVERN, work, keeps_caches=True)


def or_refusal(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | OncewardError:
    try:
        return work(*args, **kwargs)
    except OncewardError as refusal:
        return without_frames(refusal)


def unless_refused(result: T | OncewardError) -> T:
    if isinstance(result, OncewardError):
        raise result
    return result
