"""For a child process that answers its parent on standard output."""

import os
import sys
from typing import BinaryIO


def claim_stdout() -> BinaryIO:
    """From now on, whatever else is printed there, as by native code, goes to standard error."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return answers
