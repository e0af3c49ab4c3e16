"""An agent's stored count of open effects is the true one, and bounds what is admitted."""

from collections import Counter

from tests.simulation.checks.promises import CLOSED, require

PROMISE = "a quota is kept"


def check_counts(run, stored):
    """`stored` has a row for each principal and tenant. Only a limited agent's are kept up."""
    limited = run.authority.max_open
    counts = Counter({(who, tenant or None): n for who, tenant, n in stored if who in limited})
    true = Counter({holder: n for holder, n in _open(run).items() if holder[0] in limited})
    require(counts == true, PROMISE, None, f"the stored counts are {counts}, and not {true}")
    run.tally["open effects counted"] += bool(true)


def check_new(run, intent):
    agent, _ = holder = _holder(intent.row)
    if most := run.authority.max_open.get(agent):
        require(_open(run)[holder] <= most, PROMISE, intent, f"was admitted past {most} open")


def _open(run):
    return Counter(_holder(each.row) for each in run.admitted() if each.row["state"] not in CLOSED)


def _holder(row):
    return row["principal"], row.get("tenant")
