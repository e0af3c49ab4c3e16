"""A precompiled statement does what SQLAlchemy would have done with it."""

import pytest
from sqlalchemy import bindparam, select, text

from onceward.store.engine.dialect import Access
from onceward.store.engine.precompiled import Precompiled
from onceward.store.queries.effects import column

ODD = "it's 100%s ? __[POSTCOMPILE_keys] \\"
KEYS = bindparam("keys", expanding=True)
SOME = select(column.key).where(column.amount > 0, column.state.not_in(["failed", "expired"]))


def keys_found(world, statement, **parameters):
    def work(tx):
        return sorted(tx.execute(statement, parameters).scalars())

    return world.service.database.transact(Access.READ, work)


def test_lists_of_any_length_and_odd_texts_are_bound_as_values(world):
    for key in ("a", "b", "c"):
        world.admit(key, key=key)
    among = Precompiled(SOME.where(column.key.in_(KEYS) | column.id.in_(KEYS)))
    others = Precompiled(SOME.where(column.key.not_in(KEYS), text("'%' <> ''")))
    for keys in ([], ["b"], [ODD, "a", "c"], ["a", "b", "c"]):
        assert keys_found(world, among, keys=keys) == sorted({*keys} - {ODD})
        assert keys_found(world, others, keys=keys) == sorted({*"abc"} - {*keys})
    assert keys_found(world, Precompiled(text("SELECT :odd")), odd=ODD) == [ODD]


def test_a_missing_parameter_is_not_taken_for_null(world):
    with pytest.raises(KeyError, match="key"):
        keys_found(world, Precompiled(SOME.where(column.key == bindparam("key"))))


def test_a_statement_that_meets_a_dead_connection_is_run_again(world):
    world.admit(key="a")
    tries = []

    def work(tx):
        tries.append(tx)
        if len(tries) == 1:
            tx.connection.connection.driver_connection.close()
        return tx.execute(Precompiled(SOME)).scalars().all()

    assert world.service.database.transact(Access.READ, work) == ["a"]
    assert len(tries) == 2
