"""Notices a transaction that asks for a lock out of the order that `Lock` states.

It needs no second node and no luck, and works on SQLite too, where the locks are only asked for.
"""

import threading
import traceback
from contextlib import contextmanager
from unittest.mock import patch

from onceward.store.engine.dialect import Access, Lock
from onceward.store.engine.transaction import Transaction
from onceward.store.queries import effects

_ORDER = list(Lock)


@contextmanager
def watching_lock_order():
    """Yields the list of breaches, each with the calls that led to it."""
    breaches, current = [], threading.local()
    load = effects._load

    def note(tx, kind, names):
        if getattr(current, "tx", None) is not tx:
            current.tx, current.held = tx, {}
        if tx.access is not Access.WRITE or not set(names) - current.held.get(kind, set()):
            return
        if later := [each.name for each in current.held if each in _ORDER[_ORDER.index(kind) :]]:
            calls = " > ".join(frame.name for frame in traceback.extract_stack(limit=9)[:-2])
            breaches.append(f"{kind.name} after {later[-1]}: {calls}")
        current.held.setdefault(kind, set()).update(names)

    def noting(method):
        def lock(tx, kind, names):
            note(tx, kind, names := list(names))
            method(tx, kind, names)

        return patch.object(Transaction, method.__name__, lock)

    def load_rows(tx, query, wanted, lock):
        found = load(tx, query, wanted, lock)
        note(tx, Lock.EFFECT, [each.effect.id for each in found if lock])
        return found

    rows = patch.object(effects, "_load", load_rows)
    with noting(Transaction.lock), noting(Transaction.share), rows:
        yield breaches
