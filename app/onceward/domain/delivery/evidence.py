"""What a lookup, a read-back, a provider's event or a person's word does to an effect."""

from dataclasses import dataclass, replace
from datetime import datetime

from onceward.contract.primitives import JsonObject, format_duration
from onceward.contract.values import Evidence
from onceward.contract.vocabulary import (
    CauseCode,
    EventKind,
    EvidenceKind,
    Outcome,
    Shows,
    Source,
    State,
)
from onceward.domain.delivery import doubt, recovery, schedule
from onceward.domain.delivery.calls import Finding
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE, Effect, Fate
from onceward.domain.effect.states import UNSENT
from onceward.domain.effect.type_settings import TypeSettings

_FOUND = (Shows.EXISTS, Shows.VERIFIED, Shows.SEVERAL)
_TAKEN = (Outcome.ACCEPTED, Outcome.HAPPENED)


@dataclass(frozen=True, slots=True)
class Inquiry:
    """What was asked about, and when. The effect may have moved on before the answer came."""

    ref: str
    begun_at: datetime
    by: str = SERVICE
    asked: Effect | None = None
    """The effect as it stood then, which says what a read-back was reading."""
    reason: str | None = None


def weigh(draft: Draft, finding: Finding, inquiry: Inquiry) -> None:
    effect = draft.effect
    if inquiry.ref != effect.ref:
        _weigh_for_earlier_ref(draft, finding, inquiry)
        return
    if _is_outdated_read(draft, finding, inquiry) or _is_outdated_event(effect, finding):
        return
    finding = _as_far_as_trusted(draft, finding, inquiry)
    draft.checked_at = inquiry.begun_at
    if finding.source is Source.LOOKUP:
        effect.looked_up_after = len(effect.attempts)
    if finding.shows in _FOUND and effect.outcome is Outcome.NOT_HAPPENED:
        doubt.set_fate(effect, Fate.UNKNOWN, lambda attempt: attempt.ref == effect.ref)
    match finding.shows:
        case Shows.EXISTS | Shows.VERIFIED:
            # A read-back gives no result of its own. It has found the object that `result` names.
            accept(draft, effect.result if finding.source is Source.READ_BACK else finding.result)
        case Shows.SEVERAL:
            suspect_duplicate(draft, finding.message)
        case Shows.FAILED:
            _fail(draft, finding, inquiry)
        case Shows.ABSENT:
            _absent(draft, finding.message)
    if finding.shows is not Shows.VERIFIED and not finding.credentials:
        _give_up_if_overdue(draft, finding, inquiry)
    _record(draft, finding, inquiry)
    if finding.shows is Shows.VERIFIED:
        _verify(draft, finding.message, inquiry.by)
    verify_if_acceptance_suffices(draft)


def of_finding(finding: Finding, at: datetime, by: str) -> Evidence:
    return Evidence(
        source=finding.source,
        shows=finding.shows,
        at=at,
        message=finding.message,
        by=by if finding.source is Source.HUMAN else None,
        receipt=finding.receipt,
    )


def is_asserted(effect: Effect, settings: TypeSettings) -> bool:
    """Whether its outcome rests on a person's word. An erased effect's cause still tells."""
    by_evidence = effect.cause.code in (CauseCode.EVIDENCE_VERIFIED, CauseCode.EVIDENCE_FAILED)
    confirmed = by_evidence and settings.evidence is EvidenceKind.HUMAN
    return confirmed or effect.cause.code is CauseCode.RESOLVED


def accept(draft: Draft, result: JsonObject | None) -> None:
    """Records that the provider has the effect."""
    effect = draft.effect
    if effect.outcome in _TAKEN:
        effect.result = effect.result or result
        return
    believed_undone = effect.outcome is Outcome.NOT_HAPPENED
    effect.outcome, effect.accepted_at, effect.result = Outcome.ACCEPTED, draft.now, result
    if believed_undone:
        message = "The provider has this effect, which was recorded as not happened."
        draft.move(State.DEAD_LETTER, CauseCode.CONTRADICTED, message)
    elif not effect.disputed:
        draft.move(State.OBSERVED, CauseCode.ACCEPTED, "The provider accepted it.")


def suspect_duplicate(draft: Draft, message: str) -> None:
    effect = draft.effect
    if effect.outcome not in _TAKEN:
        effect.outcome, effect.accepted_at = Outcome.ACCEPTED, draft.now
    if effect.cause.code is not CauseCode.POSSIBLE_DUPLICATE:
        draft.move(State.DEAD_LETTER, CauseCode.POSSIBLE_DUPLICATE, message)


def verify_if_acceptance_suffices(draft: Draft) -> None:
    if draft.effect.state is State.OBSERVED and draft.settings.evidence is EvidenceKind.ACCEPTANCE:
        _verify(draft, "The provider accepted it, which is all that its type requires.", SERVICE)


def declare_overdue(draft: Draft) -> None:
    within = format_duration(draft.settings.evidence_within)
    message = f"The provider accepted it, but no evidence verified it within {within}."
    draft.move(State.DEAD_LETTER, CauseCode.EVIDENCE_OVERDUE, message)


def _verify(draft: Draft, message: str, by: str) -> None:
    effect, settings = draft.effect, draft.settings
    if effect.disputed and effect.outcome is not Outcome.HAPPENED:
        effect.outcome = Outcome.HAPPENED
        draft.record(EventKind.EVIDENCE, by, evidence=effect.evidence)
    elif not effect.disputed and effect.cause.code is not CauseCode.EVIDENCE_VERIFIED:
        if settings.watch and settings.evidence is EvidenceKind.READ_BACK:
            effect.watch_until = draft.now + settings.watch
        draft.move(State.VERIFIED, CauseCode.EVIDENCE_VERIFIED, message)
        draft.record(EventKind.VERIFIED, by)


def _fail(draft: Draft, finding: Finding, inquiry: Inquiry) -> None:
    """Failure settles only the attempts that the provider deduplicated with the failed one."""
    effect, message = draft.effect, finding.message
    if effect.outcome is Outcome.NOT_HAPPENED:
        # Once the failure is noted, an older report of the same object contradicts nothing. It is
        # not noted while another attempt is to come, since a report might then be of that one.
        effect.failure_seen = effect.failure_seen or effect.state not in UNSENT
        return
    if effect.failure_seen and effect.outcome is Outcome.UNKNOWN:
        return
    accepted = {each.series for each in effect.attempts if each.fate is Fate.ACCEPTED}
    candidates = accepted or {each.series for each in effect.attempts if each.may_have_happened}
    if len(candidates) == 1 and not _may_be_of_another(draft, finding, inquiry):
        doubt.set_fate(effect, Fate.FAILED, lambda each: each.series in candidates)
    effect.failure_seen, effect.doubted_by_verdict = True, False
    effect.outcome = Outcome.UNKNOWN if effect.in_doubt else Outcome.NOT_HAPPENED
    if effect.state is State.VERIFIED:
        message = f"It was verified, and has since failed. {message}"
        draft.move(State.DEAD_LETTER, CauseCode.CONTRADICTED, message)
    elif effect.disputed:
        return
    elif effect.in_doubt:
        message = f"{message} Another attempt may still have happened."
        draft.move(State.DEAD_LETTER, CauseCode.EVIDENCE_FAILED, message)
    else:
        draft.move(State.FAILED, CauseCode.EVIDENCE_FAILED, message)


def _may_be_of_another(draft: Draft, finding: Finding, inquiry: Inquiry) -> bool:
    """Whether the object that failed could be one of several that share the `ref`."""
    effect, settings = draft.effect, draft.settings
    if effect.cause.code is CauseCode.POSSIBLE_DUPLICATE:
        return True
    series = {each.series for each in effect.attempts if each.ref == effect.ref}
    if len(series) <= 1 or (finding.result and finding.result == effect.result):
        return False
    if finding.source is Source.LOOKUP:
        return not settings.trust_absence or inquiry.begun_at < recovery.settled_at(
            effect, settings
        )
    return finding.source is Source.WEBHOOK


def _absent(draft: Draft, message: str) -> None:
    effect = draft.effect
    if effect.outcome is Outcome.NOT_HAPPENED:
        return
    if effect.outcome is Outcome.UNKNOWN and not effect.accepted_at:
        doubt.rule_out(effect)
        doubt.end(draft, CauseCode.ABSENT, message)
        return
    # If the provider once had it, it may have been deleted since, so absence rules nothing out.
    # If only an operator said that it happened, absence overturns that.
    if not effect.accepted_at:
        doubt.rule_out(effect)
    effect.outcome = Outcome.UNKNOWN if effect.accepted_at else Outcome.NOT_HAPPENED
    if not effect.disputed:
        message = "A lookup finds nothing of an effect that was recorded as done."
        draft.move(State.DEAD_LETTER, CauseCode.CONTRADICTED, message)


def _is_outdated_read(draft: Draft, finding: Finding, inquiry: Inquiry) -> bool:
    """A slow read must not overwrite what a later read or event has shown."""
    effect, asked, last = draft.effect, inquiry.asked, draft.effect.evidence
    if finding.source is not Source.READ_BACK:
        return False
    if asked and (asked.accepted_at, asked.result) != (effect.accepted_at, effect.result):
        return True  # It may have read another object than the one that is followed now.
    if last is None or inquiry.begun_at > last.at or finding.shows is Shows.FAILED:
        return False
    failed_meanwhile = effect.failure_seen and asked is not None and not asked.failure_seen
    return failed_meanwhile or last.shows is Shows.FAILED


def _is_outdated_event(effect: Effect, finding: Finding) -> bool:
    """Events come in any order, so one with no final status must not hide what is known."""
    if finding.source is not Source.WEBHOOK or finding.shows is not Shows.EXISTS:
        return False
    if effect.outcome in _TAKEN:
        return bool(effect.result or not finding.result)
    return effect.failure_seen


def _as_far_as_trusted(draft: Draft, finding: Finding, inquiry: Inquiry) -> Finding:
    effect, settings = draft.effect, draft.settings
    if finding.shows is Shows.ABSENT:
        if not recovery.absence_is_trusted(effect, settings):
            case = "after a restore" if settings.trust_absence else "for this type"
            message = f"The lookup found no match, which {case} proves nothing."
            return replace(finding, shows=Shows.NO_MATCH, message=message)
        if inquiry.begun_at < recovery.settled_at(effect, settings):
            message = "The lookup found no match, but the request may still be on its way."
            return replace(finding, shows=Shows.NO_MATCH, message=message)
    read_as_verified = finding.source is Source.READ_BACK and finding.shows is Shows.VERIFIED
    could_be_the_failed_one = effect.failure_seen and effect.outcome not in _TAKEN
    if finding.shows in _FOUND and could_be_the_failed_one and not read_as_verified:
        message = "This may describe the attempt that is already known to have failed."
        return replace(finding, shows=Shows.CANNOT_TELL, message=message)
    return finding


def _give_up_if_overdue(draft: Draft, finding: Finding, inquiry: Inquiry) -> None:
    effect, settings = draft.effect, draft.settings
    if effect.state is State.OBSERVED and finding.source is Source.READ_BACK:
        if inquiry.begun_at >= schedule.evidence_deadline(effect, settings):
            declare_overdue(draft)
    elif effect.state is State.AMBIGUOUS and not recovery.expects_resend(effect, settings):
        deadline = schedule.lookup_deadline(effect, settings)
        if deadline and inquiry.begun_at >= deadline:
            message = f"Lookups could not tell whether it happened. {finding.message}"
            draft.move(State.DEAD_LETTER, CauseCode.LOOKUP_INCONCLUSIVE, message)


def _record(draft: Draft, finding: Finding, inquiry: Inquiry) -> None:
    """Records the finding, unless it is a routine poll with nothing new to say.

    A read that could not tell enters the history, and replaces no evidence that does tell.
    """
    effect, last = draft.effect, draft.effect.evidence
    cannot_tell = finding.shows is Shows.CANNOT_TELL
    kept = last if cannot_tell and last and last.shows is not Shows.CANNOT_TELL else None
    if kept and effect.state is State.OBSERVED:
        # The schedule would take the kept answer for a sign that no read-back has been tried.
        draft.postponed_until = schedule.next_read_back(effect, draft.settings, inquiry.begun_at)
    if inquiry.by == SERVICE and effect == draft.recorded:
        repeated = bool(last and (last.source, last.shows) == (finding.source, finding.shows))
        if kept:
            repeated = effect.updated_at > kept.at
        idle_watch = effect.state is State.VERIFIED and finding.shows is not Shows.VERIFIED
        if repeated or idle_watch:
            draft.discard_edits()
            return
    found = of_finding(finding, draft.now, inquiry.by)
    effect.evidence = kept or found
    draft.record(EventKind.EVIDENCE, inquiry.by, evidence=found, reason=inquiry.reason)


def _weigh_for_earlier_ref(draft: Draft, finding: Finding, inquiry: Inquiry) -> None:
    """A finding about the ref before a redelivery matters only if it shows a duplicate."""
    effect = draft.effect
    fates = {each.fate for each in effect.attempts if each.ref == inquiry.ref}
    if finding.shows in _FOUND and Fate.RULED_OUT in fates and Fate.FAILED not in fates:
        doubt.set_fate(effect, Fate.UNKNOWN, lambda each: each.ref == inquiry.ref)
        suspect_duplicate(draft, "The provider has an attempt from before the redelivery.")
        _record(draft, finding, inquiry)
