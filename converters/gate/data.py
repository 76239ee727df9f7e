"""The images that the gate runs on, and those that calibration may use."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from quantization.grid import CALIBRATION_CROPS, CALIBRATION_FRAMES
from sdk.data import aflw2000, portrait
from sdk.data.faces import FaceSet
from sdk.data.masks import MaskSet
from sdk.data.scenes import Marks, SceneSet, sure_marks
from sdk.data.sources import open_faces, open_scenes
from sdk.runtime.crop import CropSpec, Pixels
from sdk.runtime.errors import DataError
from sdk.runtime.rotation import Floats
from sdk.training.checkpoint import CheckpointHeader
from sdk.training.config import DetectorConfig

Data = TypeVar("Data", FaceSet, SceneSet, MaskSet)
# Of a network that was trained elsewhere, only the crop is known.
Provenance = CheckpointHeader | CropSpec

# Whole images take 25 times the memory of crops.
_MOST_FACES, _MOST_FRAMES = 20_000, 2000
# Each size of face has a head of its own in the detector, and a data set may have only one size.
_SHEET_GRIDS, _SHEETS = (3, 7), 10


@dataclass(frozen=True)
class GateFaces:
    """Without `truth`, an artifact can only be compared with the float model."""

    title: str
    protocol: str
    names: tuple[str, ...]
    truth: Floats | None
    inputs: Pixels
    cut: Callable[[NDArray[np.intp], CropSpec], Pixels]


@dataclass(frozen=True)
class GateFrames:
    title: str
    protocol: str
    truth: list[Marks] | None
    inputs: Pixels


@dataclass(frozen=True)
class Calibration:
    inputs: Pixels
    origin: str
    truth: Floats | None = None


def _crop(header: Provenance) -> CropSpec:
    return header if isinstance(header, CropSpec) else header.config.model.crop


def gate_faces(labelled: FaceSet | None, header: Provenance) -> GateFaces:
    spec = _crop(header)
    if labelled is None:
        crops = portrait.crops(np.arange(len(portrait.NAMES)), spec)
        return GateFaces(
            portrait.TITLE, portrait.PROTOCOL, portrait.NAMES, None, crops, portrait.crops
        )
    faces = unseen(labelled, header)
    if len(faces) > _MOST_FACES:
        protocol = f"{faces.protocol} A fixed random {_MOST_FACES:,} of {len(faces):,} are used."
        faces = replace(faces.select(spread(_MOST_FACES, len(faces))), protocol=protocol)

    def cut(indices: NDArray[np.intp], other_spec: CropSpec) -> Pixels:
        return faces.select(indices).crops(other_spec)

    return GateFaces(faces.title, faces.protocol, faces.names, faces.angles, faces.crops(spec), cut)


def gate_frames(labelled: FaceSet | None, header: CheckpointHeader) -> GateFrames:
    spec = header.config.model.crop
    if labelled is None:
        return GateFrames(portrait.TITLE, portrait.FRAMES_PROTOCOL, None, portrait.frames(spec))
    scenes = unseen(SceneSet.of(labelled), header)
    frames, marks = scenes.select(spread(_MOST_FRAMES, len(scenes))).frames(spec)
    sheets = [_sheet(frames, across, seed) for across in _SHEET_GRIDS for seed in range(_SHEETS)]
    protocol = f"{scenes.protocol} {len(sheets)} sheets of them, shrunk, add small faces."
    unlabelled = [sure_marks([])] * len(sheets)
    return GateFrames(scenes.title, protocol, marks + unlabelled, np.concatenate([frames, sheets]))


def _sheet(frames: Pixels, across: int, seed: int) -> Pixels:
    chosen = frames[np.random.default_rng(seed).integers(len(frames), size=(across, across))]
    whole = np.vstack([np.hstack(row) for row in chosen])
    shrunk = cv2.resize(whole, frames.shape[1:3], interpolation=cv2.INTER_AREA)
    return np.asarray(shrunk, np.uint8).reshape(frames.shape[1:])


def unseen(data: Data, header: Provenance) -> Data:
    """Leaves out what the checkpoint is known to have learned from."""
    if isinstance(header, CropSpec):
        return data
    if data.labels_sha256() == header.labels_sha256:
        _, held_out = data.split(header.config.training.validation_fraction)
        protocol = (
            "The validation split of the checkpoint's own training data. "
            "It chose the best epoch, so its error is a little optimistic."
        )
        return replace(held_out, protocol=protocol)
    known = np.flatnonzero(np.isin(data.image_ids(), header.calibration_images))
    if not len(known):
        return data
    groups = set(data.select(known).groups)
    seen = np.array([group in groups for group in data.groups])
    overlap = f"trained and calibrated on {len(known):,} samples of {data.title}"
    if seen.all() or data.title == aflw2000.TITLE:
        raise DataError(f"the checkpoint was {overlap}; gate it on other images")
    protocol = (
        f"The checkpoint was {overlap}, which are left out, as are their people and videos. "
        "It may have been trained on the others too, so their error may be optimistic."
    )
    return replace(data.select(np.flatnonzero(~seen)), protocol=protocol)


def read_calibration(
    source: str | os.PathLike[str], labelled: FaceSet | None, header: Provenance
) -> Calibration:
    spec = _crop(header)
    for_detector = not isinstance(header, CropSpec) and isinstance(header.config, DetectorConfig)
    data = open_scenes(source) if for_detector else open_faces(source)
    if data.title == aflw2000.TITLE:
        raise DataError("AFLW2000 is the gate's data; calibrate on training images instead")
    if labelled is not None:
        gate = unseen(SceneSet.of(labelled), header) if for_detector else unseen(labelled, header)
        require_apart(data, gate)
    if isinstance(data, SceneSet):
        frames, _ = data.select(spread(CALIBRATION_FRAMES, len(data))).frames(spec)
        return Calibration(frames, f"{len(frames):,} images of {data.title}")
    faces = data.select(spread(CALIBRATION_CROPS, len(data)))
    return Calibration(faces.crops(spec), f"{len(faces):,} faces of {data.title}", faces.angles)


def require_apart(
    calibration: FaceSet | SceneSet | MaskSet, gate: FaceSet | SceneSet | MaskSet
) -> None:
    """An image in both would flatter the drop."""
    if (shared := np.isin(calibration.image_ids(), gate.image_ids())).any():
        raise DataError(
            f"the calibration data shares {shared.sum():,} samples with the gate's data, "
            f"first in {calibration.names[shared.argmax()]}; calibrate on other images"
        )


def spread(count: int, total: int) -> NDArray[np.intp]:
    """Up to `count` indices from all over the set, which may be sorted by pose or person."""
    return np.sort(np.random.default_rng(0).permutation(total)[:count])
