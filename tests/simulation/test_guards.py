"""The simulation can fail: with any one guard taken out, the checker finds a broken promise."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.tenant_fields import TenantTemplate
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.admission import checks, duplicates, runs, twins
from onceward.domain.authority import authorization
from onceward.domain.delivery import attempts, recovery
from onceward.domain.delivery.pacing import Pacer
from onceward.domain.delivery.tickets import Ticket
from onceward.domain.effect import seen
from onceward.domain.effect.model import Effect
from onceward.domain.effect.states import UNSENT
from onceward.domain.limits import budgets, facts, fitting, raises, recent, windows
from onceward.domain.tenants import acting
from onceward.executors.http.lookup.links import Link
from onceward.executors.mcp import transport
from onceward.executors.mcp.answer import McpAnswer
from onceward.executors.mcp.pins import pin_of
from onceward.ledger.admin import recount
from onceward.ledger.admission import first_attempts, twin_search
from onceward.ledger.core.ending import Ending
from onceward.ledger.steps import compensate
from onceward.store.queries.delivery import tickets
from tests.simulation.checks.tenants import PROMISE as OWN_ACCOUNT
from tests.simulation.rig import open_rig
from tests.simulation.rules import TIMEOUT
from tests.simulation.run import simulate
from tests.simulation.themes import (
    BUDGETS,
    COMPENSATION,
    FACTS,
    IDENTITY,
    PAGES,
    RECENT,
    RECOVERY,
    RUNS,
    TASKS,
    TENANTS,
    TOOLS,
    WORKERS,
    seeds_of,
)
from tests.simulation.tool_server import TOOL

pytestmark = pytest.mark.slow


def keys_last_for_ever(patch):
    key_deadline = recovery.key_deadline

    def lenient(effect, settings, lease=None):
        lifetime = settings.key_lifetime and settings.key_lifetime * 1000
        return key_deadline(effect, replace(settings, key_lifetime=lifetime), lease)

    patch.setattr(recovery, "key_deadline", lenient)


def absence_is_trusted_when_the_lease_ends(patch):
    patch.setattr(recovery, "settled_at", lambda effect, _: effect.attempts[-1].lease_until)


def any_answer_counts_for_the_latest_attempt(patch):
    observe = attempts.observe

    def unfenced(draft, _, *answer):
        observe(draft, len(draft.effect.attempts), *answer)

    patch.setattr(attempts, "observe", unfenced)


def only_the_latest_attempt_can_be_in_doubt(patch):
    forgetful = property(
        lambda effect: any(each.may_have_happened for each in effect.attempts[-1:])
    )
    patch.setattr(Effect, "in_doubt", forgetful)


def admission_is_authority_enough(patch):
    lenient = SimpleNamespace(**{**vars(authorization), "reassess": lambda *_: True})
    patch.setattr(checks, "authorization", lenient)


def budgets_always_have_room(patch):
    patch.setattr(fitting, "require_room", lambda *_, **__: None)


def a_rolling_window_reaches_half_as_far(patch):
    reach = windows._reach
    patch.setattr(windows, "_reach", lambda budget: reach(budget) / 2)
    # Their caches would hide the fault now, and keep it for later runs.
    for cached in (windows.oldest_period, windows.present_window):
        patch.setattr(windows, cached.__name__, cached.__wrapped__)


def a_raise_outlasts_its_time(patch):
    patch.setattr(raises.Raise, "lasts", lambda lifted, _: not lifted.terms.ended_at)


def only_admission_looks_for_the_same_identity(patch):
    patch.setattr(duplicates, "stop_if_done_by_rival", lambda *_: False)


def a_replaced_compensation_is_never_looked_at_again(patch):
    patch.setattr(duplicates, "earlier_compensation", lambda _: None)


def a_link_keeps_one_value_for_each_name(patch):
    link_to = Link.to

    def lossy(target):
        link = link_to(target)
        return replace(link, query=urlencode(link.members))

    patch.setattr(Link, "to", lossy)


def a_recount_reads_erased_parameters(patch):
    patch.setattr(budgets, "shares_to_keep", lambda *_: {})
    patch.setattr(recount, "_predecessor", lambda *_: None)


def recent_counts_only_the_effect_itself(patch):
    total = recent.total
    patch.setattr(recent, "total", lambda own, _, window: total(own, (), window))


def nothing_waits_for_its_facts(patch):
    patch.setattr(facts, "are_awaited", lambda *_: False)


def facts_are_judged_only_once(patch):
    patch.setattr(facts, "need_judging", lambda draft, *_: _has_first_facts(draft))


def _has_first_facts(draft):
    return draft.effect.state in UNSENT and draft.effect.facts and not draft.original.facts


def a_group_is_ordered_by_admission(patch):
    take_place = facts.take_place
    patch.setattr(facts, "take_place", lambda effect, _: take_place(effect, effect.admitted_at))


def a_replaced_instance_may_still_commit(patch):
    is_replay = runs.is_replay

    def unfenced(run, commit):
        return is_replay(run, commit.model_copy(update={"epoch": run.epoch}))

    patch.setattr(runs, "is_replay", unfenced)


def hide_twins(patch, check, when):
    """The check of that name is given no twins for the drafts that `when` picks."""
    original = getattr(checks, check)

    def blind(draft, authority, others, *rest):
        return original(
            draft, authority, others._replace(twins=()) if when(draft) else others, *rest
        )

    patch.setattr(checks, check, blind)


def a_retry_with_no_key_is_new(patch):
    patch.setattr(twin_search, "replayed_twin", lambda *_: None)
    hide_twins(
        patch, "admit", lambda draft: draft.effect.key_is_derived and not draft.original.version
    )


def a_retry_with_a_new_key_is_new(patch):
    hide_twins(patch, "admit", lambda draft: not draft.original.version)


def an_amendment_looks_for_no_twin(patch):
    hide_twins(
        patch, "admit", lambda draft: draft.original.version and draft.original.state in UNSENT
    )


def a_redelivery_looks_for_no_twin(patch):
    hide_twins(patch, "admit", lambda draft: draft.original.state not in UNSENT)


def an_attempt_looks_for_no_twin(patch):
    hide_twins(patch, "clear_to_send", lambda _: True)


def a_twin_counts_however_it_ended(patch):
    patch.setattr(twins, "_was_done_or_declined", lambda _: True)


def a_tools_error_is_a_refusal(patch):
    meaning = McpAnswer._meaning.fget
    refusing = property(lambda each: ObservationKind.REFUSED if each.is_error else meaning(each))
    patch.setattr(McpAnswer, "_meaning", refusing)


def every_tool_matches_its_pin(patch):
    patch.setattr(transport, "pin_of", lambda _: pin_of(TOOL))


def a_call_with_no_task_has_no_window(patch):
    patch.setattr(twins, "WITHOUT_TASK_OR_KEY", twins.OFF)


def settle_ignores_max_runtime(patch):
    def from_the_lease(effect, settings):
        return max(each.lease_until for each in effect.attempts) + settings.settle

    patch.setattr(recovery, "settled_at", from_the_lease)


def a_key_need_only_outlast_a_resends_first_lease(patch):
    key_deadline = recovery.key_deadline

    def lenient(effect, settings, span=None):
        return key_deadline(effect, settings, timedelta(seconds=TIMEOUT))

    patch.setattr(recovery, "key_deadline", lenient)


def a_repeated_claim_is_a_new_one(patch):
    patch.setattr(tickets, "of_claim", lambda *_: [])


def a_repeated_claim_starts_the_lease_again(patch):
    patch.setattr(Ticket, "seconds_left", lambda ticket, _: ticket.lease.total_seconds())


def a_pacing_has_no_trial(patch):
    patch.setattr(Pacer, "on_trial", False)


def a_pacing_has_no_rate(patch):
    patch.setattr(Pacer, "_spacing", timedelta(microseconds=1))


def a_pacing_ignores_errors(patch):
    patch.setattr(Pacer, "_fail", lambda *_: None)


def a_group_acts_on_what_has_changed_since_its_preview(patch):
    patch.setattr(seen, "require_unchanged", lambda *_: None)


def the_account_is_only_the_address(patch):
    patch.setattr(Provider, "account_id", property(lambda provider: provider.address))


def one_rendering_serves_every_tenant(patch):
    render, first = TenantTemplate.render, {}
    patch.setattr(TenantTemplate, "render", lambda *given: first.setdefault(0, render(*given)))


def a_disabled_tenant_is_still_served(patch):
    patch.setattr(acting, "why_disabled", lambda _: None)


def a_compensation_follows_its_tenant(patch):
    patch.setattr(compensate, "require_same_account", lambda *_: None)


def a_failed_commit_hands_over_its_calls(patch):
    patch.setattr(Ending, "fail", Ending.commit)


def an_attempt_at_admission_ignores_pacings(patch):
    patch.setattr(first_attempts, "_is_unpaced", lambda *_: True)


# Each search starts at a seed that catches the fault. It goes on if a change has moved that seed.
GUARDS = (
    (keys_last_for_ever, "no unsafe repeat", RECOVERY, 132),
    (absence_is_trusted_when_the_lease_ends, "doubt is sticky", PAGES, 12),
    (any_answer_counts_for_the_latest_attempt, "doubt is sticky", RECOVERY, 7733),
    (only_the_latest_attempt_can_be_in_doubt, "doubt is sticky", RECOVERY, 44),
    (admission_is_authority_enough, "authority is current", RECOVERY, 22),
    (budgets_always_have_room, "budgets hold", BUDGETS, 20),
    (a_rolling_window_reaches_half_as_far, "budgets hold", TASKS, 43),
    (a_raise_outlasts_its_time, "budgets hold", TASKS, 43),
    (only_admission_looks_for_the_same_identity, "once for each purpose", IDENTITY, 90),
    (a_replaced_compensation_is_never_looked_at_again, "once for each purpose", COMPENSATION, 125),
    (a_link_keeps_one_value_for_each_name, "doubt is sticky", PAGES, 177),
    (a_recount_reads_erased_parameters, "budgets add up", BUDGETS, 53),
    (recent_counts_only_the_effect_itself, "authority is current", RECENT, 6),
    (nothing_waits_for_its_facts, "limits have their facts", FACTS, 611),
    (facts_are_judged_only_once, "budgets hold", FACTS, 28),
    (a_group_is_ordered_by_admission, "authority is current", FACTS, 303),
    (a_replaced_instance_may_still_commit, "one instance holds a run", RUNS, 8),
    (a_retry_with_no_key_is_new, "once for each content", TASKS, 5),
    (a_retry_with_a_new_key_is_new, "once for each content", TASKS, 5),
    (an_amendment_looks_for_no_twin, "once for each content", TASKS, 197),
    (a_redelivery_looks_for_no_twin, "once for each content", TASKS, 10),
    (an_attempt_looks_for_no_twin, "once for each content", TASKS, 10),
    (a_twin_counts_however_it_ended, "a replay names a twin", TASKS, 27),
    (a_tools_error_is_a_refusal, "doubt is sticky", TOOLS, 575),
    (every_tool_matches_its_pin, "a pin holds", TOOLS, 91),
    (a_call_with_no_task_has_no_window, "once for each content", TOOLS, 69),
    (settle_ignores_max_runtime, "doubt is sticky", WORKERS, 700),
    (a_key_need_only_outlast_a_resends_first_lease, "no unsafe repeat", WORKERS, 1448),
    (a_repeated_claim_is_a_new_one, "a ticket is truthful", WORKERS, 150),
    (a_repeated_claim_starts_the_lease_again, "a ticket is truthful", WORKERS, 40),
    (a_pacing_has_no_trial, "the pace is kept", TOOLS, 25),
    (a_pacing_has_no_rate, "the pace is kept", RECENT, 1117),
    (a_pacing_ignores_errors, "the pace is kept", PAGES, 1),
    (a_group_acts_on_what_has_changed_since_its_preview, "no unsafe repeat", RECOVERY, 55),
    (the_account_is_only_the_address, OWN_ACCOUNT, TENANTS, 362),
    (one_rendering_serves_every_tenant, OWN_ACCOUNT, TENANTS, 351),
    (a_disabled_tenant_is_still_served, "authority is current", TENANTS, 351),
    (a_compensation_follows_its_tenant, OWN_ACCOUNT, TENANTS, 461),
    (a_failed_commit_hands_over_its_calls, "no call without a record", RECOVERY, 2035),
    (an_attempt_at_admission_ignores_pacings, "the pace is kept", TASKS, 2161),
)


@pytest.mark.parametrize(
    ("remove_guard", "promise", "theme", "first"), GUARDS, ids=[each[0].__name__ for each in GUARDS]
)
def test_the_checker_notices_a_missing_guard(monkeypatch, remove_guard, promise, theme, first):
    with open_rig() as rig:
        with monkeypatch.context() as patch:
            remove_guard(patch)
            verdicts = (simulate(rig, seed) for seed in seeds_of(theme, range(first, first + 4000)))
            caught = next((each for each in verdicts if each.broken == promise), None)
        assert caught
        assert f"python -m tests.simulation --first {caught.seed} --count 1" in caught.report()
        assert not simulate(rig, caught.seed).broken
