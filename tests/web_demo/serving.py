"""Starts the demo on loopback, in this process or as the command."""

import re
import subprocess
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import sdk
from tests.support import SDK


@contextmanager
def running(model=None, device="cpu", port=0, **options):
    demo = sdk.Demo(model, device, port=port, **options)
    thread = threading.Thread(target=demo.run)
    thread.start()
    try:
        yield demo
    finally:
        demo.stop()
        thread.join()


@contextmanager
def command(*arguments, program=SDK, **options):
    """Gives the `process`, what it `printed` at the start, and the `url` in that."""
    line = [*program, "demo", "--port", "0", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(line, **pipes, **options) as process:
        try:
            printed = ""
            while not (found := re.search(r"Open (\S+)", printed)):
                printed += process.stdout.readline() or f"Open - {process.stderr.read()}"
            assert found[1] != "-", printed
            yield SimpleNamespace(process=process, printed=printed, url=found[1])
        finally:
            process.kill()
