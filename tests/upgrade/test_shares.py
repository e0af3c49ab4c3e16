"""A share that a release stored never becomes a tenant's, whatever an agent named it."""

import pytest

from onceward.domain.limits.budgets import Line
from onceward.ledger.core.use_case import reads
from onceward.process.service import Service
from onceward.process.settings import Settings
from onceward.store.queries.limits import budgets
from tests.upgrade import dumps
from tests.upgrade.test_upgrade import RELEASES

pytestmark = pytest.mark.empty_database

MARK = budgets.MARK
# Escaping the first name gives the second, which must have been moved out of its way.
AMOUNTS = {f"{MARK}acme{MARK}42": 300, f"{MARK * 3}acme{MARK}42": 500, "42": 700}


@reads
def totals(uow):
    return budgets.in_periods(uow.tx, "memos", ["total"])


def test_a_name_that_looks_like_a_tenants_keeps_its_own_total(database_url):
    dump = RELEASES[0] / dumps.engine_of(database_url) / "database.sql"
    dumps.load(database_url, dump.read_text())
    rows = ", ".join(f"('memos', '{name}', 'total', {amount})" for name, amount in AMOUNTS.items())
    dumps.load(database_url, f"INSERT INTO onceward_budget_lines VALUES {rows};")

    with Service.open(Settings(database_url=database_url)) as service:
        stored = service.ledger.run(totals)
    assert stored == {Line("memos", name, "total"): amount for name, amount in AMOUNTS.items()}
