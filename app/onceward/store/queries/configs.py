"""Configurations by content hash, and every version of a type that an effect may refer to."""

import secrets
from collections.abc import Iterable

from sqlmodel import select, update

from onceward.domain.admin.config_history import STREAM, Timeline
from onceward.store.engine.database import Transaction
from onceward.store.queries.history import events
from onceward.store.tables import ConfigRow, ServiceRow, TypeVersionRow, table_of


def announce_change(tx: Transaction) -> None:
    """Makes every node reload its cache. A counter would repeat its values after a restore."""
    tx.execute(update(ServiceRow).values(authority_revision=secrets.token_hex(8)))


def current_digest(tx: Transaction) -> str | None:
    return tx.fetch_one(select(ServiceRow)).config_digest


def document(tx: Transaction, digest: str) -> str:
    return tx.fetch_one(select(ConfigRow.document).where(ConfigRow.digest == digest))


def document_if_kept(tx: Transaction, digest: str) -> str | None:
    return tx.fetch_first(select(ConfigRow.document).where(ConfigRow.digest == digest))


def timeline(tx: Transaction) -> Timeline:
    return Timeline(events.of_stream(tx, STREAM))


def every_digest(tx: Transaction) -> list[str]:
    return list(tx.fetch(select(ConfigRow.digest)))


def make_current(tx: Transaction, digest: str, document: str) -> None:
    tx.upsert(table_of(ConfigRow), [{"digest": digest, "document": document}])
    tx.execute(update(ServiceRow).values(config_digest=digest))


def keep_types(tx: Transaction, versions: Iterable[TypeVersionRow]) -> None:
    tx.upsert(table_of(TypeVersionRow), [version.model_dump() for version in versions])


def versions_of(tx: Transaction, type_name: str) -> list[str]:
    query = select(TypeVersionRow.version).where(TypeVersionRow.name == type_name)
    return sorted(tx.fetch(query))


def type_version(tx: Transaction, version: str) -> TypeVersionRow:
    return tx.fetch_one(select(TypeVersionRow).where(TypeVersionRow.version == version))
