import asyncio
import threading
from functools import partial

import pytest

from onceward.contract.problems import Unavailable
from onceward.store.engine.batching import LARGEST_BATCH, MOST_WAITING, Batcher
from onceward.store.engine.fair_queue import Sender
from onceward.store.engine.locking import waits
from onceward.store.engine.locking.waits import Blocked, Wait
from onceward.store.engine.overload import Threads


class Writer:
    def __init__(self, fault=ValueError, time_for=None):
        self.batches, self._fault, self._time_for = [], fault, time_for

    async def __call__(self, wait, items):
        self.batches.append(items)
        await asyncio.sleep(0)
        if "bad" in items:
            raise self._fault("bad")
        return [item.upper() for item in items[: self._time_for]]


def submit_all(batcher, *groups):
    return asyncio.gather(*map(batcher.submit, groups), return_exceptions=True)


async def test_those_who_wait_together_share_a_transaction():
    writer = Writer()
    assert await submit_all(Batcher(writer), ["a"], ["b", "c"]) == [["A"], ["B", "C"]]
    assert writer.batches == [["a", "b", "c"]]


async def test_a_bad_group_fails_alone():
    first, bad, last = await submit_all(Batcher(Writer()), ["a"], ["bad"], ["c"])
    assert (first, type(bad), last) == (["A"], ValueError, ["C"])


async def test_an_outage_is_not_tried_again_for_each_group():
    writer = Writer(Unavailable)
    results = await submit_all(Batcher(writer), ["a"], ["bad"])
    assert ([type(each) for each in results], len(writer.batches)) == ([Unavailable] * 2, 1)


async def test_past_its_limit_it_refuses_and_queues_nothing():
    writer = Writer()
    with pytest.raises(Unavailable, match="overloaded"):
        await Batcher(writer).submit(["a"] * MOST_WAITING)
    assert writer.batches == []


async def test_a_large_group_is_cut_into_pieces_and_keeps_its_order():
    writer, items = Writer(), [f"a{n}" for n in range(2 * LARGEST_BATCH + 5)]
    assert await Batcher(writer).submit(items) == [each.upper() for each in items]
    assert [len(each) for each in writer.batches] == [LARGEST_BATCH, LARGEST_BATCH, 5]


async def test_the_rest_of_a_group_that_has_failed_is_not_written():
    writer = Writer(Unavailable)
    [result] = await submit_all(Batcher(writer), ["bad", *["a"] * 2 * LARGEST_BATCH])
    assert (type(result), len(writer.batches)) == (Unavailable, 1)


async def test_whoever_was_left_out_for_lack_of_time_goes_first():
    writer = Writer(time_for=1)
    batcher = Batcher(writer)
    await asyncio.gather(*(batcher.submit([f"{name}1", f"{name}2"], Sender(name)) for name in "ab"))
    assert [batch[0] for batch in writer.batches] == ["a1", "b1", "a2", "b2"]


async def test_a_party_has_one_turn_however_many_members_it_has():
    writer = Writer()
    batcher = Batcher(writer)
    crowd = [batcher.submit([f"a{n}"] * 2, Sender("a", n)) for n in range(2)]
    await asyncio.gather(*crowd, batcher.submit(["b"] * 2, Sender("b")))
    assert writer.batches == [["a0", "b", "a1", "b", "a0", "a1"]]


@pytest.mark.parametrize(
    ("flooder", "bystander"),
    [
        (lambda n: Sender("a"), Sender("b")),
        (lambda n: Sender("a", 1), Sender("a", 2)),
        (lambda n: Sender("a", n), Sender("b")),
        (lambda n: Sender(n % 5), Sender("b")),
    ],
)
async def test_a_flood_is_refused_and_a_bystander_is_in_the_first_batch(flooder, bystander):
    writer = Writer()
    batcher = Batcher(writer)
    flood = [batcher.submit(["a"] * 500, flooder(n)) for n in range(12)]
    *_, last, own = await asyncio.gather(
        *flood, batcher.submit(["b"], bystander), return_exceptions=True
    )
    assert (type(last), own) == (Unavailable, ["B"])
    assert "b" in writer.batches[0]


async def test_threads_serve_senders_in_turn():
    threads, resume, done = Threads(1, "test"), threading.Event(), []
    asked = [threads.run(resume.wait)]
    asked += [threads.run_if_room(partial(done.append, name), Sender(name)) for name in "aaab"]
    all_done = asyncio.gather(*asked)
    await asyncio.sleep(0)
    resume.set()
    await all_done
    threads.close()
    assert done == list("abaa")


async def test_a_panic_fails_one_caller_and_the_writer_goes_on():
    class Panic(BaseException):
        pass

    async with asyncio.timeout(5):
        first, bad, last = await submit_all(Batcher(Writer(Panic)), ["a"], ["bad"], ["c"])
    assert (first, type(bad), last) == (["A"], Panic, ["C"])


@pytest.mark.parametrize("leavers_item", ["a", "bad"])
async def test_a_caller_who_leaves_has_its_items_written_and_disturbs_nobody(leavers_item):
    writer = Writer(time_for=1)
    batcher = Batcher(writer)
    leaver = asyncio.create_task(batcher.submit(["first", leavers_item]))
    await asyncio.sleep(0)
    leaver.cancel()
    async with asyncio.timeout(60):
        assert await batcher.submit(["b"]) == ["B"]
    assert leavers_item in [batch[0] for batch in writer.batches]


async def test_a_blocked_call_goes_on_aside_with_each_item_written_once(monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE_SECONDS", 0)
    written = []

    async def write(wait, items):
        if items[0] == "held" and wait is not Wait.ASIDE:
            raise Blocked
        written.append(items[0])
        return items[:1]

    calls = [["a", "held", "c"], ["d"]]
    assert await submit_all(Batcher(write), *calls) == calls
    assert written == ["a", "d", "held", "c"]
