"""The report's plots, as data URIs."""

import base64
import io
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure

from converters.results import FLOAT_MODEL, ExportResult
from quantization.layer_error import LayerError
from sdk.plots import BLUE, GREEN, GREY, ORANGE, new_figure, save_figure
from sdk.runtime.rotation import ANGLE_NAMES, Floats

_COLORS = {FLOAT_MODEL: GREY, "tflite": ORANGE, "onnx": BLUE, "coreml": GREEN}
_SIZE_INCHES = (9.6, 3.0)
_MOST_LABELS = 12


def yaw_bands(result: ExportResult) -> str:
    scores = {FLOAT_MODEL: result.float_scores} if result.float_scores else {}
    scores |= {each.format: each.accuracy.scores for each in result.artifacts if each.accuracy}
    figure = new_figure(*_SIZE_INCHES)
    axes, width = figure.subplots(), 0.8 / len(scores)
    bands = scores[FLOAT_MODEL].yaw_bands
    for position, (name, each) in enumerate(scores.items()):
        places = np.arange(len(bands)) + (position - (len(scores) - 1) / 2) * width
        errors = [band.mae.mean for band in each.yaw_bands]
        bars = axes.bar(places, errors, width * 0.92, label=name, color=_COLORS[name])
        axes.bar_label(bars, fmt="%.2f", fontsize=8)
    axes.set_xticks(range(len(bands)), [f"{each.name}° ({each.samples:,} faces)" for each in bands])
    axes.set(ylabel="Mean error (°)", xlabel="True yaw, left or right")
    axes.margins(y=0.12)
    figure.legend(loc="outside right upper", frameon=False)
    return _data_uri(figure)


def agreement(answers: Mapping[str, Floats]) -> str:
    figure, reference = new_figure(*_SIZE_INCHES), answers[FLOAT_MODEL]
    figure.subplots(1, reference.shape[1], sharey=True)
    for column, axes in enumerate(figure.axes):
        for name, angles in answers.items():
            if name != FLOAT_MODEL:
                points = reference[:, column], (angles - reference)[:, column]
                label = None if column else name
                axes.scatter(*points, s=4, alpha=0.5, lw=0, color=_COLORS[name], label=label)
        axes.set_xlabel(f"Float {ANGLE_NAMES[column]} (°)")
    figure.axes[0].set_ylabel("Artifact minus float (°)")
    figure.legend(loc="outside right upper", frameon=False, markerscale=4)
    return _data_uri(figure)


def layers(errors: Sequence[LayerError]) -> str:
    figure = new_figure(*_SIZE_INCHES)
    axes = figure.subplots()
    own = [each.own_percent for each in errors]
    axes.bar(range(len(errors)), own, label="Own", color=_COLORS[FLOAT_MODEL])
    axes.plot([each.accumulated_percent for each in errors], label="Accumulated", color=ORANGE)
    parts = groupby(range(len(errors)), key=lambda index: errors[index].name.partition(".")[0])
    starts = {next(indices): name for name, indices in parts if name not in ("input", "stem")}
    # Another network's ops form no named parts, so its axis counts them.
    if len(starts) <= _MOST_LABELS:
        axes.set_xticks(list(starts), list(starts.values()), ha="left", fontsize=8)
    axes.set(ylabel="Error (% of the activation)", xlabel="Activations, in the order of the graph")
    figure.legend(loc="outside right upper", frameon=False)
    return _data_uri(figure)


def _data_uri(figure: Figure) -> str:
    png = io.BytesIO()
    save_figure(figure, png)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
