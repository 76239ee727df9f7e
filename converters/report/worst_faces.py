"""The faces on which an artifact is furthest off, with axes drawn."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from converters.gate.data import GateFaces
from sdk.evaluation.metrics import angle_errors
from sdk.runtime.crop import CropSpec, Pixels
from sdk.runtime.drawing import with_axes
from sdk.runtime.rotation import Floats

_COUNT = 8
_SPEC = CropSpec(176, box_scale=1.5, color="rgb")


@dataclass(frozen=True)
class View:
    """`image` is a data URI."""

    image: str
    angles: list[float]


@dataclass(frozen=True)
class WorstFace:
    name: str
    error: float
    artifact: View
    expected: View


def worst_faces(data: GateFaces, angles: Floats, float_angles: Floats) -> list[WorstFace]:
    """Against the labels, or against the float model where there are none."""
    expected = float_angles if data.truth is None else data.truth
    errors = angle_errors(angles, expected).mean(axis=1)
    worst = np.argsort(-errors)[:_COUNT]
    return [
        WorstFace(data.names[at], errors[at], _view(crop, angles[at]), _view(crop, expected[at]))
        for at, crop in zip(worst, data.cut(worst, _SPEC), strict=True)
    ]


def _view(crop_rgb: Pixels, angles: Floats) -> View:
    jpeg = cv2.imencode(".jpg", with_axes(crop_rgb[..., ::-1], angles))[1].tobytes()
    return View("data:image/jpeg;base64," + base64.b64encode(jpeg).decode(), angles.tolist())
