"""An effect is admitted and attempted only as the people had allowed at that moment."""

from tests.simulation import rules
from tests.simulation.checks import owners
from tests.simulation.checks.promises import counts, require, seconds_of


def check_permitted(run, intent):
    allowed = run.authority.lets(intent.agent, intent.customer)
    require(allowed, "authority is current", intent, "has an agent without the right")
    denied = run.authority.denies(intent)
    require(not denied, "authority is current", intent, "is denied by the policy")


def check_attempt(run, intent):
    authority, now = run.authority, run.seconds
    check_permitted(run, intent)
    votes = sum(authority.lets(voter, intent.customer) for voter in intent.votes)
    obstacles = {
        "without enough approvals": votes < _approvals_needed(run, intent),
        "after a cancel or a rejection": intent.stopped,
        "after its run was taken over": intent.taken_over and intent.kind.rejected_on_takeover,
        "during a pause": {None, intent.agent} & set(authority.pauses.values()),
        "too early": now < intent.not_before,
        "after its expiry": now >= min(intent.expires_at, seconds_of(intent.row["expires_at"])),
        "before a dependency": any(each.row["state"] != "verified" for each in intent.after),
        "with nothing to undo": intent.undoes and intent.undoes.row["outcome"] != "happened",
    }
    for obstacle, present in obstacles.items():
        require(not present, "authority is current", intent, f"was attempted {obstacle}")


def _approvals_needed(run, intent):
    large = intent.amount > rules.LARGE
    by_policy = {
        "lax": large,
        "strict": 1 + large,
        "no-bob": 0,
        "recent": _recent_amount(run, intent) > rules.LARGE,
        rules.BY_OWNER: owners.recent_amount(run, intent) > rules.LARGE,
    }
    amended = any(each.amended for each in (intent, *intent.after))
    return max(by_policy[run.authority.policy], amended, bool(intent.repeats))


def _recent_amount(run, intent):
    """Admissions in one instant have an order only if a rule on `recent` was there to see it."""
    return intent.amount + sum(
        other.amount
        for other in run.admitted()
        if (other.kind, other.customer, other.tenant)
        == (intent.kind, intent.customer, intent.tenant)
        and counts(other)
        and 0 <= (age := intent.admitted_at - other.admitted_at) < rules.RECENT_WINDOW - 0.001
        and (age > 0.001 or other in intent.admitted_beside)
    )


def check_pin(run, intent):
    """A check of the pin is good for one lease."""
    server = run.tool_server
    is_known = server.has_changed and run.seconds > server.changes_at + rules.TIMEOUT + rules.GRACE
    unpinned = intent.kind.pinned and is_known
    require(not unpinned, "a pin holds", intent, "was attempted after its tool had changed")
