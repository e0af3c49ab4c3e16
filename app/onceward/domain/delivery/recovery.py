"""When a call that may have happened can safely be made again, and how long to wait."""

import zlib
from datetime import datetime, timedelta

from onceward.domain.effect.model import Effect, Fate
from onceward.domain.effect.type_settings import TypeSettings


def key_deadline(
    effect: Effect, settings: TypeSettings, span: timedelta | None = None
) -> datetime | None:
    """The last moment at which an attempt may start and still be sure to meet the provider's key.

    None if the provider might not deduplicate a new attempt with every earlier one that may have
    happened. `span` is the longest that the new call can last, by default as for the latest one.
    """
    first = effect.first_attempt_at
    if not (settings.key_lifetime and first) or effect.key_lapsed or effect.doubted_beyond_attempts:
        return None
    all_landed_by = first + settings.key_lifetime - settings.settle
    for attempt in effect.attempts:
        if attempt.may_have_happened and (
            attempt.ref != effect.ref or attempt.over_at > all_landed_by
        ):
            return None
    latest = effect.attempts[-1]
    return all_landed_by - (span or latest.max_runtime or latest.lease_until - latest.at)


def key_is_live(effect: Effect, settings: TypeSettings, now: datetime, span: timedelta) -> bool:
    deadline = key_deadline(effect, settings, span)
    return deadline is not None and now <= deadline


def absence_is_trusted(effect: Effect, settings: TypeSettings) -> bool:
    """Whether a lookup that finds nothing can show that the effect did not happen."""
    return settings.trust_absence and not effect.twin_may_be_lost


def risk_is_accepted(effect: Effect, settings: TypeSettings) -> bool:
    """The type accepts duplicates, or an operator accepted one and no attempt has used that up."""
    since_redelivery = effect.attempts[effect.earlier_attempts :]
    return settings.accepts_duplicates or (
        effect.duplicate_accepted and all(each.fate is Fate.NOT_DONE for each in since_redelivery)
    )


def expects_resend(effect: Effect, settings: TypeSettings) -> bool:
    """Whether a resend still looks safe. The claim checks again, with the current span."""
    return not effect.halt and (
        key_deadline(effect, settings) is not None or risk_is_accepted(effect, settings)
    )


def settled_at(effect: Effect, settings: TypeSettings) -> datetime:
    """When every request so far has either arrived and become visible, or never will.

    A call that broke off early may still be on its way, so this counts from the lease's end. For a
    worker that has not reported, it counts from the end of `max_runtime`.
    """
    return max(attempt.over_at for attempt in effect.attempts) + settings.settle


def attempts_this_round(effect: Effect) -> int:
    """How many attempts count against `max_attempts`."""
    uncounted = sum(number > effect.earlier_attempts for number in effect.uncounted_attempts)
    return len(effect.attempts) - effect.earlier_attempts - uncounted


def backoff(effect: Effect, settings: TypeSettings) -> timedelta:
    """Doubles with each attempt. The jitter comes from the id, so a decision can be replayed."""
    doublings = min(max(attempts_this_round(effect) - 1, 0), 40)
    seconds = min(
        settings.backoff_initial.total_seconds() * 2.0**doublings,
        settings.backoff_max.total_seconds(),
    )
    jitter = zlib.crc32(f"{effect.id}/{len(effect.attempts)}".encode()) / 2**32
    return timedelta(seconds=seconds * (0.5 + jitter / 2))


def poll_interval(waited: timedelta, settings: TypeSettings) -> timedelta:
    """The wait before asking again. It grows with the time waited, so it needs no counter."""
    return min(max(waited / 2, settings.backoff_initial), settings.backoff_max)
