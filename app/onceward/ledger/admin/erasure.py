"""Erases payloads: those that are past their retention, and a subject's or a tenant's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from onceward.contract.audit import Erase, Erasure, Left
from onceward.contract.primitives import format_duration
from onceward.contract.problems import Invalid
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.admin import erasure
from onceward.domain.authority.principals import Credential
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE
from onceward.domain.limits import budgets, windows
from onceward.ledger.admin import raises, recount_steps
from onceward.ledger.admin.erasable import Selection, effects_of, refusals_of
from onceward.ledger.core import journal
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import UseCase, reads, writes
from onceward.ledger.steps.step import require_whole_history
from onceward.store.engine.database import Database
from onceward.store.engine.dialect import Access
from onceward.store.queries import effects, group_steps
from onceward.store.queries.delivery import tickets
from onceward.store.queries.effects import Stored
from onceward.store.queries.history import retention

MOST_AT_ONCE = 100
MOST_EXAMINED = 1000
_LONGEST_TRANSACTION = timedelta(minutes=10)


@dataclass(slots=True)
class _Erased:
    erased: int = 0
    left: list[Left] = field(default_factory=list)
    budgets: set[str] = field(default_factory=set)


@reads
def as_allowed(uow: UnitOfWork, credential: Credential, request: Erase) -> tuple[str, Erase]:
    """The admin's name, and the request within their tenants."""
    admin = uow.caller(credential, Role.ADMIN)
    tenant = admin.tenant_meant(request.tenant)
    if not admin.oversees(tenant):
        raise Invalid.at("tenant", f"name one of the tenants of {admin.name}")
    return admin.name, request.model_copy(update={"tenant": tenant})


def erase_subject(ledger: Ledger, database: Database, actor: str, request: Erase) -> Erasure:
    selection = Selection(request.subject, request.tenant)
    done = erase_selected(ledger, selection, actor, request.reason, preview=request.preview)
    if not request.preview:
        database.dialect.drop_old_pages()
    return done


def erase_selected(
    ledger: Ledger, selection: Selection, actor: str, reason: str, *, preview: bool
) -> Erasure:
    """Runs many short transactions on this thread. If it breaks off, a repeat does the rest."""
    ids, total = effects_of(ledger, selection), _Erased()
    # Refusals go first, because once the effects are erased nothing says whose they were.
    refusals = refusals_of(ledger, selection, set(ids))
    if not preview:
        for start in range(0, len(refusals), MOST_AT_ONCE):
            ledger.run(_erase_refusals, refusals[start : start + MOST_AT_ONCE], actor, reason)
    erase = UseCase(Access.READ if preview else Access.WRITE, _erase_effects)
    for start in range(0, len(ids), MOST_AT_ONCE):
        done = ledger.run(erase, ids[start : start + MOST_AT_ONCE], actor, reason)
        total.erased += done.erased
        total.left += done.left
        total.budgets |= done.budgets
    if not preview:
        while ledger.run(recount_steps.drop_leftovers) or ledger.run(forget_idle_shares):
            pass
    return Erasure(
        preview=preview,
        effects=total.erased,
        refusals=len(refusals),
        left=total.left,
        budgets=sorted(total.budgets),
    )


@reads
def has_outlived(uow: UnitOfWork) -> bool:
    """Whether `purge` has anything to do. Asking first spares an idle service the write lock."""
    return any(_outlived(uow, 1)) or bool(tickets.outlived(uow.tx, 1))


@writes
def purge(uow: UnitOfWork) -> None:
    if old_tickets := tickets.outlived(uow.tx, MOST_EXAMINED):
        tickets.forget(uow.tx, old_tickets)
    if not (kept_for := uow.catalog.config.retention):
        return
    reason = f"Payloads are kept for {format_duration(kept_for)}."
    ids, refusals = _outlived(uow, MOST_AT_ONCE)
    # One may have changed between being found and being locked.
    locked = effects.by_id(uow.tx, ids, lock=True)
    old = [each for each in locked if each.effect.updated_at < uow.now - kept_for]
    _erase_stored(uow, old, SERVICE, reason)
    _erase_refusals.work(uow, refusals, SERVICE, reason)


@writes
def forget_idle_shares(uow: UnitOfWork) -> bool:
    """A share's name may be a person's. It goes once its total limits nothing."""
    raises.forget_past(uow)
    still_read = uow.now - _LONGEST_TRANSACTION
    return any(
        retention.drop_idle_shares(
            uow.tx, budget.key, windows.oldest_period(budget, still_read), MOST_AT_ONCE
        )
        for budget in uow.catalog.budgets
        if budget.has_idle_lines
    )


def _outlived(uow: UnitOfWork, most: int) -> tuple[list[str], list[int]]:
    """The ids of the effects, and the positions of the refusals, that are past retention."""
    if uow.tx.hold or not (kept_for := uow.catalog.config.retention):
        return [], []
    limit = uow.now - kept_for
    refusals = retention.kept_refusals(uow.tx, 0, most)
    old_refusals = [each.position for each in refusals if each.at < limit]
    return retention.finished_before(uow.tx, limit, most), old_refusals


@writes
def _erase_refusals(uow: UnitOfWork, positions: Sequence[int], actor: str, reason: str) -> None:
    notes = [
        journal.Note(
            stream, EventKind.ERASED, actor, EventData(reason=reason, record={"refusals": count})
        )
        for stream, count in Counter(retention.drop_refusals(uow.tx, positions)).items()
    ]
    journal.write(uow, *notes)


def _erase_effects(uow: UnitOfWork, ids: Sequence[str], actor: str, reason: str) -> _Erased:
    require_whole_history(uow)  # `restored` cannot put an erased effect in doubt.
    return _erase_stored(uow, effects.by_id(uow.tx, ids, lock=True), actor, reason)


def _erase_stored(uow: UnitOfWork, locked: Sequence[Stored], actor: str, reason: str) -> _Erased:
    """In a transaction that only reads, it is a preview."""
    # Read under the rows' locks, which the admission of a dependant takes too.
    uses = retention.uses(uow.tx, [each.effect.id for each in locked])
    # A budget may come to cover another type, and one that was removed may be put back.
    shared = uow.every_per()
    done, drafts = _Erased(), []
    for stored in locked:
        effect = stored.effect
        if need := erasure.need_for(effect, **uses[effect.id]):
            done.left.append(Left(id=effect.id, state=effect.state, why=need))
        elif not effect.erased:
            drafts.append(draft := uow.open(stored))
            erasure.erase(draft, uow.context(effect), shared, actor, reason)
            done.budgets |= _budgets_that_remember(uow, draft)
    done.erased = len(drafts)
    if drafts and uow.tx.access is not Access.READ:
        save(uow, drafts)
        ids = [draft.effect.id for draft in drafts]
        retention.drop_payloads(uow.tx, ids)
        group_steps.forget_reasons_for(uow.tx, ids)
        tickets.forget_those_of(uow.tx, ids)  # A report's digest could confirm a guess at it.
    return done


def _budgets_that_remember(uow: UnitOfWork, draft: Draft) -> set[str]:
    """The budgets whose current totals must keep the share's name, or be given back."""
    effect = draft.original
    shared = [each for each in uow.catalog.budgets_for(effect.type) if each.has_per]
    before = budgets.draws_of(uow.context(effect), shared)
    after = budgets.draws_of(uow.context(draft.effect), shared)
    used = dict(budgets.counted(effect, before, uow.now))
    return {
        draw.budget.name
        for draw in before
        if draw not in after and any(used.get(line) for line in draw.current_lines(uow.now))
    }
