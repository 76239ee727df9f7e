"""Prepares the batches ahead of the training step."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sdk.runtime.crop import Pixels
from sdk.runtime.errors import InputError
from sdk.runtime.rotation import Floats
from sdk.training.course import Course, Draw

_worker: dict[str, Any] = {}


def batches(
    course: Course, steps: range, workers: int, scratch: Path
) -> Generator[tuple[Pixels, Floats], None, None]:
    """Inputs and targets, in order, and the same for any number of worker processes."""
    ahead = max(2 * workers, 1)
    with ExitStack() as stack:
        draw = stack.enter_context(_Workers(course, workers, scratch)) if workers else course.draw
        threads = ThreadPoolExecutor(ahead)
        stack.callback(threads.shutdown, cancel_futures=True)

        def prepare(step: int) -> tuple[Pixels, Floats]:
            drawn = draw(step)
            return drawn["inputs"].copy(), course.targets(drawn).astype(np.float32)

        submitted = (threads.submit(prepare, step) for step in steps)
        coming = deque(islice(submitted, ahead))
        while coming:
            batch = coming.popleft().result()
            coming.extend(islice(submitted, 1))
            yield batch


class _Workers:
    """Draws in other processes, into the slots of a mapped file: a pipe would be too slow."""

    def __init__(self, course: Course, count: int, file: Path) -> None:
        layout = np.dtype([(name, each.dtype, each.shape) for name, each in course.draw(0).items()])
        self._slots = np.memmap(file, layout, "w+", shape=(2 * count,))
        self._pool = ProcessPoolExecutor(
            count, multiprocessing.get_context("spawn"), _start_worker, (course.draw, file, layout)
        )

    def __enter__(self) -> Callable[[int], Draw]:
        return self._draw

    def __exit__(self, *_error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _draw(self, step: int) -> Draw:
        slot = step % len(self._slots)
        try:
            self._pool.submit(_fill, slot, step).result()
        except BrokenProcessPool:
            raise InputError(
                "a worker process died; resume with fewer workers, "
                "and in a script call `train` under `if __name__ == '__main__':`"
            ) from None
        return {name: np.asarray(self._slots[name][slot]) for name in self._slots.dtype.names or ()}


def _start_worker(draw: Callable[[int], Draw], file: Path, layout: np.dtype[np.void]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(0)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _worker.update(draw=draw, slots=np.memmap(file, layout, "r+"))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _fill(slot: int, step: int) -> None:
    for name, array in _worker["draw"](step).items():
        _worker["slots"][name][slot] = array
