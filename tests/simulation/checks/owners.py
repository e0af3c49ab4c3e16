"""Limits on facts, judged by the owner that the provider gave in the read that was recorded."""

from tests.simulation import rules
from tests.simulation.checks.promises import counts, require
from tests.simulation.owners import Known

_DECIDED = ("approval_required", "approved")


def note_read(run, intent):
    """Says whether the intent has just come to count for an owner, under limits on facts."""
    row, earlier = intent.row, intent.known
    if not run.theme.has_owners or (row["erased"] and run.owners.were_limited):
        return False
    if not row["facts"]:  # An owner that is erased before any limit has counted by it is lost.
        intent.known = None
        return False
    owner = run.owners.reads[row["facts"]["read"]]
    if earlier and earlier.owner == owner:
        return False
    join(run, intent, owner)
    if is_judged := intent.known.under_limits and counts(intent):
        run.tally["judged again on other facts" if earlier else "judged on facts"] += 1
        run.tally["judged on a null fact"] += owner is None
    return is_judged


def join(run, intent, owner):
    """Without a rule to order it, it is only known to have joined no sooner than its admission."""
    limited = run.authority.policy == rules.BY_OWNER
    intent.known = Known(
        owner, run.commits, run.seconds if limited else intent.admitted_at, limited
    )


def check_decision(run, intent, before):
    """Nobody is asked to approve, or told that it is approved, without the facts."""
    cause = intent.row["cause"]
    is_news = cause != (before and before["cause"])
    if is_news and cause["code"] in _DECIDED and intent.row["state"] in ("pending", "authorized"):
        check_known(run, intent, "was put to a vote")


def check_known(run, intent, what):
    is_blind = run.authority.policy == rules.BY_OWNER and not intent.known
    require(not is_blind, "limits have their facts", intent, f"{what} before its facts were read")


def recent_amount(run, intent):
    """Effects that are judged in one commit have an order that only Onceward knows."""
    own = intent.known
    if not (own and own.under_limits):
        return intent.amount
    return intent.amount + sum(
        other.amount
        for other in run.admitted()
        if other.kind == intent.kind
        and counts(other)
        and (known := other.known)
        and known.owner == own.owner
        and known.commit < own.commit
        and own.at - known.at < rules.RECENT_WINDOW - 0.001
        and (known.under_limits or not other.row["erased"])
    )


def check_budget(run, intent, *, counting_held):
    if run.authority.policy == rules.BY_OWNER and intent.known:
        held, spent = _use(run, intent.known.owner)
        used = spent + held * counting_held
        require(used <= rules.OWNER_LIMIT, "budgets hold", intent, f"took its owner to {used}")


def check_total(run, owner, shown):
    owed = _use(run, owner)
    right = (shown.held, shown.spent) == owed
    require(right, "budgets add up", None, f"{owner} has {shown}, not {owed}")


def _use(run, owner):
    drawing = [each for each in run.admitted() if each.known and each.known.owner == owner]
    held = sum(each.amount for each in drawing if each.row["held"])
    return held, sum(each.amount * len(each.row["spent_at"]) for each in drawing)
