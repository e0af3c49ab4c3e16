"""Notifications are effects that the service proposes, in the transaction that causes them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import structlog

from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.variables import Record, Variables
from onceward.catalog.notify import Notifier
from onceward.contract.currencies import Scale
from onceward.contract.primitives import Json, JsonObject, format_time
from onceward.contract.problems import OncewardError
from onceward.contract.views import Effect as EffectView
from onceward.domain.delivery.throttles import key_of
from onceward.domain.effect import identity
from onceward.domain.effect.context import Unevaluable
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.tenants import acting
from onceward.ledger.core import own_effects
from onceward.ledger.core.own_effects import AS_SERVICE
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.slack import messages as slack_messages
from onceward.store.engine.dialect import Lock
from onceward.store.queries import effects, meters
from onceward.store.queries.meters import Meter
from onceward.store.queries.notifications import throttles

HELD_BACK = "notifications_held_back"
"""The name of the meters that count what rates have held back."""

log = structlog.get_logger()


def caused_by(uow: UnitOfWork, drafts: Sequence[Draft]) -> list[Draft]:
    """The notifications that these drafts cause, to be saved together with them."""
    return make_allowed(uow, list(_due(uow, drafts)))


def make_allowed(uow: UnitOfWork, due: Sequence[tuple[Notifier, Effect]]) -> list[Draft]:
    """Makes those that their entries' rates allow."""
    if not due:
        return []
    allowed = _within_rates(uow, due)
    made = (make(uow, notifier, cause, last=last) for notifier, cause, last in allowed)
    return list(filter(None, made))


def make(
    uow: UnitOfWork, notifier: Notifier, cause: Effect, *, last: bool = False, held_back: int = 0
) -> Draft | None:
    """With `held_back`, it stands for that many notifications, of which `cause` had the latest."""
    if acting.why_disabled(uow.tenants.get(notifier.tenant_for(cause.tenant))):
        return None
    if notifier.after and effects.by_first_ref(uow.tx, [_ref(uow, notifier, cause)]):
        return None  # Its entry was taken out and put back, and the effect has not changed.
    view = uow.view(cause, AS_SERVICE)
    if held_back and not notifier.counts_held_back:
        # An entry that knows nothing of summaries most likely quotes this member.
        then = format_time(view.updated_at)
        summary = f"[{held_back:,} held back by the rate; the latest, as of {then}] {view.summary}"
        view = view.model_copy(update={"summary": summary})
    try:
        params = notifier.params(_variables(uow, view, last=last, held_back=held_back))
        return _notification(uow, notifier, cause, params, held_back)
    except (OncewardError, Unevaluable) as fault:
        # A notification that cannot be made must not undo the change that caused it.
        log.error("notification cannot be made", effect=cause.id, reason=str(fault))
        return None


def _within_rates(
    uow: UnitOfWork, due: Sequence[tuple[Notifier, Effect]]
) -> list[tuple[Notifier, Effect, bool]]:
    """Those that may be sent, each with whether it is the last of its period."""
    rated = {(notifier.key, cause.tenant) for notifier, cause in due if notifier.rate}
    uow.tx.lock(Lock.THROTTLE, {entry for entry, _ in rated})
    counts = throttles.by_key(uow.tx, [key_of(*each) for each in rated])
    allowed, held_back = [], Counter[Meter]()
    for notifier, cause in due:
        if not notifier.rate:
            allowed.append((notifier, cause, False))
        elif left := counts[key_of(notifier.key, cause.tenant)].take(notifier.rate, cause, uow.now):
            allowed.append((notifier, cause, left == 1))
        else:
            # Each entry has a meter of its own, which the entry's lock already covers.
            held_back[HELD_BACK, notifier.key] += 1
            entry, rate = f"notify.{notifier.position}", str(notifier.rate)
            log.warning("notification is held back", effect=cause.id, entry=entry, rate=rate)
    throttles.put(uow.tx, counts.values())
    meters.add(uow.tx, held_back)
    return allowed


def _due(uow: UnitOfWork, drafts: Sequence[Draft]) -> Iterator[tuple[Notifier, Effect]]:
    for draft in drafts:
        before, after = draft.original, draft.recorded
        if not draft.changes or after.is_notification or after.erased:
            continue
        for notifier in uow.catalog.notifiers_for(after.type):
            if notifier.after:
                continue
            # An approver must hear of an amendment or a redelivery, even if the state is the same.
            was_so = before.digest == after.digest and holds(uow, notifier.when, before)
            if not was_so and holds(uow, notifier.when, after):
                yield notifier, after


def holds(uow: UnitOfWork, when: Expression, effect: Effect) -> bool:
    if effect.is_unjudged:
        return False  # Nothing is decided yet, so nobody is told that it is authorized.
    try:
        return when.holds(_variables(uow, uow.quick_view(effect, AS_SERVICE)))
    except Unevaluable as fault:
        log.warning("notify condition cannot be evaluated", effect=effect.id, reason=str(fault))
        return False


def _notification(
    uow: UnitOfWork, notifier: Notifier, cause: Effect, params: JsonObject, held_back: int
) -> Draft:
    key = _key(notifier, cause)
    message = f"It gives notice of {cause.id}."
    if held_back:
        message = f"It sums up {held_back:,} that the rate held back, the latest of {cause.id}."
    if uow.catalog.types[notifier.type].spec.asks_approval:
        return slack_messages.post(uow, notifier.type, key, params, cause, message, held_back)
    tenant = notifier.tenant_for(cause.tenant)
    return own_effects.admitted(uow, notifier.type, key, params, cause, message, tenant)


def _key(notifier: Notifier, cause: Effect) -> str:
    return f"notify/{cause.id}/{cause.version}/{notifier.key}"


def _ref(uow: UnitOfWork, notifier: Notifier, cause: Effect) -> str:
    tenant = notifier.tenant_for(cause.tenant)
    return identity.first_ref(uow.namespace, SERVICE, tenant, _key(notifier, cause))


def _variables(
    uow: UnitOfWork, view: EffectView, *, last: bool = False, held_back: int = 0
) -> Variables:
    link = f"{uow.public_url}/console/effects/{view.id}"
    return {
        "effect": Record(view, _FIELDS),
        "params": view.params,
        "notice": {"link": link, "last": last, "held_back": held_back},
        "tenant": view.tenant and Record(view.tenant, {"name": str, "vars": partial(_vars, uow)}),
        "now": uow.now,
        "scale": _scale_of(uow, view),
    }


def _vars(uow: UnitOfWork, name: str) -> JsonObject:
    tenant = uow.tenants.get(name)
    return tenant.vars if tenant else {}


def _scale_of(uow: UnitOfWork, view: EffectView) -> Scale:
    """A stored charge keeps its meaning, whatever today's configuration asks for."""
    if view.charge:
        return "iso4217" if view.charge.decimals else None
    return uow.catalog.config.currency_decimals


def _field(name: str, view: EffectView) -> Json:
    return view.model_dump(mode="json", include={name})[name]


_FIELDS = {name: partial(_field, name) for name in EffectView.model_fields}
