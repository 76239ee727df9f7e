"""`sdk setup`."""

from typing import Annotated, Literal

import typer

import sdk
from sdk.cli import terminal


def run(
    context: typer.Context,
    tool: Annotated[Literal["onnx2tf"], typer.Argument(help="The tool.")],
) -> None:
    """Install onnx2tf into the cache, where `sdk export model.onnx` finds it."""
    with terminal.working(context) as on_progress:
        folder = sdk.setup_onnx2tf(on_progress=on_progress)
    terminal.say(f"{tool} is set up in {folder}")
