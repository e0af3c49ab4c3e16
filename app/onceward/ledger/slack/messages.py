"""Writes the message that asks for an effect's approval."""

from functools import partial

from onceward.catalog.preview import Preview
from onceward.contract.primitives import JsonObject
from onceward.contract.views import Effect as EffectView
from onceward.contract.vocabulary import Reversibility
from onceward.domain.authority.directory import Directory
from onceward.domain.effect.context import Unevaluable
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.slack import blocks
from onceward.domain.slack.card import Card, Setting, card_of
from onceward.ledger.core import own_effects
from onceward.ledger.core.own_effects import AS_SERVICE
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders.ballots import as_ruled_today
from onceward.ledger.queries.review import review_of
from onceward.store.queries.notifications import slack_messages
from onceward.store.queries.notifications.slack_messages import Message


def post(
    uow: UnitOfWork,
    type: str,
    key: str,
    params: JsonObject,
    cause: Effect,
    message: str,
    held_back: int,
) -> Draft:
    """As `own_effects.admitted`. It also begins to keep the message up to date."""
    given = {name: value for name, value in params.items() if name not in ("message", "ts")}
    given = uow.catalog.types[type].normalize(given)
    if held_back:
        others = f"The rate held back {held_back:,} of these, and this is the latest."
        given["text"] = f"{others} {given.get('text', '')}"
    params = given | {"message": content(uow, cause, cause.digest, given)}
    draft = own_effects.admitted(uow, type, key, params, cause, message)
    posting = draft.effect
    record = Message(
        id=posting.id,
        effect=cause.id,
        digest=cause.digest,
        provider=posting.provider,
        channel=posting.params["channel"],
        latest=posting.id,
    )
    slack_messages.put(uow.tx, record)
    return draft


def content(uow: UnitOfWork, effect: Effect, digest: str, params: JsonObject) -> JsonObject:
    """What a message should say now, if it was posted with `params` about `digest`."""
    view = _view(uow, effect)
    frame = blocks.Frame(
        link=f"{uow.public_url}/console/effects/{effect.id}",
        text=params.get("text", ""),
        mention=params.get("mention", ()),
    )
    if effect.digest != digest:
        return blocks.amended_message(view, frame)
    return blocks.message_for(view, card_for(uow, effect), frame)


def card_for(uow: UnitOfWork, effect: Effect) -> Card:
    # A dependency may be in this very batch, and not stored yet. The card shows nothing of it.
    review, effect_type = review_of(uow, AS_SERVICE, effect, {}), uow.type_of(effect)
    settings = effect_type.settings
    charges = review.changes.charge if review.changes else None
    setting = Setting(
        has_sensitive=not settings.sensitive.isdisjoint(effect.params),
        has_sensitive_charge=not settings.sensitive.isdisjoint(effect_type.charge_params),
        is_irreversible=effect_type.spec.reversibility is Reversibility.IRREVERSIBLE,
        is_staged=bool(effect.after) or slack_messages.has_staged(uow.tx, effect.id),
        is_email=partial(_is_email, review.preview),
        awaits_facts=bool(settings.facts) and effect.facts is None,
        money=review.preview.money(),
        is_amended=effect.amended,
        proposed_charge=charges[0] if charges else None,
        directory=Directory(uow.principals),
    )
    return card_of(_view(uow, effect), setting)


def ts_of(message: Message, latest: Effect) -> str | None:
    """Slack's id of the message, once Slack has taken it."""
    return message.ts or (latest.result or {}).get("ts")


def _view(uow: UnitOfWork, effect: Effect) -> EffectView:
    return uow.quick_view(as_ruled_today(uow, effect), AS_SERVICE)


def _is_email(preview: Preview) -> bool:
    try:
        return preview.email() is not None
    except Unevaluable:
        return True  # What cannot be rendered cannot be shown to be anything else.
