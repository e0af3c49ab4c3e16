"""Brings a database up to date. Processes that start together take turns.

Alembic is imported only where it is used. It takes 7 MB, and most starts have nothing to migrate.
"""

import secrets
import sqlite3
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, column, exc, insert, inspect, select, table

from onceward.store.engine.database import Database, SetupError, reason_for
from onceward.store.engine.dialect import Access, Dialect
from onceward.store.engine.formats import FORMAT
from onceward.store.tables import ServiceRow, table_of

if TYPE_CHECKING:
    from alembic.config import Config

VERSION_TABLE = "onceward_schema_version"
LATEST_VERSION = "0017"
"""Knowing it spares every start the loading of the migrations. A test keeps it true."""

_ONE_AT_A_TIME = threading.Lock()  # Alembic keeps the running migration in a global.


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    package = Path(__file__).parents[2]
    packaged, in_repository = package / "_migrations", package.parents[1] / "alembic"
    folder = packaged if packaged.is_dir() else in_repository
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def stored_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    version: str | None = connection.scalar(select(table(VERSION_TABLE, column("version_num"))))
    return version


def migrate(database: Database, namespace: str | None) -> str:
    """Returns the database's namespace, which is fixed when the database is created."""
    dialect = database.dialect
    try:
        dialect.prepare()
        with _ONE_AT_A_TIME, dialect.engine.connect() as connection:
            # Every command starts here, so a database that is up to date is not locked.
            if not (stored := _namespace_if_current(dialect, connection)):
                dialect.begin(connection, Access.MIGRATE)
                if stored_version(connection) != LATEST_VERSION:
                    _upgrade(connection)
                stored = _namespace(connection, namespace)
                connection.commit()
    except (exc.DBAPIError, sqlite3.Error, OSError) as error:
        raise SetupError(f"Cannot open the database: {reason_for(error)}") from error
    if namespace not in (None, stored):
        raise SetupError(
            f"This database's namespace is {stored}, and it cannot change: providers' keys are "
            "derived from it. Unset ONCEWARD_NAMESPACE."
        )
    return stored


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.util import CommandError

    try:
        command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        raise SetupError(f"A newer Onceward wrote this database. Upgrade. ({error})") from error


def _namespace_if_current(dialect: Dialect, connection: Connection) -> str | None:
    dialect.begin(connection, Access.READ)
    is_current = stored_version(connection) == LATEST_VERSION
    stored = connection.scalar(select(table_of(ServiceRow).c.namespace)) if is_current else None
    connection.rollback()
    return stored


def _namespace(connection: Connection, wanted: str | None) -> str:
    service = table_of(ServiceRow)
    if stored := connection.scalar(select(service.c.namespace)):
        return str(stored)
    namespace = wanted or secrets.token_hex(8)
    row = {"namespace": namespace, "format": FORMAT, "authority_revision": secrets.token_hex(8)}
    connection.execute(insert(service).values(row))
    return namespace
