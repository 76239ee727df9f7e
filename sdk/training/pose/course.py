"""Faces cut once, augmented anew for each step, and scored by their mean error in degrees."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sdk.data.augment import Views
from sdk.data.faces import FaceSet
from sdk.data.patches import Patches
from sdk.data.teacher import Teacher
from sdk.runtime.crop import Pixels
from sdk.runtime.rotation import Floats
from sdk.training.config import PoseConfig
from sdk.training.course import Draw, Loss
from sdk.training.pose.sampling import Sampler


class PoseCourse:
    def __init__(
        self,
        config: PoseConfig,
        training: FaceSet,
        validation: FaceSet,
        cache: Path,
        on_sample: Callable[[int], None],
        teacher: Teacher | None = None,
    ) -> None:
        patches = Patches.cached(training, config.model.crop, cache, on_sample)
        self._recipe, self._teacher = config.training, teacher
        self.draw = Sampler(patches, training.angles, config, teacher.crop if teacher else None)
        self._validation_angles = validation.angles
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
        return Views(draw["turns"], draw["mirrored"]).seen(upright)

    def calibration_inputs(self) -> Pixels:
        return self.draw.calibration_crops()

    def validation_error(self, outputs: Floats) -> float:
        return float(np.abs(outputs - self._validation_angles).mean())
