"""Mosaics of scenes for each step, and whole scenes scored by their average precision."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from quantization.grid import CALIBRATION_FRAMES
from sdk.data.matching import precision_recall
from sdk.data.mosaic import SMALLEST_FACE, Mosaics
from sdk.data.pyramids import Pyramids
from sdk.data.scenes import Marks, SceneSet
from sdk.runtime.boxes import sizes
from sdk.runtime.crop import Pixels
from sdk.runtime.rotation import Floats
from sdk.training.config import DetectorConfig
from sdk.training.course import Draw, Loss, Shard, seeded
from sdk.training.detector.targets import cell_targets

_BATCH, _CALIBRATION = range(2)
_LOWEST_SCORE = 0.2


class DetectorCourse:
    def __init__(
        self,
        config: DetectorConfig,
        training: SceneSet,
        validation: SceneSet,
        cache: Path,
        on_sample: Callable[[int], None],
        shard: Shard,
    ) -> None:
        size = config.model.input_size
        pyramids = Pyramids(training, size, cache, on_sample)
        mosaics = Mosaics(pyramids, size, config.augmentation)
        self.draw, self._cells = partial(_draw, mosaics, config, shard), config.model.cells
        self.training_samples = len(training)
        self.validation_inputs, marks = validation.frames(config.model.crop)
        self._validation_marks = [
            Marks(
                each.boxes_xyxy, each.sure & (sizes(each.boxes_xyxy).max(axis=1) >= SMALLEST_FACE)
            )
            for each in marks
        ]
        rng = seeded(config.training, _CALIBRATION, 0)
        drawn = [mosaics.draw(rng) for _ in range(CALIBRATION_FRAMES)]
        self._calibration_inputs = np.array([image for image, _, _ in drawn])
        shown = np.unique(np.concatenate([scenes for _, _, scenes in drawn]))
        self.calibration_images = tuple(sorted(set(training.select(shown).image_ids())))

    def loss(self) -> Loss:
        from sdk.training.detector.loss import detection_loss

        return detection_loss

    def targets(self, draw: Draw) -> Floats:
        return draw["targets"]

    def calibration_inputs(self) -> Pixels:
        return self._calibration_inputs

    def validation_error(self, outputs: Floats) -> float:
        """What the average precision lacks, in percent."""
        answers = [self._cells.decode(rows, _LOWEST_SCORE) for rows in outputs]
        return 100 * (1 - precision_recall(answers, self._validation_marks).average_precision)


def _draw(mosaics: Mosaics, config: DetectorConfig, shard: Shard, step: int) -> Draw:
    rng, cells = seeded(config.training, _BATCH, step, shard.number), config.model.cells
    drawn = [mosaics.draw(rng) for _ in range(config.training.batch_size // shard.total)]
    return {
        "inputs": np.array([image for image, _, _ in drawn]),
        "targets": np.array([cell_targets(cells, marks) for _, marks, _ in drawn]),
    }
