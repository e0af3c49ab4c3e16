"""Puts each past proposal through the checks of an admission, under the new configuration."""

from contextlib import suppress
from dataclasses import replace

from onceward.catalog.catalog import Catalog
from onceward.catalog.effect_type import EffectType
from onceward.contract.problems import OncewardError
from onceward.contract.vocabulary import Outcome, Role, State
from onceward.domain.admission import checks
from onceward.domain.admission.checks import Lookalikes
from onceward.domain.authority import policy, recent
from onceward.domain.authority.authorization import Authority
from onceward.domain.authority.budgets import Funds
from onceward.domain.authority.principals import EVERYTHING, Principal
from onceward.domain.effect.context import Context
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.ledger.admission import intake
from onceward.rehearsal.decision import Decision, Kind
from onceward.rehearsal.replay.books import Books, Course, Entry
from onceward.rehearsal.replay.findings import Finding, Gap
from onceward.rehearsal.replay.past import Past
from onceward.rehearsal.replay.raises import PastRaises
from onceward.rehearsal.replay.retries import Retries

_ROLES = Role.AGENT, Role.OPERATOR


class Judge:
    def __init__(self, catalog: Catalog, books: Books, raises: PastRaises) -> None:
        self._catalog, self._books, self._raises = catalog, books, raises
        self._retries = Retries(catalog)

    def count(self, past: Past) -> None:
        """Lets an effect count as it really did, without judging it."""
        effect = past.effect
        self._books.advance(effect.admitted_at)
        if past.type and (past.was.admits or not self._catalog.limits_on_facts(effect.type)):
            entry = self._books.entry_for(_context(past, effect, past.type), past.groups)
            draws = [] if effect.awaits_facts else entry.draws
            self._books.add(replace(entry, draws=draws), Course.taken_by(effect))
        if effect.rejected_at:
            self._books.add_rejection(effect, effect.rejected_at)

    def keys_of(self, past: Past) -> list[int]:
        """The keys that judging it will look up."""
        with suppress(OncewardError):
            if not self._gap_in(past):
                context = self._proposed_anew(past)
                context.effect.facts = past.effect.facts
                return list(self._books.entry_for(context, {}).keys)
        return []

    def judge(self, past: Past) -> Finding:
        real, was = past.effect, past.was
        gap = self._gap_in(past)
        if gap or was.kind is Kind.PRECONDITION_FAILED:  # The provider would have said no again.
            self.count(past)
            return Finding(real, was, gap or was)
        if first := self._retries.first_of(real):
            return Finding(real, was, Decision(kind=Kind.DUPLICATE), repeats=first)
        self._books.advance(real.admitted_at)
        effect = real
        try:
            context = self._proposed_anew(past)
            effect = context.effect
            entry, now = self._admit(context)
            if (
                real.facts is not None
            ):  # As in the service, it must pass without them and with them.
                effect.facts = real.facts
                entry, now = self._admit(context)
        except OncewardError as refusal:
            return Finding(effect, was, Decision.refusing(refusal.problem))
        self._books.add(entry, _course(past, now))
        if real.rejected_at and (now.requirements or not was.requirements):
            self._books.add_rejection(effect, real.rejected_at)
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
        context = _context(past, effect, effect_type)
        intake.describe_in(context, effect_type, self._catalog)
        return context

    def _admit(self, context: Context) -> tuple[Entry, Decision]:
        catalog, books, effect, now = self._catalog, self._books, context.effect, context.now
        settings, rules = catalog.types[effect.type].settings, catalog.rules_for(effect.type)
        entry = books.entry_for(context, {})
        neighbours, groups = books.neighbours(entry)
        everyone = [*neighbours, *(each for members in groups.values() for each in members)]
        effect.admitted_at = recent.joining_time(effect, everyone, now)
        rejections = books.rejections(effect)
        decision = policy.evaluate(context, settings, rules, neighbours, rejections, groups)
        # Scopes are no part of a configuration, so they stop nothing here.
        principals = {effect.principal: Principal(effect.principal, _ROLES, (EVERYTHING,))}
        rival = books.rival_of(effect)
        others = Lookalikes(rivals=[replace(effect, id=rival)] if rival else [], twins=())
        draws, totals = [draw for draw, _ in entry.draws], books.totals(entry, now)
        raises = self._raises.on(draws, now)
        funds = Funds(catalog.budgets_for(effect.type), draws, totals, now, raises)
        draft = Draft(effect, settings, now)
        checks.admit(draft, Authority(principals, decision), others, funds, is_confined=False)
        return entry, Decision.admitting(draft.effect.requirements)


def _context(past: Past, effect: Effect, effect_type: EffectType) -> Context:
    scale = effect_type.spec.currency_decimals
    return Context(effect, effect.admitted_at, past.after, effect_type.vars, scale)


def _course(past: Past, now: Decision) -> Course:
    """It goes as it really went, unless only the old rules kept it back. Then it goes at once."""
    effect, was = past.effect, past.was
    waited_in_vain = effect.state in (State.PENDING, State.REJECTED, State.EXPIRED)
    is_freed = bool(was.requirements) and not now.requirements and waited_in_vain
    return Course([effect.admitted_at]) if is_freed or not was.admits else Course.taken_by(effect)
