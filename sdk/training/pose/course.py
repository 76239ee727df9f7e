"""Faces cut once, augmented anew for each step, and scored by their mean error in degrees."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sdk.data.augment import Views
from sdk.data.faces import FaceSet
from sdk.data.patches import Patches
from sdk.data.teacher import Teacher
from sdk.runtime.crop import Pixels
from sdk.runtime.rotation import Floats
from sdk.training.checkpoint import Checkpoint
from sdk.training.config import PoseConfig
from sdk.training.course import Draw, Loss, Shard
from sdk.training.pose.sampling import Sampler

# Labels without roll are often a pan and a tilt, which turn as our angles do only near frontal.
_TURNABLE_WITHOUT_ROLL = 30


class PoseCourse:
    def __init__(
        self,
        config: PoseConfig,
        training: FaceSet,
        validation: FaceSet,
        cache: Path,
        on_sample: Callable[[int], None],
        shard: Shard,
        teacher: Teacher | None = None,
        initial: Checkpoint | None = None,
    ) -> None:
        patches = Patches.cached(training, config.model.crop, cache, on_sample)
        self._recipe, self._teacher = config.training, teacher
        self._angles = len(config.model.angles)
        angles = training.angles[:, : self._angles]
        if initial and not teacher and angles.shape[1] < self._angles:
            angles = np.column_stack([angles, _rolls(initial, patches, len(angles))])
        turnable = np.abs(training.angles).max(axis=1) <= _TURNABLE_WITHOUT_ROLL
        turnable |= training.has_roll or teacher is not None
        teachers_crop = teacher.crop if teacher else None
        self.draw = Sampler(patches, angles, turnable, config, teachers_crop, shard)
        self._validation_angles = validation.angles[:, : self._angles]
        self.training_samples = len(training)
        self.validation_inputs = validation.crops(config.model.crop)
        calibration = training.select(self.draw.calibration_faces())
        self.calibration_images = tuple(sorted(set(calibration.image_ids())))

    def loss(self) -> Loss:
        from sdk.training.pose.loss import make_loss

        return make_loss(self._recipe.rotation_loss, self._recipe.consistency_loss)

    def targets(self, draw: Draw) -> Floats:
        if self._teacher is None:
            return draw["targets"]
        shown = Views(draw["teachers_turns"], draw["teachers_mirrored"])
        upright = shown.undone(self._teacher.angles(draw["teachers_inputs"]))
        return Views(draw["turns"], draw["mirrored"]).seen(upright[:, : self._angles])

    def calibration_inputs(self) -> Pixels:
        return self.draw.calibration_crops()

    def validation_error(self, outputs: Floats) -> float:
        labels = self._validation_angles
        return float(np.abs(outputs[:, : labels.shape[1]] - labels).mean())


def _rolls(initial: Checkpoint, patches: Patches, count: int) -> Floats:
    """What the model says now. Labels without roll would otherwise let its roll drift."""
    from sdk.training.float_model import FloatModel

    model = FloatModel(initial)
    chunks = np.array_split(np.arange(count), math.ceil(count / model.network.batch_size()))
    crops = (patches.plain_crops(chunk, model.info.crop) for chunk in chunks)
    return np.concatenate([model.run(each)[:, 2] for each in crops])
