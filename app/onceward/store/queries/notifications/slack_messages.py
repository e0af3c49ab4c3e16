"""The messages in Slack that are kept up to date. A row goes once its effect is settled."""

from dataclasses import asdict, dataclass

from sqlalchemy import String, cast, delete, func, select, update

from onceward.store.engine.database import Transaction
from onceward.store.states import CLOSED
from onceward.store.tables import DependencyRow, EffectRow, SlackMessageRow, table_of

_messages, _dependencies = table_of(SlackMessageRow), table_of(DependencyRow)
_about, _latest = table_of(EffectRow).alias("about"), table_of(EffectRow).alias("latest")


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    id: str
    """The id of the notification that posts it."""
    effect: str
    digest: str
    provider: str
    channel: str
    latest: str
    """The id of the notification that writes it last."""
    ts: str | None = None
    mark: str = ""
    """Stands for all that could change it, as that was when it was last looked at."""


_staged = select(func.count()).where(_dependencies.c.dependency == _messages.c.effect)
# Subqueries make both databases start from the few messages, and never from the many effects.
_mark = (
    select(_about.c.head).where(_about.c.id == _messages.c.effect).scalar_subquery()
    + select(_latest.c.head)
    .where(_latest.c.id == _messages.c.latest)
    .where(_latest.c.state.in_(CLOSED))
    .scalar_subquery()
    + cast(_staged.scalar_subquery(), String)
)
_OUTDATED = select(_messages.c.id, _mark).where(_mark != _messages.c.mark).order_by(_messages.c.id)


def outdated(tx: Transaction, most: int) -> dict[str, str]:
    """The present mark, by id, of each message whose mark has moved and that nothing is writing."""
    return {id: mark for id, mark in tx.execute(_OUTDATED.limit(most))}  # noqa: C416


def get(tx: Transaction, id: str) -> Message | None:
    row = tx.execute(select(_messages).filter_by(id=id)).mappings().first()
    return Message(**row) if row else None


def about(tx: Transaction, effect: str) -> list[Message]:
    rows = tx.execute(select(_messages).filter_by(effect=effect)).mappings()
    return [Message(**row) for row in rows]


def has_staged(tx: Transaction, effect: str) -> bool:
    behind = select(_dependencies.c.dependant).filter_by(dependency=effect)
    return tx.execute(behind.limit(1)).first() is not None


def put(tx: Transaction, message: Message) -> None:
    tx.upsert(_messages, [asdict(message)])


def set_mark(tx: Transaction, id: str, mark: str) -> None:
    tx.execute(update(_messages).filter_by(id=id).values(mark=mark))


def forget(tx: Transaction, id: str) -> None:
    tx.execute(delete(_messages).filter_by(id=id))
