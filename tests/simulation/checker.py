"""Says which checks apply at which moment.

The checks judge Onceward's word against the facts. They import nothing of Onceward, and share no
rule with it.
"""

from tests.simulation.checks import (
    authority,
    budgets,
    erasure,
    outcomes,
    owners,
    pacing,
    quotas,
    repeats,
    tenants,
    twins,
)
from tests.simulation.checks.promises import require


class Checker:
    def __init__(self, run):
        self._run, self._judged, self._begun = run, [], []

    # What the provider sees

    def request_left(self, intent, ref, body):
        intent.requests.append((ref, body))
        repeats.check_request(intent, ref, body)

    def account_used(self, intent, headers, *, is_send):
        tenants.check_call(intent, headers, is_send=is_send)
        self._run.tally[f"{'send' if is_send else 'read'} at a tenant's account"] += 1

    def credit_made(self, intent):
        repeats.check_credit(self._run, intent)

    # What Onceward commits

    def committed(self, intent, before):
        run, row = self._run, intent.row
        broke = row["cause"]["code"] == "internal_error"
        require(not broke, "no internal error", intent, row["cause"]["message"])
        intent.outcome_before = before and before["outcome"]
        pacing.note_answers(run, intent)
        if owners.note_read(run, intent):
            self._judged.append(intent)
        owners.check_decision(run, intent, before)
        if before and len(row["attempts"]) > len(before["attempts"]):
            self._attempted(intent, spends=before["held"])
        elif not before and row["attempts"]:
            self._begun.append(intent)  # It is judged once its admission has been noted.
        if not before:
            quotas.check_new(run, intent)
        if row["erased"] and not before["erased"]:
            erasure.check_erased(run, intent, before)
            run.tally["erased on request" if run.erasing else "erased by retention"] += 1
        outcomes.check_outcome(run, intent, before)
        outcomes.check_next_step(intent)
        budgets.check_charge(intent)

    def commit_seen(self, open_counts):
        """Comes once every row of a commit has been seen, since they draw on the same budgets."""
        quotas.check_counts(self._run, open_counts)
        while self._judged:
            intent = self._judged.pop()
            budgets.check_limits(self._run, intent, counting_held=True)
            owners.check_budget(self._run, intent, counting_held=True)

    def moved(self, intent):
        """Comes once the whole commit has been seen, since one effect in it can stop another."""
        if intent.row["cause"]["code"] == "possible_duplicate" and not intent.row["attempts"]:
            repeats.check_stop_as_duplicate(self._run, intent)
            self._run.tally["stopped by a twin"] += not intent.kind.unique and not intent.undoes

    def admitted(self, intent, *, anew):
        """It is not admitted `anew` if it has had its purpose all along."""
        authority.check_permitted(self._run, intent)
        tenants.check_admission(self._run, intent)
        twins.check_admission(self._run, intent)
        if intent.known:
            owners.join(self._run, intent, intent.known.owner)
        if anew:
            repeats.check_rivals_at_admission(self._run, intent)
        if intent.row["held"] or intent in self._begun:
            budgets.check_limits(self._run, intent, counting_held=True)
        if intent in self._begun:
            self._begun.remove(intent)
            self._attempted(intent, spends=True)
            intent.is_attempted_at_admission = True
            self._run.tally["attempted at admission"] += 1

    def _attempted(self, intent, *, spends):
        owners.check_known(self._run, intent, "was attempted")
        authority.check_attempt(self._run, intent)
        tenants.check_attempt(self._run, intent)
        pacing.check_attempt(self._run, intent)
        authority.check_pin(self._run, intent)
        repeats.check_resend(self._run, intent)
        repeats.check_rivals_at_attempt(self._run, intent)
        twins.check_attempt(self._run, intent)
        if spends:
            budgets.check_limits(self._run, intent, counting_held=False)
            owners.check_budget(self._run, intent, counting_held=False)

    # Once the faults have stopped and nothing is left to do

    def at_rest(self):
        assert not self._begun, "an attempt at admission was never judged"
        for intent in self._run.admitted():
            outcomes.check_ending(intent)
            outcomes.check_last_word(self._run, intent)
