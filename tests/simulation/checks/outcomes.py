"""What Onceward says of an effect is what the provider did, and no effect is left lying.

Where the network breaks `settle`, wrong outcomes are not held against Onceward.
"""

from tests.simulation.checks.promises import CLOSED, UNDONE, require, seconds_of


def check_outcome(run, intent, before):
    row, now = intent.row, run.seconds
    outcome = row["outcome"]
    undone = outcome == "not_happened"
    require(undone or row["state"] not in UNDONE, "doubt is sticky", intent, "closed in doubt")
    if undone and not run.breaks_settle:
        wrong = intent.accountable(now) or intent.may_yet_happen()
        require(not wrong, "doubt is sticky", intent, "is wrongly recorded as not happened")
    if outcome in ("accepted", "happened") and not intent.imagined:
        require(intent.credits, "outcomes are true", intent, "never reached the provider")
    if outcome == "happened" and before["outcome"] != "happened" and not intent.vouched_for:
        applied = any(each.applied_at <= min(now, each.fails_at) for each in intent.credits)
        shown = applied and intent.kind.evidence != "human"
        require(shown, "delivery is not verification", intent, "is verified without evidence")


def check_verdict(intent, outcome):
    kept = intent.row["outcome"] == outcome
    require(kept, "outcomes are true", intent, f"is not recorded as {outcome} after that verdict")


def check_next_step(intent):
    row = intent.row
    waits = row["needs_operator"] or row["state"] == "pending" or row["awaits_dependencies"]
    cared_for = row["state"] in CLOSED or row["scheduled"] or waits
    require(cared_for, "nothing is dropped", intent, "has no next step and waits on nobody")


def check_ending(intent):
    row = intent.row
    held_up = any(each.row["state"] not in CLOSED for each in intent.after)
    waits = row["needs_operator"] or (row["awaits_dependencies"] and held_up)
    require(row["state"] in CLOSED or waits, "nothing is dropped", intent, "was left open")


def check_last_word(run, intent):
    if run.breaks_settle:
        return
    row, kind, standing = intent.row, intent.kind, intent.standing(run.seconds)
    paid_for = kind.at_least_once or len(intent.accountable(run.seconds)) <= len(row["spent_at"])
    require(paid_for, "budgets hold", intent, "happened more often than it was charged")
    if intent.stranded:  # Nothing may be read about it, so nothing more can be known.
        return
    if row["state"] == "verified" and row["watch_until"] and not standing:
        failed_at = max(credit.fails_at for credit in intent.credits)
        seen = max(failed_at, run.calm_at) < seconds_of(row["watch_until"])
        require(not seen, "outcomes are true", intent, "failed while watched, unnoticed")
    failures = len(intent.credits) > len(standing)
    if row["outcome"] != "unknown" or intent.operated_on or failures:
        return
    unanswered = len(row["attempts"]) > intent.plain_answers
    require(unanswered, "no needless doubt", intent, "is in doubt with every answer in")
    if kind.lookup and (kind.trusted or standing):
        require(intent.lookup_failed, "no needless doubt", intent, "could have been looked up")
