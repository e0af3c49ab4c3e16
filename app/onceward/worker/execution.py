"""One ticket, from its claim to its report.

Two threads share the work. One of `UserThreads` checks the arguments and calls the function, and
the ticket's own thread keeps the lease meanwhile and then delivers the report.
"""

import inspect
import logging
import time
from collections.abc import Awaitable, Mapping
from concurrent.futures import Future, wait
from typing import Any

from onceward.contract.display import visible
from onceward.contract.problems import Invalid, OncewardError, TooLarge
from onceward.contract.work import Ticket, TicketKind, WorkReport
from onceward.worker import reports
from onceward.worker.api import WorkApi, may_pass, pauses
from onceward.worker.call import Call, Refused, Retry
from onceward.worker.deferred import finished
from onceward.worker.functions import Function
from onceward.worker.lease import Lease, Moment
from onceward.worker.user_threads import UserThreads

log = logging.getLogger("onceward.worker")


class Execution:
    def __init__(
        self,
        ticket: Ticket,
        lease: Lease,
        functions: Mapping[str, Function],
        api: WorkApi,
        threads: UserThreads,
    ) -> None:
        self._ticket, self._functions, self._api, self._threads = ticket, functions, api, threads
        self._lease: Lease | None = lease
        """It is None once Onceward has refused to extend it."""
        self._label = f"{ticket.function} for {ticket.effect_id}, attempt {ticket.attempt}"

    def run(self) -> None:
        # The claim's answer may have used up much of the lease on its way.
        if self._lease and time.monotonic() >= self._lease.extend_at:
            self._extend(self._lease)
        outcome = self._threads.submit(self._perform)
        self._keep_lease_until(outcome)
        self._deliver(outcome.result())

    def _perform(self) -> WorkReport:
        name = self._ticket.function
        if not (function := self._functions.get(name)):
            # Another worker may have the function, as in the middle of a deployment.
            known = ", ".join(sorted(self._functions))
            return reports.retry(f"The worker has no function named {name}. It has {known}.")
        if self._ticket.kind is not TicketKind.SEND and not function.only_reads:
            # A read needs no approval and is repeated freely, so it must not run a function that
            # acts, even if a type names one by mistake.
            return reports.retry(f"{name} was not run as a read, since it lacks @worker.read.")
        try:
            arguments = function.checked(self._ticket.arguments)
        except Invalid as fault:
            return reports.refused(f"The arguments do not fit {name}: {fault}.")
        except BaseException as error:
            log.exception("%s: a validator failed.", self._label)
            return reports.retry(f"Checking the arguments of {name} raised {type(error).__name__}.")
        try:
            try:
                value = self._call(function, arguments)
            except (Refused, Retry) as error:
                return reports.nothing_done(name, error)
            # From here on, not even `Refused` proves anything: earlier items may have been done.
            value = finished(value, self._awaited)
        except BaseException as error:
            log.exception("%s: the function raised, so its outcome is unknown.", self._label)
            return reports.raised(name, error)
        return reports.returned(value)

    def _call(self, function: Function, arguments: dict[str, Any]) -> Any:
        ticket = self._ticket

        def start() -> Any:
            if not self._is_leased:
                raise Retry("The lease ran out before the function could start.")
            call = Call(
                ref=ticket.ref,
                effect_id=ticket.effect_id,
                attempt=ticket.attempt,
                tenant=ticket.tenant,
                account=ticket.account,
            )
            return function.body(call, **arguments)

        if inspect.iscoroutinefunction(function.body):
            return self._threads.awaited(start)
        returned = start()
        # A plain decorator hides an async function, which has done nothing until it is awaited.
        return self._awaited(returned) if inspect.isawaitable(returned) else returned

    def _awaited(self, awaitable: Awaitable[Any]) -> Any:
        def start() -> Awaitable[Any]:
            if inspect.iscoroutine(awaitable) and not self._is_leased:
                awaitable.close()
                # This is no `Retry`, since the code that made the coroutine has run.
                raise TimeoutError("The lease ran out before the coroutine could start.")
            return awaitable

        return self._threads.awaited(start)

    @property
    def _is_leased(self) -> bool:
        """Check this just before user code starts, as a busy event loop can delay the start."""
        lease = self._lease
        return lease is not None and not lease.ends_at.has_passed

    def _keep_lease_until(self, outcome: Future[WorkReport]) -> None:
        while lease := self._lease:
            if wait([outcome], timeout=lease.extend_at - time.monotonic()).done:
                return
            self._extend(lease)

    def _extend(self, lease: Lease) -> None:
        asked_at = Moment.now()
        try:
            seconds = self._api.extend(self._ticket, lease.patience)
        except OncewardError as error:
            if may_pass(error):
                self._lease = lease.after_failure(time.monotonic())
            else:
                self._lease = None
                log.warning("%s: the lease is over, so the report is late. %s", self._label, error)
        else:
            self._lease = Lease.granted(seconds, asked_at)

    def _deliver(self, report: WorkReport) -> None:
        """Only a refusal ends the tries, because even a late report settles an effect's doubt."""
        for tries, pause in enumerate(pauses()):
            try:
                self._api.report(self._ticket, report)
            except OncewardError as error:
                if isinstance(error, Invalid | TooLarge) and report.object is not None:
                    report = reports.without_result(str(error).rstrip("."))
                elif not may_pass(error):
                    log.error("%s: `%s` was not recorded. %s", self._label, report.kind, error)
                    return
                elif tries == 0:
                    log.warning(
                        "%s: still trying to report `%s`. %s", self._label, report.kind, error
                    )
                time.sleep(pause)
            else:
                level = logging.WARNING if report.message else logging.INFO
                note = visible(report.message or "").replace("\n", " ")
                log.log(level, "%s: %s%s", self._label, report.kind, note and f". {note}")
                return
