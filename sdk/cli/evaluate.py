"""`sdk eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sdk
from sdk.cli import options, terminal
from sdk.runtime.backends import Device
from sdk.runtime.bundled import named_model
from sdk.runtime.metadata import PARSING_TASK

if TYPE_CHECKING:
    from sdk.evaluation.evaluate import Evaluation
    from sdk.evaluation.occlusion import Occlusion

_PLOT = Path("occlusion.png")


def run(
    context: typer.Context,
    model: options.Model = None,
    data: options.TestData = None,
    detect: Annotated[
        bool, typer.Option("--detect", help="Find the faces in the whole images first.")
    ] = False,
    detector: Annotated[
        str | None,
        typer.Option(help=f"{options.DETECTOR_HELP} Also a checkpoint.", show_default="bundled"),
    ] = None,
    occlusion: Annotated[
        bool, typer.Option("--occlusion", help="Also cover the eyes and the mouth, by up to half.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="The plot of --occlusion.", show_default=str(_PLOT))
    ] = None,
    device: Annotated[Device, typer.Option(help="gpu is LiteRT's GPU delegate.")] = "auto",
    as_json: options.Json = False,
) -> None:
    """Measure a model's error on labelled faces, or a parser's F1 (bundled-parser) on masks."""
    if model and _task(context, model) == PARSING_TASK:
        if detect or detector or occlusion or plot or data is None:
            raise sdk.InputError(
                "a parser needs --data with masks, and no option but --device or --json"
            )
        _evaluate_parser(context, model, data, device, as_json)
        return
    if plot and not occlusion:
        raise sdk.InputError("--plot is the plot of --occlusion; give that too")
    evaluate, plot = sdk.evaluate, plot or _PLOT
    if occlusion:
        from sdk.plots import require_replaceable

        require_replaceable(plot)
    with terminal.working(context) as on_progress:
        result = evaluate(
            model,
            data,
            detect=detect,
            detector=options.other_detector(detector) or detector,
            occlusion=occlusion,
            device=device,
            on_progress=on_progress,
        )
        if result.occlusion:
            result.occlusion.plot(plot)
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
        return
    _print(result)
    if result.occlusion:
        _print_occlusion(result.occlusion)
        terminal.say(f"\nPlot: {plot}")
    terminal.say(f"\nProtocol: {result.protocol}")


def _task(context: typer.Context, model: Path) -> str:
    with terminal.working(context):
        from sdk.evaluation.model_files import task_of

        return task_of(named_model(model))


def _evaluate_parser(
    context: typer.Context, model: Path, data: Path, device: Device, as_json: bool
) -> None:
    with terminal.working(context) as on_progress:
        result = sdk.evaluate_parser(data, model, device=device, on_progress=on_progress)
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
        return
    terminal.say(f"{result.model} ({result.precision}) on {result.data}, run on {result.runtime}\n")
    figures = {**result.f1, "mean of the face's": result.mean_f1}
    terminal.print_table(
        ("Class", "F1"), ((name.capitalize(), f"{f1:.3f}") for name, f1 in figures.items())
    )
    terminal.say(
        f"\nProtocol: {result.samples:,} image{'s' * (result.samples != 1)}. {result.protocol}"
    )


def _print(result: "Evaluation") -> None:
    terminal.say(f"{result.model} ({result.precision}) on {result.data}, run on {result.runtime}\n")
    groups = [
        ("All", result.samples, result.mae, result.rotation_error),
        *((f"Yaw {b.name}°", b.samples, b.mae, b.rotation_error) for b in result.yaw_bands),
    ]
    terminal.print_table(
        ("Faces", "Samples", "Yaw", "Pitch", "Roll", "Mean", "Rotation"),
        (
            (name, f"{samples:,}", *terminal.figures("{:.2f}°", *vars(mae).values(), rotation))
            for name, samples, mae, rotation in groups
        ),
    )
    if found := result.detection:
        by_band = found.found_percent_by_yaw_band.items()
        bands = ", ".join(f"{share:.1f}% at {name}°" for name, share in by_band)
        terminal.say(f"\nFound {found.found_percent:.1f}% of {found.faces:,}; by yaw, {bands}.")
        given = found.mae_with_given_boxes.mean
        terminal.say(f"With the given boxes, the same faces have a mean error of {given:.2f}°.")


def _print_occlusion(occlusion: "Occlusion") -> None:
    terminal.say(f"\nAngles within {occlusion.threshold_degrees:g}°, and the mean error\n")
    terminal.print_table(
        ("Covered", "Yaw", "Pitch", "Roll", "Mean", "Error"),
        (
            (
                f"{level.region.capitalize()} {level.covered_percent:g}%",
                *terminal.figures("{:.1f}%", *vars(level.accurate_percent).values()),
                f"{level.mae.mean:.2f}°",
            )
            for level in occlusion.levels
        ),
    )
