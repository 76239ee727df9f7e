"""`sdk data`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import sdk
from sdk.cli import options, terminal

app = typer.Typer(no_args_is_help=True, help="Get and label data sets.")


@app.command()
def download(
    context: typer.Context,
    name: Annotated[Literal["aflw2000"], typer.Argument(help="The data set.")],
    url: Annotated[
        str | None, typer.Option(help="A mirror of the zip.", show_default="the official address")
    ] = None,
) -> None:
    """Download AFLW2000 into the cache, where export and eval find it."""
    with terminal.working(context) as on_progress:
        archive = sdk.download_aflw2000(url, on_progress=on_progress)
    terminal.say(f"AFLW2000 is verified, and for non-commercial research only: {archive}")


@app.command()
def label(
    context: typer.Context,
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Images, folders or videos.")
    ],
    teacher: Annotated[
        Path, typer.Option(metavar="MODEL", help="OpNet's .onnx file, or an exported pose model.")
    ],
    out: Annotated[Path, typer.Option(help="The CSV. A stopped run resumes in it.")] = Path(
        "labels.csv"
    ),
    detector: Annotated[
        str | None, typer.Option(help=options.DETECTOR_HELP, show_default="bundled")
    ] = None,
    min_size: Annotated[float, typer.Option(help="The least longer side of a face's box.")] = 36,
    max_disagreement: Annotated[
        float, typer.Option(help="In degrees, between the answers for a face and its mirror image.")
    ] = 9,
    every: Annotated[float, typer.Option(help="Seconds between a video's labelled frames.")] = 0.5,
) -> None:
    """Turn photos or videos into a training CSV, with model-labelled poses."""
    with terminal.streaming(context) as screen:
        result = sdk.label(
            sources,
            teacher,
            out,
            detector=options.open_detector(detector, "cpu"),
            min_size=min_size,
            max_disagreement=max_disagreement,
            every_seconds=every,
            on_progress=screen.progress,
        )
    terminal.say(
        f"Added {result.faces:,} model-labelled faces from {result.images:,} images to "
        f"{result.csv}, and left out {result.doubtful_faces:,} doubtful ones"
    )
    if result.earlier_images:
        terminal.say(f"{result.earlier_images:,} images were there already")
    if result.errors:
        raise typer.Exit(terminal.EXIT_BAD_INPUT)
