"""Tries a TFLite file in a child process first: on absurd scales LiteRT aborts, with no error."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from sdk.runtime.backends import open_backend
from sdk.runtime.errors import ModelError

# An exception in Python exits with 1, and the gate then meets it again with its message.
_NO_CRASH = (0, 1)


def require_no_crash(path: Path) -> None:
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", __name__, str(path.absolute())]
    if subprocess.run(command, cwd=root, capture_output=True).returncode not in _NO_CRASH:
        raise ModelError("it crashes LiteRT, as it does when activation ranges are far off")


if __name__ == "__main__":
    backend = open_backend(Path(sys.argv[1]), "cpu")
    backend.run(np.zeros((1, *backend.info.crop.shape), np.uint8))
