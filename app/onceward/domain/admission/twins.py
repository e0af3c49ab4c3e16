"""Twins: effects of one principal and task that have the same content, whatever their keys.

A model that retries often writes a new key, or none. So the content decides, while a twin *counts*:

- A proposal with no key is a replay of the twin.
- A proposal with a new key is refused, and so is an amendment or a redelivery.
- An attempt is stopped if the twin may have happened. Admission has ruled that out, but late
  evidence can revive a twin that had closed as not happened.

How long a closed twin counts is the `repeat_window`. A window of zero switches all of this off.
"""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from onceward.contract.problems import DuplicateIntent, Invalid
from onceward.contract.tasks import DECLINED
from onceward.contract.vocabulary import CauseCode, Outcome, State
from onceward.domain.admission.dependencies import After
from onceward.domain.effect import identity
from onceward.domain.effect.model import Effect

FOR_GOOD, OFF = timedelta.max, timedelta(0)
WITHOUT_TASK_OR_KEY = timedelta(hours=1)
"""The default window of the gateway, where nothing but time tells a retry from new work."""
_DERIVED_KEY = re.compile("auto/[0-9a-f]{32}/[0-9]+")


def window_for(
    of_type: timedelta | None, of_file: timedelta | None, *, has_key: bool, has_task: bool
) -> timedelta:
    """In a task, a proposal with no key is done once, whatever the file's default is."""
    if of_type is not None:
        return of_type
    if has_task and not has_key:
        return FOR_GOOD
    if of_file is not None:
        return of_file
    return OFF if has_key else WITHOUT_TASK_OR_KEY


def needs_hash(task: str | None, window: timedelta) -> bool:
    """An effect with a key and a task may not be checked itself, but one with no key finds it."""
    return bool(task or window)


def derived_key(twin_hash: str, earlier_twins: int) -> str:
    """The same after a restore, so the provider sees the same ref if the agent asks again."""
    return f"auto/{twin_hash}/{earlier_twins + 1}"


def require_underived_key(key: str | None) -> None:
    """A model that imitates a derived key would take the one that a later proposal needs."""
    if key and _DERIVED_KEY.fullmatch(key):
        raise Invalid.at("key", "only the service makes keys of this form; leave the key out")


def add_present_hash(effect: Effect, declared: Iterable[str], after: After) -> None:
    """Makes the effect a twin of those with its present parameters too, once they have changed."""
    present = identity.twin_hash(
        *(effect.principal, effect.tenant, effect.task, effect.type, effect.params),
        *(effect.subject, effect.repeat_of, {name: after[name].key for name in declared}),
    )
    if present not in effect.twin_hashes:
        effect.twin_hashes += (present,)


def are_twins(one: Effect, other: Effect) -> bool:
    is_older_twin = one.id in other.older_twins or other.id in one.older_twins
    shares_hash = not set(one.twin_hashes).isdisjoint(other.twin_hashes)
    return one.id != other.id and (shares_hash or is_older_twin)


def is_checked_as_keyless(effect: Effect, twin: Effect) -> bool:
    """A later twin with no key was promised "once", so an earlier effect must not undo that."""
    return effect.key_is_derived or (twin.key_is_derived and twin.created_at > effect.created_at)


def counts(twin: Effect, window: timedelta, at: datetime) -> bool:
    """Whether the twin stands in the way at the given time, or has come to since."""
    if not twin.state.closed or twin.state is State.ABANDONED:
        return window != OFF
    is_recent = window != OFF and at - (twin.closed_at or twin.progressed_at) < window
    return is_recent and _was_done_or_declined(twin)


def happened_first(twins: Iterable[Effect]) -> list[Effect]:
    """An answer names the first twin, so one that may have happened must come before the rest."""
    return sorted(twins, key=lambda twin: twin.outcome is Outcome.NOT_HAPPENED)


def require_none(counted: Iterable[Effect]) -> None:
    for twin in counted:
        advice = (
            "Follow that effect instead. "
            "Only if a second one is truly meant, propose it with `repeat_of`."
        )
        if twin.state in DECLINED:
            advice = "A person has said no to it, so do not ask again."
        detail = f"{twin.id} has the same content, and is {twin.state}. {advice}"
        raise DuplicateIntent(detail, effect_id=twin.id, state=twin.state)


def _was_done_or_declined(twin: Effect) -> bool:
    """A person's no counts like a success, or a model could ask until somebody said yes."""
    match twin.state:
        case State.REJECTED:
            return twin.cause.code is CauseCode.REJECTED_BY_APPROVER
        case State.CANCELLED:
            return twin.cancelled_by_operator
    return twin.state is State.VERIFIED
