"""A call of a tool that changes something: it is proposed, waited for, and answered."""

import time

from onceward.contract.primitives import JsonObject
from onceward.contract.problems import DuplicateIntent, FieldError, Invalid, NotFound
from onceward.contract.requests import Proposal
from onceward.contract.validation import validated
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.effect.model import Effect
from onceward.domain.views import amendments, tool_answers
from onceward.domain.views.tool_answers import Reply
from onceward.ledger.admission.propose import Proposed, propose_one
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.gateway.offers import Offer
from onceward.ledger.queries.reading import wait_for_effect
from onceward.store.queries.history import events


async def write(
    ledger: Ledger, credential: Credential, offer: Offer, tool: str, arguments: JsonObject
) -> JsonObject:
    """Gives a `CallToolResult`, as the other functions here do."""
    proposal = validated(Proposal, {"type": offer.writes[tool].name, "params": arguments})
    return await _propose_and_wait(ledger, credential, offer, proposal)


async def repeat(
    ledger: Ledger, credential: Credential, offer: Offer, effect_id: str, reason: str | None
) -> JsonObject:
    """Proposes an effect's content again with `repeat_of`, which always needs an approval."""
    proposal = await ledger.call(_repeat_of, credential, offer, effect_id, reason)
    return await _propose_and_wait(ledger, credential, offer, proposal)


async def status(
    ledger: Ledger, credential: Credential, offer: Offer, effect_id: str, seconds: float
) -> JsonObject:
    await wait_for_effect(ledger, credential, effect_id, seconds)
    return await ledger.call(_answer, credential, offer, effect_id, is_replay=False)


async def _propose_and_wait(
    ledger: Ledger, credential: Credential, offer: Offer, proposal: Proposal
) -> JsonObject:
    deadline = time.monotonic() + offer.provider.answer_within.total_seconds()
    effect, is_new = await _propose(ledger, credential, proposal)
    if not effect.state.closed:
        await wait_for_effect(ledger, credential, effect.id, max(deadline - time.monotonic(), 0))
    return await ledger.call(_answer, credential, offer, effect.id, is_replay=not is_new)


async def _propose(ledger: Ledger, credential: Credential, proposal: Proposal) -> Proposed:
    """A refusal is reworded, because the tool has no argument `params` or `repeat_of`."""
    try:
        return await propose_one(ledger, credential, proposal, is_from_gateway=True)
    except Invalid as invalid:
        raise Invalid.of([_as_argument(each) for each in invalid.problem.errors]) from None
    except DuplicateIntent as duplicate:
        if not (first := duplicate.problem.effect_id):
            raise
        detail = f"{first} already does this. {tool_answers.how_to_repeat(first)}"
        raise DuplicateIntent(detail, effect_id=first) from None


def _as_argument(error: FieldError) -> FieldError:
    # A tool's own argument `tenant` must not be taken for the tenant that the host gives.
    renamed = {"params": "arguments", "params.tenant": "arguments.tenant"}
    field = renamed.get(error.field) or error.field.removeprefix("params.")
    return FieldError(field=field, message=error.message)


@reads
def _repeat_of(
    uow: UnitOfWork, credential: Credential, offer: Offer, effect_id: str, reason: str | None
) -> Proposal:
    first = _own_effect(uow, uow.caller(credential), offer, effect_id)
    if first.erased:
        raise Invalid.at("id", "its arguments have been erased, so it cannot be repeated")
    kept = ("type", "params", "task", "subject", "tenant")
    content = {name: getattr(first, name) for name in kept}
    return validated(Proposal, content | {"repeat_of": first.id, "reason": reason})


@reads
def _answer(
    uow: UnitOfWork, credential: Credential, offer: Offer, effect_id: str, *, is_replay: bool
) -> JsonObject:
    caller = uow.caller(credential)
    effect = _own_effect(uow, caller, offer, effect_id)
    effect_type = uow.type_of(effect)
    reply = Reply.among([entry.view() for entry in events.of_stream(uow.tx, effect.id)])
    amendment = amendments.in_words(effect, effect_type.settings, effect_type.charge_params)
    return tool_answers.answer_about(
        uow.view(effect, caller), reply, amendment, is_replay=is_replay
    )


def _own_effect(uow: UnitOfWork, caller: Principal, offer: Offer, effect_id: str) -> Effect:
    """An agent that is also an approver sees others' effects, but not through the gateway."""
    effect = uow.find(caller, effect_id).effect
    if (effect.principal, effect.provider) != (caller.name, offer.name):
        raise NotFound("No call that you made through this gateway has this id.")
    return effect
