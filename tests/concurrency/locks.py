"""Ways to hold a service's locks from another connection, and to see who waits for them."""

from contextlib import contextmanager

import psycopg

from onceward.ledger.admin.configure import current_catalog
from onceward.store.engine.dialect import Access, Lock
from onceward.store.engine.locking import advisory
from onceward.store.engine.locking.advisory import locking_names

_WAITING = """
    SELECT count(*) FROM pg_locks WHERE NOT granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


@contextmanager
def writing(url, *statements):
    """A write that stays open, as on a node that has stalled."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(advisory.BEGIN[Access.WRITE])
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        for statement in statements:
            connection.execute(statement)
        try:
            yield connection
        finally:
            connection.close()


def holding_budget(world, name, share="", locking=lambda names: locking_names(Lock.BUDGET, names)):
    [key] = [each.key for each in world.ledger.run(current_catalog).budgets if each.name == name]
    return writing(world.database_url, locking([key + share]))


def waiters(connection):
    return connection.execute(_WAITING).fetchone()[0]
