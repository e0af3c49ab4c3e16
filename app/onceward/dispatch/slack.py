"""Keeps the messages in Slack up to date, and its sockets open."""

from datetime import timedelta

import structlog

from onceward.contract.problems import Unavailable
from onceward.dispatch.duty import Duty
from onceward.ledger.admin.configure import current_catalog
from onceward.ledger.core.runner import Ledger
from onceward.ledger.slack import updates
from onceward.slack.app import apps_in
from onceward.slack.socket_mode import Connection

log = structlog.get_logger()


class MessageUpdater(Duty):
    name = "slack_messages"
    poll = timedelta(seconds=5)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger

    async def run_once(self) -> timedelta:
        outdated = await self._ledger.call_unthrottled(updates.outdated)
        if outdated is None:
            return self.poll
        for id, mark in outdated.items():
            await self._update(id, mark)
        return timedelta(seconds=0 if len(outdated) == updates.MOST_AT_ONCE else 1)

    async def _update(self, id: str, mark: str) -> None:
        try:
            await self._ledger.call_unthrottled(updates.update, id, mark)
        except Unavailable:
            raise
        except Exception:
            log.exception("message cannot be updated", message=id)
            await self._ledger.call_unthrottled(updates.pass_over, id, mark)


class SocketKeeper(Duty):
    """Every dispatcher connects, and Slack gives each click to one of them."""

    name = "slack_sockets"
    poll = timedelta(seconds=5)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger
        self._open: dict[str, Connection] = {}

    async def run_once(self) -> timedelta:
        apps = apps_in(await self._ledger.call_unthrottled(current_catalog))
        for name in [name for name, each in self._open.items() if each.app != apps.get(name)]:
            await self._open.pop(name).close()
        for name, app in apps.items():
            if app.clicks.app_token and name not in self._open:
                self._open[name] = Connection(self._ledger, app)
        return self.poll

    async def finish(self) -> None:
        while self._open:
            await self._open.popitem()[1].close()
