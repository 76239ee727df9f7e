"""The threads that keep decoding and inference off the event loop."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

# Calls take turns in each model, so more threads would only wait.
_MOST_FRAME_THREADS = 4


class Workers:
    """Frames have threads of their own, so that a large photo or a model's start delays none."""

    def __init__(self) -> None:
        count = min(os.cpu_count() or 1, _MOST_FRAME_THREADS)
        self.turns = asyncio.Semaphore(count)
        self._frames, self._slow = ThreadPoolExecutor(count), ThreadPoolExecutor(1)

    async def run_frame(self, job: Callable[[], Result]) -> Result:
        """The caller holds one of the `turns`, which are given in the order of asking."""
        return await asyncio.wrap_future(self._frames.submit(job))

    async def run_slow(self, job: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._slow.submit(job))

    def close(self) -> None:
        for pool in (self._frames, self._slow):
            pool.shutdown(cancel_futures=True)
