"""The index by which an effect's twins are found."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from sqlalchemy import bindparam, case, select

from onceward.contract.vocabulary import State
from onceward.domain.effect.model import Effect
from onceward.store.engine.database import Transaction
from onceward.store.engine.precompiled import Precompiled
from onceward.store.queries.effects import column, decode
from onceward.store.tables import TwinRow, table_of
from onceward.store.times import to_micros

twins = table_of(TwinRow)

_SETTLED = [each.value for each in State if each.closed and each is not State.ABANDONED]
_DOCUMENT_IF_IT_MAY_COUNT = case(
    (column.state.not_in(_SETTLED) | (column.updated_at > bindparam("since")), column.document)
)
_BY_HASH = Precompiled(
    select(twins.c.hash, column.id, _DOCUMENT_IF_IT_MAY_COUNT)
    .where(twins.c.hash.in_(bindparam("hashes", expanding=True)), twins.c.effect == column.id)
    .order_by(column.position)
)


def add(tx: Transaction, pairs: Iterable[tuple[str, str]]) -> None:
    """Takes pairs of a twin hash and an effect's id."""
    tx.insert(twins, [{"hash": hash, "effect": id} for hash, id in pairs])


def by_hash(
    tx: Transaction, hashes: Collection[str], since: datetime | None, skipping: Collection[str]
) -> Iterator[tuple[str, Effect | None]]:
    """Each effect that has one of the hashes, oldest first, except those with the skipped ids.

    One that was settled before `since` cannot count, so it is given as None and not read.
    """
    wanted = {"hashes": list(hashes), "since": to_micros(since) or 0}
    for hash, id, document in tx.execute(_BY_HASH, wanted).all() if hashes else ():
        if id not in skipping:
            yield hash, decode(tx, id, document) if document else None
