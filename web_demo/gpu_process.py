"""A model on LiteRT's GPU delegate, in a process of its own.

The delegate holds Python's lock while the GPU works, so in a thread it would stop the event loop.
And it accepts an adapter that only imitates a GPU, which it tells nothing but its log.
"""

import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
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
_SECONDS_TO_START = 120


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
    """A `Backend`. A driver that crashes or hangs at the start counts as no GPU."""

    simulated = False
    info: ModelInfo
    runtime: str

    def __init__(self, path: Path) -> None:
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, path.absolute()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
            weakref.finalize(self, _end, self._process)
            watchdog = threading.Timer(_SECONDS_TO_START, self._process.kill)
            watchdog.start()
            try:
                self.info, self.runtime = self._receive()
            except (EOFError, pickle.UnpicklingError):
                raise InputError("the GPU's driver crashed or hung; use the device cpu") from None
            finally:
                watchdog.cancel()
                log.seek(0)
                text = log.read().decode(errors="replace")
                sys.stderr.write(text)
        self.adapter = adapter_in_log(text)

    def run(self, crops: Pixels) -> Floats:
        assert self._process.stdin
        try:
            pickle.dump(crops, self._process.stdin)
            self._process.stdin.flush()
            outputs: Floats = self._receive()
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ModelError("the GPU delegate has crashed; restart the demo") from None
        return outputs

    def _receive(self) -> Any:
        assert self._process.stdout
        answer = pickle.load(self._process.stdout)
        if isinstance(answer, SdkError):
            raise answer
        return answer


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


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
