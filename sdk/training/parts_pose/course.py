"""Each face parsed once. Steps then move, mirror and spoil its maps, and never run the parser."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from quantization.grid import CALIBRATION_FRAMES
from sdk.data.faces import FaceSet
from sdk.data.patches import Patches
from sdk.runtime.backends import Backend
from sdk.runtime.crop import CropSpec, Pixels
from sdk.runtime.parsing.masks import probability_maps
from sdk.runtime.parsing.parts import CHOSEN_PARTS, PARTS
from sdk.runtime.rotation import Floats, mirror_angles
from sdk.training.checkpoint import Checkpoint
from sdk.training.config import PartsPoseConfig
from sdk.training.course import Draw, Loss, Shard, seeded
from sdk.training.parts_pose.classes import class_shares, expected_angles
from sdk.training.pose.sampling import pose_weights

_BATCH, _CALIBRATION = range(2)
_FACES_PER_RUN = 32


def parsed_maps(parser: Backend, faces: FaceSet, size: int) -> Iterator[tuple[int, Pixels]]:
    """Each face's index, and its (classes, size, size) maps."""
    crops = faces.iter_crops(parser.info.crop)
    while chunk := list(islice(crops, _FACES_PER_RUN)):
        indices, inputs = zip(*chunk, strict=True)
        for index, logits in zip(indices, parser.run(np.array(inputs)), strict=True):
            halved = [cv2.resize(plane, (size, size)) for plane in probability_maps(logits)]
            yield index, np.array(halved)


@dataclass(frozen=True)
class StoredMaps:
    """Seven grey patches for each face."""

    planes: Patches

    def __getitem__(self, faces: NDArray[np.integer]) -> Pixels:
        indices = (faces[:, None] * len(PARTS) + np.arange(len(PARTS))).ravel()
        return self.planes.read(indices).reshape(
            len(faces), len(PARTS), *self.planes.spec.shape[:2]
        )


def classifier_inputs(maps: Pixels) -> Pixels:
    return maps[:, CHOSEN_PARTS].transpose(0, 2, 3, 1)


class MapSampler:
    def __init__(
        self, maps: StoredMaps | Pixels, angles: Floats, config: PartsPoseConfig, shard: Shard
    ) -> None:
        self._maps, self._angles, self._config, self._shard = maps, angles, config, shard
        self._cumulative = np.cumsum(pose_weights(angles, config.training.pose_balance))

    def __call__(self, step: int) -> Draw:
        recipe, settings = self._config.training, self._config.augmentation
        rng = seeded(recipe, _BATCH, step, self._shard.number)
        count, size = recipe.batch_size // self._shard.total, self._config.model.map_size
        faces = np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1])
        mirrored = rng.random(count) < settings.mirror_chance
        scales = np.exp(settings.zoom * rng.triangular(-1, 0, 1, (count, 1)))
        scales = scales * np.exp(settings.stretch * rng.triangular(-1, 0, 1, (count, 2)))
        scales[mirrored, 0] *= -1
        box_side = size / self._config.model.crop.box_scale
        shifts = box_side * settings.shift * rng.triangular(-1, 0, 1, (count, 2))
        offsets = (size - 1) / 2 * (1 - scales) + shifts

        moved = self._maps[faces]
        lost = rng.random((count, len(PARTS))) < settings.lost_part_chance
        for face, ((across, down), (left, top)) in enumerate(zip(scales, offsets, strict=True)):
            matrix = np.array([[across, 0, left], [0, down, top]])
            for part in CHOSEN_PARTS:
                plane = moved[face, part]
                plane[:] = 0 if lost[face, part] else cv2.warpAffine(plane, matrix, (size, size))
        angles = np.where(
            mirrored[:, None], mirror_angles(self._angles[faces]), self._angles[faces]
        )
        targets = class_shares(angles, self._config.model.classes)
        return {"inputs": classifier_inputs(moved), "targets": targets}


def classifier_loss(config: PartsPoseConfig) -> Loss:
    from keras import ops

    ends = np.cumsum([len(marks) for marks in config.model.classes])[:-1].tolist()

    def loss(shares: Any, logits: Any, _progress: Any) -> Any:
        logs = ops.concatenate([ops.log_softmax(each) for each in ops.split(logits, ends, -1)], -1)
        return -ops.mean(ops.sum(shares * logs, axis=-1))

    return loss


class PartsPoseCourse:
    def __init__(
        self,
        config: PartsPoseConfig,
        training: FaceSet,
        validation: FaceSet,
        cache: Path,
        on_sample: Callable[[int], None],
        shard: Shard,
        parser: Checkpoint,
    ) -> None:
        from sdk.training.float_model import FloatModel

        model, size, self._config = FloatModel(parser), config.model.map_size, config
        planes = (
            (index * len(PARTS) + part, plane[..., None])
            for index, maps in parsed_maps(model, training, size)
            for part, plane in enumerate(maps)
        )
        stored = Patches.stored(
            cache, CropSpec(size, 1, "gray"), planes, lambda done: on_sample(done // len(PARTS))
        )
        self.draw = MapSampler(StoredMaps(stored), training.angles, config, shard)
        self.training_samples, self._validation_angles = len(training), validation.angles
        by_face = dict(parsed_maps(model, validation, size))
        self.validation_inputs = classifier_inputs(np.array([by_face[i] for i in sorted(by_face)]))
        chances, rng = pose_weights(training.angles, 1), seeded(config.training, _CALIBRATION, 0)
        calibration = training.select(rng.choice(len(training), 2 * CALIBRATION_FRAMES, p=chances))
        self._calibration_inputs = calibration.crops(config.model.crop)
        self.calibration_images = tuple(sorted(set(calibration.image_ids())))

    def loss(self) -> Loss:
        return classifier_loss(self._config)

    def targets(self, draw: Draw) -> Floats:
        return draw["targets"]

    def calibration_inputs(self) -> Pixels:
        return self._calibration_inputs

    def validation_error(self, outputs: Floats) -> float:
        angles = expected_angles(outputs, self._config.model.classes)
        return float(np.abs(angles - self._validation_angles[:, : angles.shape[1]]).mean())
