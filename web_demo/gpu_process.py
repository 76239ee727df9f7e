"""A model on LiteRT's GPU delegate, in a process of its own.

The delegate holds Python's lock while the GPU works, so in a thread it would stop the event loop.
And it accepts an adapter that only imitates a GPU, which it tells nothing but its log.
"""

import math
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sdk.pipes import claim_stdout
from sdk.runtime.backends import open_backend
from sdk.runtime.crop import Pixels
from sdk.runtime.errors import InputError, ModelError, SdkError
from sdk.runtime.metadata import ModelInfo
from sdk.runtime.rotation import Floats

_SELECTED = re.compile(r"Selected adapter: (.+?), arch=.*adapterType=(.+)")
_SECONDS_TO_START, _SECONDS_TO_ANSWER = 120, 30
_BROKEN_PIPE = (EOFError, OSError, ValueError, pickle.UnpicklingError)


@dataclass(frozen=True)
class Adapter:
    name: str
    is_hardware: bool


def adapter_in_log(log: str) -> Adapter:
    """Of a delegate that has started. Only its WebGPU backend, which names one, can be software."""
    selected = _SELECTED.search(log)
    if selected is None:
        return Adapter("an unnamed adapter", is_hardware=True)
    return Adapter(selected[1], is_hardware=not selected[2].startswith("CPU"))


class GpuProcess:
    """A `Backend`, once `wait_until_ready` has returned. A driver that hangs is ended."""

    simulated = False
    info: ModelInfo
    runtime: str
    adapter: Adapter

    def __init__(self, path: Path) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, path.absolute()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self._deadline, self._closed = time.monotonic() + _SECONDS_TO_START, False
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def has_crashed(self) -> bool:
        return not self._closed and self._process.poll() is not None

    def wait_until_ready(self) -> None:
        try:
            answer = self._receive()
        except _BROKEN_PIPE:
            raise InputError("the GPU's driver crashed or hung; use the device cpu") from None
        finally:
            with self._log as log:
                log.seek(0)
                text = log.read().decode(errors="replace")
            sys.stderr.write(text)
        if isinstance(answer, SdkError):
            raise answer
        (self.info, self.runtime), self.adapter = answer, adapter_in_log(text)

    def run(self, crops: Pixels) -> Floats:
        assert self._process.stdin
        self._deadline = time.monotonic() + _SECONDS_TO_ANSWER
        try:
            pickle.dump(crops, self._process.stdin)
            self._process.stdin.flush()
            outputs: Floats = self._receive()
        except _BROKEN_PIPE:
            raise ModelError("the GPU delegate has crashed or hung; restart the demo") from None
        return outputs

    def close(self) -> None:
        """A call that waits for it then fails."""
        self._closed = True
        with suppress(OSError), self._process:
            self._process.kill()

    def _receive(self) -> Any:
        assert self._process.stdout
        answer = pickle.load(self._process.stdout)
        self._deadline = math.inf
        return answer

    def _watch(self) -> None:
        while self._process.poll() is None and time.monotonic() < self._deadline:
            time.sleep(0.5)
        self._process.kill()


def _serve(path: Path) -> None:
    """Until the parent closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = claim_stdout()

    def send(answer: object) -> None:
        pickle.dump(answer, answers)
        answers.flush()

    try:
        backend = open_backend(path, "gpu")
    except SdkError as error:
        return send(error)
    send((backend.info, backend.runtime))
    with suppress(EOFError):
        while True:
            send(backend.run(pickle.load(sys.stdin.buffer)))
    return None


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
