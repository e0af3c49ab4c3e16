"""Secrets that servers hold, such as Vault. Their answers are kept in memory, and nowhere else."""

import asyncio
import json
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from onceward.catalog.spec.secrets import HttpSource, Secret, SourceAuth
from onceward.contract.primitives import Json
from onceward.executors.faults import NotSent
from onceward.executors.secrets import Fetched
from onceward.executors.secrets_local import usable

LONGEST_PAUSE_SECONDS = 30
"""After a failure, the pause before the next request doubles from one second up to this."""
MOST_AT_ONCE = 32
"""Requests in flight to one server. Locations that have failed have as many again, apart."""
ROOM = 32 * 1024 * 1024
"""Characters of answers that are kept. It holds about 20,000 of Vault's."""
_OVERHEAD = 1000


class _Location(NamedTuple):
    """Fields of one answer share a request, so that a user name and its password match."""

    url: str
    auth: SourceAuth | None
    ca_file: str | None


@dataclass(frozen=True, repr=False)
class _Answer:
    text: str
    credentials: frozenset[str]
    at: float

    @cached_property
    def document(self) -> Json:
        with suppress(ValueError, RecursionError):
            return json.loads(self.text)
        return None


@dataclass(slots=True)
class _Entry:
    answer: _Answer | None = None
    is_in_doubt: bool = False
    """Whether a provider has refused a value of the answer."""
    fault: str | None = None
    """Why the latest request brought no answer."""
    pause: float = 0
    retry_at: float = float("-inf")
    kept_until: float = float("-inf")
    size: int = 0

    def doubt(self, refused: _Answer) -> None:
        """The answer stays until another comes, since it may be good at other tenants' accounts."""
        if self.answer is refused:
            self.is_in_doubt = True


class RemoteSecrets:
    """Any thread may ask what is `known`, and any event loop may `fetch`."""

    def __init__(self, monotonic: Callable[[], float] = time.monotonic, room: int = ROOM) -> None:
        self._monotonic, self._room = monotonic, room
        self._entries: OrderedDict[_Location, _Entry] = OrderedDict()
        self._storing = threading.Lock()
        self._turns: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def known(self, secret: Secret) -> Fetched:
        """Gives the value if it is in memory, and otherwise raises `NotSent`. It does no I/O."""
        source = _source_of(secret)
        entry = self._entries.get(_location_of(source)) or _Entry()
        if not (answer := self._live_answer(entry, source)):
            raise _unavailable(secret, entry.fault or "it has not been fetched")
        value = usable(secret, _text_of(secret, answer))
        return Fetched(value, answer.credentials, partial(entry.doubt, answer))

    async def fetch(self, secret: Secret, seconds: float) -> Fetched:
        """Asks the server unless the value is trusted, or a failure is recent. Raises `NotSent`."""
        source, deadline = _source_of(secret), time.monotonic() + seconds
        if self._is_worth_asking(secret):
            try:
                # The request's own deadline comes first, so that its failure is remembered.
                async with asyncio.timeout(1.1 * seconds), self._turn(_location_of(source), 1):
                    if self._is_worth_asking(secret):
                        await self._ask(secret, deadline)
            except TimeoutError:
                if not self._has(secret):
                    raise _unavailable(secret, "its server is too slow") from None
        return self.known(secret)

    def _is_worth_asking(self, secret: Secret) -> bool:
        source = _source_of(secret)
        entry = self._entries.get(_location_of(source)) or _Entry()
        if self._has(secret) and not entry.is_in_doubt:
            return False
        # Another field that the answer lacks must not keep this one from being renewed.
        is_outdated = entry.is_in_doubt or not self._live_answer(entry, source)
        return (is_outdated and not entry.fault) or self._monotonic() >= entry.retry_at

    async def _ask(self, secret: Secret, deadline: float) -> None:
        from onceward.executors.http.secret_source import ask  # Loading a file stays light.

        source = _source_of(secret)
        location = _location_of(source)
        entry = self._entries.get(location) or _Entry()
        try:
            async with self._turn((urlsplit(source.url).netloc, bool(entry.pause)), MOST_AT_ONCE):
                text, credentials = await ask(source, deadline)
            entry.answer, entry.fault = _Answer(text, credentials, self._monotonic()), None
            entry.is_in_doubt = False
        except NotSent as fault:
            entry.fault = str(fault)
        now = self._monotonic()
        lasts = source.cache.total_seconds() + 2 * LONGEST_PAUSE_SECONDS
        entry.kept_until = max(entry.kept_until, now + lasts)
        self._store(location, entry)
        doubled = min(max(2 * entry.pause, 1), LONGEST_PAUSE_SECONDS)
        entry.pause = 0 if self._has(secret) and not entry.fault else doubled
        entry.retry_at = now + entry.pause

    def _store(self, location: _Location, entry: _Entry) -> None:
        """Makes room by dropping what was asked for longest ago."""
        with self._storing:
            if earlier := self._entries.get(location):
                self._room += earlier.size
            entry.size = _OVERHEAD + (len(entry.answer.text) if entry.answer else 0)
            self._room -= entry.size
            self._entries[location] = entry
            self._entries.move_to_end(location)
            while (oldest := next(iter(self._entries.values()))) is not entry and (
                self._room < 0 or oldest.kept_until < self._monotonic()
            ):
                self._room += self._entries.popitem(last=False)[1].size

    def _has(self, secret: Secret) -> bool:
        with suppress(NotSent):
            return bool(self.known(secret))
        return False

    def _live_answer(self, entry: _Entry, source: HttpSource) -> _Answer | None:
        answer = entry.answer
        is_live = answer and self._monotonic() - answer.at < source.cache.total_seconds()
        return answer if is_live else None

    def _turn(self, key: Hashable, most: int) -> asyncio.Semaphore:
        """It lasts only while someone holds or awaits it."""
        return self._turns.setdefault((asyncio.get_running_loop(), key), asyncio.Semaphore(most))


def _source_of(secret: Secret) -> HttpSource:
    assert secret.http
    return secret.http


def _location_of(source: HttpSource) -> _Location:
    return _Location(source.url, source.auth, source.ca_file)


def _text_of(secret: Secret, answer: _Answer) -> str:
    if not (pointer := _source_of(secret).field):
        if isinstance(answer.document, dict | list):  # All of it would go to the provider.
            raise _unavailable(secret, "the answer is JSON, so give the field that holds it")
        return answer.document if isinstance(answer.document, str) else answer.text
    found = answer.document
    for step in pointer.split("/")[1:]:
        members = {str(at): x for at, x in enumerate(found)} if isinstance(found, list) else found
        name = step.replace("~1", "/").replace("~0", "~")
        found = members.get(name) if isinstance(members, dict) else None
    if type(found) not in (str, int):
        raise _unavailable(secret, "the answer has no text in that field")
    return str(found)


def _unavailable(secret: Secret, reason: str) -> NotSent:
    return NotSent(f"the secret {secret.name} cannot be read ({reason})")
