"""Puts each past proposal through the checks of an admission, under the new configuration."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from onceward.catalog.catalog import Catalog
from onceward.catalog.effect_type import EffectType
from onceward.contract.problems import OncewardError
from onceward.contract.vocabulary import Outcome, Role, State
from onceward.domain.admission import checks
from onceward.domain.admission.checks import Lookalikes
from onceward.domain.authority import policy
from onceward.domain.authority.authorization import Authority
from onceward.domain.authority.principals import EVERYTHING, Principal
from onceward.domain.effect.context import Context
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import recent
from onceward.domain.limits.budgets import Funds
from onceward.ledger.admission import intake
from onceward.rehearsal.decision import Decision, Kind
from onceward.rehearsal.replay.findings import Finding, Gap
from onceward.rehearsal.replay.past import Past
from onceward.rehearsal.replay.raises import PastRaises
from onceward.rehearsal.replay.retries import Retries
from onceward.rehearsal.replay.running_totals import Course, Entry, RunningTotals

_ROLES = Role.AGENT, Role.OPERATOR


class Judge:
    def __init__(self, catalog: Catalog, totals: RunningTotals, raises: PastRaises) -> None:
        self._catalog, self._totals, self._raises = catalog, totals, raises
        self._retries = Retries(catalog)
        self._unread: list[tuple[datetime, int, Callable[[], Finding]]] = []

    def count(self, past: Past) -> None:
        """Lets an effect count as it really did, without judging it."""
        effect = past.effect
        self._totals.advance(effect.admitted_at)
        if past.type and (past.was.admits or not self._catalog.limits_on_facts(effect.type)):
            context = _context(past, effect, past.type)
            entry = self._totals.entry_for(context, past.type.settings.facts, past.groups)
            draws = [] if effect.awaits_facts else entry.draws
            self._totals.add(replace(entry, draws=draws), Course.taken_by(effect))
        if effect.rejected_at:
            self._totals.add_rejection(effect, effect.rejected_at)

    def keys_of(self, past: Past) -> list[int]:
        """The keys that judging it will look up."""
        with suppress(OncewardError):
            if not self._gap_in(past):
                context = self._proposed_anew(past)
                context.effect.facts = past.effect.facts
                return list(self._entry_for(context).keys)
        return []

    def judge_all(self, pasts: Iterable[Past]) -> Iterator[Finding]:
        """As in the service, limits on facts are judged when the facts came in."""
        for turn, past in enumerate(pasts):
            while self._unread and self._unread[0][0] <= past.effect.admitted_at:
                yield heapq.heappop(self._unread)[2]()
            if finding := self._begin(past, turn):
                yield finding
        while self._unread:
            yield heapq.heappop(self._unread)[2]()

    def _begin(self, past: Past, turn: int) -> Finding | None:
        """None if it passes without its facts, and now waits for them."""
        real, was = past.effect, past.was
        gap = self._gap_in(past)
        if gap or was.kind is Kind.PRECONDITION_FAILED:  # The provider would have said no again.
            self.count(past)
            return Finding(real, was, gap or was)
        if first := self._retries.first_of(real):
            return Finding(real, was, Decision(kind=Kind.DUPLICATE), repeats=first)
        self._totals.advance(real.admitted_at)
        effect = real
        try:
            context = self._proposed_anew(past)
            effect = context.effect
            entry, now = self._admit(context)
        except OncewardError as refusal:
            return Finding(effect, was, Decision.refusing(refusal.problem))
        if real.facts is None:
            return self._enter(past, entry, now, context.now)
        leave = self._totals.join(entry)
        if not (real.facts_judged_at and self._catalog.limits_on_facts(real.type)):
            return self._finish(past, context, leave)
        effect.facts_judged_at = real.facts_judged_at
        then = replace(context, now=real.facts_judged_at)
        finish: Callable[[], Finding] = partial(self._finish, past, then, leave)
        heapq.heappush(self._unread, (real.facts_judged_at, turn, finish))
        return None

    def _finish(self, past: Past, context: Context, leave: Callable[[], None]) -> Finding:
        leave()
        self._totals.advance(context.now)
        context.effect.facts = past.effect.facts
        try:
            entry, now = self._admit(context)
        except OncewardError as refusal:
            return Finding(context.effect, past.was, Decision.refusing(refusal.problem))
        return self._enter(past, entry, now, context.now)

    def _enter(self, past: Past, entry: Entry, now: Decision, at: datetime) -> Finding:
        real, was, effect = past.effect, past.was, entry.effect
        self._totals.add(entry, _course(past, now, at))
        if real.rejected_at and (now.requirements or not was.requirements):
            self._totals.add_rejection(effect, real.rejected_at)
        if not past.type:
            self._retries.add(real)
        return Finding(effect, was, now)

    def _gap_in(self, past: Past) -> Gap | None:
        effect = past.effect
        if not past.is_kept:
            return Gap.ERASED if past.type else Gap.NOT_KEPT
        if effect.type not in self._catalog.types:
            return Gap.TYPE_GONE
        if any(each.erased for each in past.after.values()):
            return Gap.ERASED
        needed = {
            name for each in self._catalog.limits_on_facts(effect.type) for name in each.facts
        }
        read = past.type.settings.facts if past.type and effect.facts is not None else frozenset()
        lacks_facts = effect.awaits_facts or not needed <= read
        return (
            Gap.NO_FACTS if lacks_facts and past.was.kind is not Kind.PRECONDITION_FAILED else None
        )

    def _proposed_anew(self, past: Past) -> Context:
        """The effect before anything was read or decided. Raises if its type now refuses it."""
        effect_type, effect = self._catalog.types[past.effect.type], past.effect.copy()
        effect.state, effect.outcome, effect.version = State.PENDING, Outcome.NOT_HAPPENED, 0
        effect.votes, effect.attempts, effect.result, effect.halt = (), (), None, None
        effect.held, effect.spent_at, effect.facts_judged_at = True, (), None
        effect.updated_at = effect.admitted_at
        effect.type_version, effect.provider = effect_type.version, effect_type.spec.provider
        effect.owner, effect.facts = effect_type.spec.owner, None
        if past.type is None or past.type.version != effect_type.version:
            effect.params = effect_type.normalize(effect.params)
        self._catalog.provider_for(effect.provider, past.tenant)
        context = _context(past, effect, effect_type)
        intake.describe_in(context, effect_type, self._catalog)
        return context

    def _entry_for(self, context: Context) -> Entry:
        declared = self._catalog.types[context.effect.type].settings.facts
        return self._totals.entry_for(context, declared, {})

    def _admit(self, context: Context) -> tuple[Entry, Decision]:
        catalog, totals, effect, now = self._catalog, self._totals, context.effect, context.now
        settings, rules = catalog.types[effect.type].settings, catalog.rules_for(effect.type)
        entry = self._entry_for(context)
        neighbours, groups = totals.neighbours(entry)
        if not effect.facts_judged_at:  # Otherwise it keeps the place that it was admitted in.
            everyone = [*neighbours, *(each for members in groups.values() for each in members)]
            effect.admitted_at = recent.joining_time(effect, everyone, now)
        rejections = totals.rejections(effect)

        def members(group: recent.Group, *_: object) -> Sequence[recent.Neighbour]:
            return groups.get(group.name, ()) if group.per else neighbours

        decision = policy.evaluate(context, settings, rules, members, rejections)
        # Scopes and tenants are no part of a configuration, so they stop nothing here.
        tenants = (effect.tenant,) if effect.tenant else ()
        principals = {
            effect.principal: Principal(effect.principal, _ROLES, (EVERYTHING,), tenants=tenants)
        }
        rival = totals.rival_of(effect)
        others = Lookalikes(rivals=[replace(effect, id=rival)] if rival else [], twins=())
        draws, lines = [draw for draw, _ in entry.draws], totals.lines(entry, now)
        raises = self._raises.on(draws, now)
        funds = Funds(catalog.budgets_for(effect.type), draws, lines, now, raises)
        draft = Draft(effect, settings, now)
        checks.admit(draft, Authority(principals, decision), others, funds, is_confined=False)
        return entry, Decision.admitting(draft.effect.requirements)


def _context(past: Past, effect: Effect, effect_type: EffectType) -> Context:
    scale = effect_type.spec.currency_decimals
    return Context(effect, effect.admitted_at, past.after, effect_type.vars, scale, past.tenant)


def _course(past: Past, now: Decision, at: datetime) -> Course:
    """It goes as it really went, unless only the old rules kept it back. Then it goes at once."""
    effect, was = past.effect, past.was
    waited_in_vain = effect.state in (State.PENDING, State.REJECTED, State.EXPIRED)
    is_freed = bool(was.requirements) and not now.requirements and waited_in_vain
    return Course([at]) if is_freed or not was.admits else Course.taken_by(effect)
