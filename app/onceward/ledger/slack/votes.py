"""A click is checked for who made it and where, and is then a step like any other."""

from datetime import timedelta
from typing import NamedTuple

from onceward.contract.problems import Forbidden
from onceward.contract.requests import Approve, Reasoned
from onceward.contract.validation import validated
from onceward.contract.vocabulary import Role, State, Step
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.effect import history, steps
from onceward.domain.effect.model import Effect
from onceward.domain.slack import clicks
from onceward.domain.slack.clicks import Click
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.slack import messages
from onceward.ledger.steps.as_seen import Taken, take_as_seen
from onceward.store.queries import effects
from onceward.store.queries.history import events
from onceward.store.queries.notifications import slack_messages


class _Checked(NamedTuple):
    credential: Credential
    person: Principal
    effect: Effect


@writes
def approve(uow: UnitOfWork, click: Click) -> Taken:
    credential, person, effect = _checked(uow, click, lock=True)
    button = click.button
    entries = events.of_stream(uow.tx, effect.id)
    until, since = entries[: button.version], entries[button.version :]
    clicks.require_unspent(person, (entry.view() for entry in since), effect)
    clicks.require_one_vote(person, (entry.view() for entry in entries), effect)
    # Something may have been staged behind it since the button was made.
    if effect.state is State.PENDING and (why := messages.card_for(uow, effect).console_only):
        raise Forbidden(f"It can be approved only in the console: {why}.")
    if effect.state is State.PENDING and until and since:
        clicks.require_facts_shown(history.rebuild(until), effect)
    request = Approve(version=button.version, digest=button.digest)
    return take_as_seen.work(uow, credential, effect.id, Step.APPROVE, request)


@reads
def to_reject(uow: UnitOfWork, click: Click) -> str:
    """The effect's title. It refuses early, so that nobody writes a reason in vain."""
    _, person, effect = _checked(uow, click, lock=False)
    steps.require(uow.open(uow.find(person, effect.id)), Step.REJECT)
    return messages.card_for(uow, effect).title


@writes
def reject(uow: UnitOfWork, click: Click, reason: str) -> Taken:
    credential, _, effect = _checked(uow, click, lock=True)
    request = validated(Reasoned, {"version": click.button.version, "reason": reason})
    return take_as_seen.work(uow, credential, effect.id, Step.REJECT, request)


def _checked(uow: UnitOfWork, click: Click, *, lock: bool) -> _Checked:
    name = clicks.linked_to(click.link, uow.principals.values()).name
    credential = Credential(name, None, uow.now + timedelta(seconds=1), via=click.link)
    person = uow.caller(credential, Role.APPROVER)
    effect = uow.find(person, click.button.effect, lock=lock).effect
    clicks.require_same_content(click.button, effect)
    if not _is_on_own_message(uow, click):
        clicks.refuse_unknown_message(effect)
    return _Checked(credential, person, effect)


def _is_on_own_message(uow: UnitOfWork, click: Click) -> bool:
    posted = slack_messages.about(uow.tx, click.button.effect)
    found = effects.by_id(uow.tx, [each.latest for each in posted])
    latest = {stored.effect.id: stored.effect for stored in found}
    return (click.provider, click.channel, click.ts, click.button.digest) in (
        (each.provider, each.channel, messages.ts_of(each, latest[each.latest]), each.digest)
        for each in posted
    )
