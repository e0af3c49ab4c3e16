"""A queue in which senders take turns, so that one who sends too much delays only itself."""

from collections import OrderedDict, deque
from collections.abc import Hashable, Sequence
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

from onceward.contract.problems import Unavailable

T = TypeVar("T")

STALLED_SECONDS = 2.0
"""A sender may queue no more once its oldest item has waited this long."""
SENDER_PER_FREE = 4
"""A sender holds at most this many places for each that it leaves free for the others."""
PARTY_PER_FREE = 9
"""The senders of one party hold at most this many between them, for each place left free."""


class Sender(NamedTuple):
    """Parties take turns, and the members of a party take turns within its own."""

    party: Hashable = None
    member: Hashable = None


ANYONE = Sender()


class Entry(NamedTuple, Generic[T]):
    sender: Sender
    item: T
    queued_at: float


def overloaded() -> Unavailable:
    return Unavailable("The service is overloaded. Repeat the same request shortly.")


class FairQueue(Generic[T]):
    """Each sender's items keep their order."""

    def __init__(self, places: int) -> None:
        self._places, self._size = places, 0
        self._parties = OrderedDict[Hashable, OrderedDict[Hashable, deque[Entry[T]]]]()
        self._held: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return self._size

    def require_room(self, sender: Sender, count: int) -> None:
        """Raises `Unavailable` if the sender would have more than its share, or has stalled."""
        members = self._parties.get(sender.party)
        own = members.get(sender.member, ()) if members else ()
        left_free = self._places - self._size - count
        if (
            len(own) + count > SENDER_PER_FREE * left_free
            or self._held.get(sender.party, 0) + count > PARTY_PER_FREE * left_free
            or (own and monotonic() - own[0].queued_at > STALLED_SECONDS)
        ):
            raise overloaded()

    def push(self, sender: Sender, item: T) -> None:
        self._place_for(sender).append(Entry(sender, item, monotonic()))

    def pop(self) -> Entry[T]:
        party, members = self._parties.popitem(last=False)
        member, line = members.popitem(last=False)
        entry = line.popleft()
        self._size -= 1
        self._held[party] -= 1
        if line:
            members[member] = line
        if members:
            self._parties[party] = members
        else:
            del self._held[party]
        return entry

    def put_back(self, entries: Sequence[Entry[T]]) -> None:
        """Returns entries that were popped and not served. Their senders get the next turns."""
        for entry in reversed(entries):
            party, member = entry.sender
            self._place_for(entry.sender).appendleft(entry)
            self._parties.move_to_end(party, last=False)
            self._parties[party].move_to_end(member, last=False)

    def _place_for(self, sender: Sender) -> deque[Entry[T]]:
        """Counts one more item as the sender's, and gives the line to put it in."""
        party, member = sender
        if party not in self._parties:
            self._parties[party], self._held[party] = OrderedDict(), 0
        if member not in (members := self._parties[party]):
            members[member] = deque()
        self._size += 1
        self._held[party] += 1
        return members[member]
