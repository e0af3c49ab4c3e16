"""Proposing."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Body, Header, Response
from pydantic import Field, SkipValidation

from onceward.api.problems import documented
from onceward.api.routing import ApiRequest, Caller, StrictRoute, router
from onceward.contract.primitives import MAX_BATCH, Request
from onceward.contract.problems import Invalid, OncewardError
from onceward.contract.requests import Proposal
from onceward.contract.validation import validated
from onceward.contract.views import BatchResult, Decision, Effect
from onceward.contract.vocabulary import Role
from onceward.ledger.admin import principals
from onceward.ledger.admission import propose
from onceward.ledger.admission.preparing import prepare
from onceward.ledger.core.use_case import or_refusal

routes = router("Proposals")

HeaderKey = Annotated[
    str | None, Header(alias="Idempotency-Key", description="The key, quoted or bare.")
]


class Batch(Request):
    # Each proposal is validated by itself, so that one bad proposal fails alone.
    effects: Annotated[list[SkipValidation[Proposal]], Field(max_length=MAX_BATCH)]


async def propose_effect(caller: Caller, proposal: Proposal, key: HeaderKey = None) -> Response:
    """Admits a proposal. The same key with the same content returns the first effect."""
    keyed = _with_key(proposal, key)
    effect, is_new = await propose.propose_one(caller.ledger, caller.credential, keyed)
    return Response(effect.model_dump_json(), 201 if is_new else 200, media_type="application/json")


class ProposalRoute(StrictRoute):
    """The busiest route skips FastAPI's dependency injection, which is several times slower."""

    def handler(self) -> Callable[[ApiRequest], Coroutine[Any, Any, Response]]:
        return lambda request: propose_effect(
            request.caller,
            validated(Proposal, request.document),
            request.headers.get("idempotency-key"),
        )


routes.add_api_route(
    "/effects",
    propose_effect,
    methods=["POST"],
    status_code=201,
    response_model=Effect,
    response_description="Admitted.",
    responses={200: {"model": Effect, "description": "A replay."}, **documented(409, 429)},
    route_class_override=ProposalRoute,
)


@routes.post("/effects/batch", response_model=BatchResult)
async def propose_batch(caller: Caller, batch: Annotated[Batch, Body()]) -> Response:
    """Admits each proposal by itself, in order. A later one may come `after` an earlier one."""
    await caller.call(principals.whoami, Role.AGENT)
    parsed = [or_refusal(validated, Proposal, each) for each in batch.effects]
    proposals = [each for each in parsed if isinstance(each, Proposal)]
    decided = iter(await propose.propose_many(caller.ledger, caller.credential, proposals))
    results = [next(decided) if isinstance(each, Proposal) else each for each in parsed]
    items = [each.problem if isinstance(each, OncewardError) else each.effect for each in results]
    return Response(BatchResult(items=items).model_dump_json(), media_type="application/json")


@routes.post("/effects/check")
async def check_effect(caller: Caller, proposal: Proposal, key: HeaderKey = None) -> Decision:
    """Explains what would become of a proposal, and stores nothing. The key is optional."""
    keyed = _with_key(proposal, key)
    [prepared] = await prepare(caller.ledger, caller.credential, [keyed])
    return await caller.call(propose.check, keyed, prepared)


def _with_key(proposal: Proposal, header: str | None) -> Proposal:
    if header is None:
        return proposal
    if not header.isascii():
        raise Invalid.at("Idempotency-Key", "use ASCII in a header, or send `key` in the body")
    if len(header) > 1 and header[0] == header[-1] == '"':
        header = header[1:-1].replace('\\"', '"').replace("\\\\", "\\")
    if proposal.key not in (None, header):
        raise Invalid.at("key", "it differs from the Idempotency-Key header; send one of the two")
    return validated(Proposal, {**dict(proposal), "key": header})
