"""Brings messages up to date with their effects, wherever those were changed.

Each update is an effect, so an outage of Slack loses none. A message has one open at a time, so
a resend cannot put an older text over a newer one.
"""

from dataclasses import replace

import structlog

from onceward.contract.problems import OncewardError
from onceward.contract.vocabulary import State
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.ledger.core import own_effects
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.slack import messages
from onceward.store.queries import effects
from onceward.store.queries.notifications import slack_messages
from onceward.store.queries.notifications.slack_messages import Message

MOST_AT_ONCE = 50

log = structlog.get_logger()


@reads
def outdated(uow: UnitOfWork) -> dict[str, str] | None:
    """The marks for `update`, by id. None if the configuration does not ask in Slack."""
    if not any(each.spec.asks_approval for each in uow.catalog.types.values()):
        return None
    return {} if uow.tx.hold else slack_messages.outdated(uow.tx, MOST_AT_ONCE)


@writes
def update(uow: UnitOfWork, id: str, mark: str) -> None:
    if not (message := slack_messages.get(uow.tx, id)):
        return
    # The effect's lock keeps out an erasure, and another node that does the same.
    effect = effects.by_id(uow.tx, [message.effect], lock=True)[0].effect
    latest = effects.by_id(uow.tx, [message.latest])[0].effect
    if slack_messages.get(uow.tx, id) != message or not latest.state.closed:
        return
    message = replace(message, ts=messages.ts_of(message, latest), mark=mark)
    if draft := _rewriting(uow, message, effect, latest):
        save(uow, [draft])
        slack_messages.put(uow.tx, replace(message, latest=draft.effect.id))
    elif effect.state.closed or effect.digest != message.digest:
        slack_messages.forget(uow.tx, id)
    else:
        slack_messages.put(uow.tx, message)


@writes
def pass_over(uow: UnitOfWork, id: str, mark: str) -> None:
    """Leaves a message as it is until its effect changes again, so that it holds up no other."""
    slack_messages.set_mark(uow.tx, id, mark)


def _rewriting(uow: UnitOfWork, message: Message, effect: Effect, latest: Effect) -> Draft | None:
    if not message.ts or effect.erased:
        return None
    content = messages.content(uow, effect, message.digest, latest.params)
    if content == latest.params.get("message") and latest.state is not State.EXPIRED:
        return None
    params = latest.params | {"channel": message.channel, "ts": message.ts, "message": content}
    key, why = f"update/{latest.id}", f"It updates the message about {effect.id}."
    try:
        return own_effects.admitted(uow, latest.type, key, params, effect, why)
    except OncewardError as fault:
        log.error("message cannot be updated", effect=effect.id, reason=str(fault))
        return None
