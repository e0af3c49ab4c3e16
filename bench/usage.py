"""What a piece of work takes of the clock, the processor and memory."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import psutil

SAMPLE_SECONDS = 0.02


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def processor_milliseconds(process: psutil.Process) -> float:
    """The time of the process and of its children, living or not."""
    times = process.cpu_times()
    seconds = times.user + times.system + times.children_user + times.children_system
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            seconds += processor_milliseconds(child) / 1000
    return 1000 * seconds


async def peak_megabytes(process: psutil.Process, work: Coroutine[Any, Any, object]) -> float:
    """The most resident memory that the process has while the work is done."""
    peak = 0
    async with asyncio.TaskGroup() as group:
        working = group.create_task(work)
        while not working.done():
            await asyncio.sleep(SAMPLE_SECONDS)
            peak = max(peak, process.memory_info().rss)
    return peak / 1e6
