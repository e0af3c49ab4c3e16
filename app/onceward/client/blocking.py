"""The client for ordinary, blocking code."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self

from onceward.client.flows import Answer, Flow, Listing, Result, documented_as
from onceward.client.keys import KeyPart
from onceward.client.operations import (
    audit,
    backlog,
    budget_raises,
    effects,
    group_steps,
    pacings,
    runs,
    service,
    steps,
    tenants,
)
from onceward.contract.primitives import Json
from onceward.contract.requests import Proposal
from onceward.contract.views import Effect, Run

if TYPE_CHECKING:
    import httpx

Arguments = ParamSpec("Arguments")


def _method(
    operation: Callable[Arguments, Flow[Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    def method(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self._driver.run(operation(*args, **kwargs))

    return documented_as(operation, method)


def _iterator(
    operation: Callable[Arguments, Listing[Answer]],
) -> Callable[Concatenate["Client", Arguments], Iterator[Answer]]:
    def method(
        self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Iterator[Answer]:
        return self._read(operation(*args, **kwargs))

    return documented_as(operation, method, returns=Iterator)


class Client:
    """A connection to Onceward, which threads may share.

    `url` and `token` default to ONCEWARD_URL and ONCEWARD_TOKEN. `timeout` is in seconds, for
    each request. A request is made up to `retries` more times, where a repeat is harmless.
    `transport` is for a private CA, a client certificate or a proxy. For `task`, `subject` and
    `tenant`, see `for_task`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        task: KeyPart | None = None,
        subject: KeyPart | None = None,
        tenant: KeyPart | None = None,
        timeout: float = 30,
        retries: int = 4,
        transport: "httpx.BaseTransport | None" = None,
    ) -> None:
        # httpx is slow to import, so only code that makes a client pays for it.
        from onceward.client.connection import Connection
        from onceward.client.drivers import BlockingDriver

        connection = Connection.of(url, token, timeout, retries).within(task, subject, tenant)
        self._driver = BlockingDriver(connection, transport)

    @property
    def task(self) -> str | None:
        """The task that this client is confined to, if any."""
        return self._driver.connection.context.task

    def for_task(
        self, task: KeyPart, *, subject: KeyPart | None = None, tenant: KeyPart | None = None
    ) -> Self:
        """A client for one piece of work, such as a ticket. It shares this one's connections.

        Its proposals need no key: the same content is done once in the task. It sees only the
        task's effects. `subject` is whom the agent acts for. `tenant` is the customer at whose
        account it acts, and the only one that it sees. Both are by default this client's.
        """
        client = copy(self)
        client._driver = self._driver.for_task(task, subject, tenant)
        return client

    propose = _method(effects.propose)
    propose_batch = _method(effects.propose_batch)
    check = _method(effects.check)
    get = _method(effects.get)
    wait = _method(effects.wait)
    list_effects = _iterator(effects.list_effects)
    list_events = _iterator(effects.list_events)
    summarize = _method(effects.summarize)
    get_backlog = _method(backlog.get_backlog)

    approve = _method(steps.approve)
    reject = _method(steps.reject)
    revoke = _method(steps.revoke)
    amend = _method(steps.amend)
    confirm = _method(steps.confirm)
    cancel = _method(steps.cancel)
    reconcile = _method(steps.reconcile)
    resolve = _method(steps.resolve)
    redeliver = _method(steps.redeliver)
    assign = _method(steps.assign)
    note = _method(steps.note)
    acknowledge = _method(steps.acknowledge)
    compensate = _method(steps.compensate)

    preview_group_step = _method(group_steps.preview_group_step)
    start_group_step = _method(group_steps.start_group_step)
    stop_group_step = _method(group_steps.stop_group_step)
    get_group_step = _method(group_steps.get_group_step)
    list_group_steps = _iterator(group_steps.list_group_steps)
    list_group_step_items = _iterator(group_steps.list_group_step_items)

    whoami = _method(service.whoami)
    list_types = _iterator(service.list_types)
    list_budgets = _iterator(service.list_budgets)
    raise_budget = _method(budget_raises.raise_budget)
    end_budget_raise = _method(budget_raises.end_budget_raise)
    list_principals = _iterator(service.list_principals)
    get_principal = _method(service.get_principal)
    change_principal = _method(service.change_principal)
    disable_principal = _method(service.disable_principal)
    enable_principal = _method(service.enable_principal)
    create_token = _method(service.create_token)
    list_tokens = _iterator(service.list_tokens)
    revoke_token = _method(service.revoke_token)
    list_pauses = _iterator(service.list_pauses)
    pause = _method(service.pause)
    resume = _method(service.resume)
    pace = _method(pacings.pace)
    start_pacing = _method(pacings.start_pacing)
    stop_pacing = _method(pacings.stop_pacing)
    list_pacings = _iterator(pacings.list_pacings)

    put_tenant = _method(tenants.put_tenant)
    get_tenant = _method(tenants.get_tenant)
    list_tenants = _iterator(tenants.list_tenants)
    disable_tenant = _method(tenants.disable_tenant)
    enable_tenant = _method(tenants.enable_tenant)

    read_feed = _method(audit.read_feed)
    list_configs = _iterator(audit.list_configs)
    get_config = _method(audit.get_config)
    erase_subject = _method(audit.erase_subject)

    get_run = _method(runs.get_run)

    def acquire(self, name: str, *, instance: str | None = None) -> "RunHandle":
        """Takes over a run, or starts it. Its earlier holder gets `Fenced` from then on.

        Each call is a takeover, unless it repeats the `instance` that already holds the run.
        """
        return RunHandle(self, self._driver.run(runs.acquire(name, instance)))

    def close(self) -> None:
        """Closes the connections, unless they are shared with the client that made this one."""
        if self._driver.owns_http:
            self._driver.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, listing: Listing[Answer]) -> Iterator[Answer]:
        while not listing.finished:
            yield from self._driver.run(listing.next_page())


class RunHandle(runs.HeldRun):
    """A run that this process holds. It keeps track of the epoch and the version."""

    def __init__(self, client: Client, run: Run) -> None:
        super().__init__(run)
        self._client = client

    def commit(self, data: Json, *proposals: Proposal) -> list[Effect]:
        """Stores the data and the proposals, all or nothing, and returns the proposals' effects.

        `Fenced` means that another instance has the run, and this one must stop. After
        `Unavailable`, repeat the same commit.
        """
        return self._client._driver.run(self._commit(data, proposals))
