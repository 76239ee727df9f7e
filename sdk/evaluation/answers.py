"""Runs a model over many inputs, a few at a time."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from sdk.data.faces import FaceSet
from sdk.progress import OnProgress, Progress
from sdk.runtime.backends import Backend
from sdk.runtime.crop import Pixels
from sdk.runtime.pose import require_finite
from sdk.runtime.rotation import Floats

_INPUTS_PER_UPDATE = 256


def run_model(backend: Backend, crops: Pixels, task: str, on_progress: OnProgress) -> Floats:
    """The output for every crop. One that is not a number is an error, never skipped."""
    parts = []
    for start in range(0, len(crops), _INPUTS_PER_UPDATE):
        on_progress(Progress(task, start, len(crops)))
        parts.append(backend.run(crops[start : start + _INPUTS_PER_UPDATE]))
    return require_finite(np.concatenate(parts, dtype=np.float64))


def face_angles(
    backend: Backend,
    faces: FaceSet,
    on_progress: OnProgress,
    views_of: Callable[[Pixels, Floats], list[Pixels]] = lambda crop, _box: [crop],
) -> Floats:
    """(views, faces, angles), for the views of each crop. Memory does not grow with the set."""
    crops = faces.iter_crops(backend.info.crop)
    order: list[int] = []
    parts = []
    while chunk := list(islice(crops, _INPUTS_PER_UPDATE)):
        on_progress(Progress("Evaluating", len(order), len(faces)))
        views = np.array([views_of(crop, faces.boxes_xyxy[index]) for index, crop in chunk])
        parts.append([backend.run(each) for each in views.swapaxes(0, 1)])
        order += [index for index, _ in chunk]
    angles = np.concatenate(parts, axis=1, dtype=np.float64)[:, np.argsort(order)]
    require_finite(angles.swapaxes(0, 1))
    return angles
