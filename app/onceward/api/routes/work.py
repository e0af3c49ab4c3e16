"""The workers' protocol."""

import time

from fastapi import Request

from onceward.api.problems import documented
from onceward.api.routing import Caller, PathName, router
from onceward.api.work_reports import ReportRoute
from onceward.contract.work import Lease, Reported, Tickets, WorkClaim, WorkReport
from onceward.dispatch.long_polls import LongPoll
from onceward.executors.worker.answer import FunctionAnswer
from onceward.ledger.core.use_case import unless_refused
from onceward.ledger.work import held
from onceward.ledger.work.held import Presented
from onceward.monitoring.calls import measure

routes = router("Work")


@routes.post("/work/claim")
async def claim_work(caller: Caller, claim: WorkClaim, request: Request) -> Tickets:
    """Worker. Takes calls that are due. For a send, the claim is the attempt."""
    return await LongPoll(caller.ledger, caller.credential, claim).answer(request.is_disconnected)


@routes.post("/work/{ticket}/extend", responses=documented(409))
async def extend_lease(caller: Caller, ticket: PathName) -> Lease:
    """Worker. Renews the lease for the provider's `timeout`, and never past `max_runtime`."""
    began = time.monotonic()
    given, sender = Presented(caller.credential, ticket), caller.ledger.sender_of(caller.credential)
    [lease] = await caller.ledger.batched(held.extend, [given], sender)
    seconds_left = unless_refused(lease).seconds_left - (time.monotonic() - began)
    return Lease(seconds_left=max(seconds_left, 0))


async def report_work(caller: Caller, ticket: PathName, report: WorkReport) -> Reported:
    """Worker. Says how the function ended. A late report counts, and a repeat changes nothing."""
    given = Presented(caller.credential, ticket), FunctionAnswer.of(report)
    sender = caller.ledger.sender_of(caller.credential)
    [result] = await caller.ledger.batched(held.report, [given], sender)
    if recorded := unless_refused(result):
        receipt = recorded.answer.receipt
        seconds = receipt.elapsed_ms / 1000 if receipt else 0
        measure(caller.ledger.wakeup_bus.tally, recorded, seconds)
    return Reported(repeated=not recorded)


routes.add_api_route(
    "/work/{ticket}/report",
    report_work,
    methods=["POST"],
    responses=documented(409),
    route_class_override=ReportRoute,
)
