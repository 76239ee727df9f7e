"""`sdk train`."""

from pathlib import Path
from typing import Annotated

import typer

import sdk
from sdk.cli import options, terminal


def run(
    context: typer.Context,
    data: Annotated[Path, typer.Option(help=options.DATA_HELP)],
    out: Annotated[Path, typer.Option(help="The run's folder. A stopped run resumes there.")],
    config: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A TOML file, or a shipped config's name."),
    ] = None,
    init: Annotated[
        Path | None,
        typer.Option(metavar="CHECKPOINT", help="Fine-tune these weights, or those named bundled."),
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Labels each training crop anew.")
    ] = None,
    workers: Annotated[int, typer.Option(help="Processes that prepare batches, for a GPU.")] = 0,
) -> None:
    """Train MR-CapsNet, the face detector or the parser, and keep the best checkpoint."""
    with terminal.working(context) as on_progress:
        result = sdk.train(
            data, out, config, init=init, teacher=teacher, workers=workers, on_progress=on_progress
        )
    terminal.say(
        f"Best: epoch {result.best_epoch}, with an error of {result.validation_error:.2f}"
        f"{result.error_unit} on {result.validation_samples:,} validation samples"
    )
    if not result.best_epoch:
        terminal.say("No epoch did better than --init, so the checkpoint has its weights")
    terminal.say(f"Checkpoint: {result.checkpoint}")
    if result.curves:
        terminal.say(f"Curves: {result.curves}")
