"""Proposes rows in batches, and tells a refusal of one row from trouble that is not its fault."""

from collections.abc import Iterator, Mapping, Sequence
from http import HTTPStatus

from onceward.client.blocking import Client
from onceward.contract.primitives import MAX_BODY_BYTES
from onceward.contract.problems import (
    Forbidden,
    OncewardError,
    Problem,
    Unauthenticated,
    Unavailable,
)
from onceward.contract.requests import Proposal
from onceward.contract.views import Effect
from onceward.outbox.document import ENVELOPE_BYTES
from onceward.outbox.expiry import Timed
from onceward.outbox.rows import Verdict
from onceward.outbox.table import RowState

_OUTAGES = (Unavailable, Unauthenticated, Forbidden)


def in_batches(rows: Sequence[Timed]) -> Iterator[list[Timed]]:
    """Splits the rows into batches that each fit in one request."""
    batch, room = list[Timed](), MAX_BODY_BYTES
    for each in rows:
        size = each.row.size + ENVELOPE_BYTES
        if batch and size > room:
            yield batch
            batch, room = [], MAX_BODY_BYTES
        batch.append(each)
        room -= size
    if batch:
        yield batch


def send(client: Client, proposals: Mapping[int, Proposal]) -> dict[int, Verdict]:
    """Returns a verdict for each row id. Raises during an outage, or if the token is refused."""
    try:
        answers = client.propose_batch(list(proposals.values()))
    except _OUTAGES:
        raise
    except OncewardError as error:
        if len(proposals) == 1:
            return dict.fromkeys(proposals, _verdict(error.problem))
        # One row may have spoilt the request, and it must not hold the others up.
        return {id: send(client, {id: each})[id] for id, each in proposals.items()}
    return {id: _verdict(answer) for id, answer in zip(proposals, answers, strict=True)}


def _verdict(answer: Effect | Problem) -> Verdict:
    if isinstance(answer, Effect):
        return Verdict(RowState.FORWARDED, answer.id)
    error = OncewardError.from_problem(answer)
    # A token can be revoked between the start of a request and its turn in the writer.
    if isinstance(error, _OUTAGES) or answer.status >= 500:
        return Verdict.waiting(error)
    if answer.status == HTTPStatus.TOO_MANY_REQUESTS:  # A newer server may have other codes.
        return Verdict.waiting(error)
    return Verdict.refused(error)
