"""Faces and masks cut once, augmented anew for each step, and scored by their mean F1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from quantization.grid import CALIBRATION_FRAMES
from sdk.data.files import read_picture
from sdk.data.mask_augment import OUTSIDE, augmented_pair
from sdk.data.masks import HAIR_OR_BROWS, MaskSet, crop_codes
from sdk.data.part_scores import score_parts
from sdk.data.patches import Patches
from sdk.runtime.crop import CropSpec, Pixels, crop_face
from sdk.runtime.parsing.masks import labels_of, probability_maps
from sdk.runtime.rotation import Floats
from sdk.training.config import ParserConfig
from sdk.training.course import Draw, Loss, Shard, seeded

_BATCH, _CALIBRATION = range(2)
# Room for the crop to turn, move and grow, at a resolution that survives a second resampling.
_CONTEXT, _OVERSAMPLING = 1.5, 1.3


@dataclass(frozen=True)
class _Sampler:
    config: ParserConfig
    shard: Shard
    patches: Patches
    codes: Patches
    scenery: Patches
    faces: int
    backgrounds: int

    def __call__(self, step: int) -> Draw:
        recipe, size = self.config.training, self.config.model.map_size
        rng = seeded(recipe, _BATCH, step, self.shard.number)
        faces = rng.integers(self.faces, size=recipe.batch_size // self.shard.total)
        crops, codes = zip(*self.pairs(faces, rng), strict=True)
        return {"inputs": np.array(crops), "targets": np.array([_shares(c, size) for c in codes])}

    def pairs(
        self, faces: NDArray[np.integer], rng: np.random.Generator
    ) -> Iterator[tuple[Pixels, Pixels]]:
        spec, settings = self.config.model.crop, self.config.augmentation
        for patch, codes in zip(self.patches.read(faces), self.codes.read(faces), strict=True):
            scenery = None
            if self.backgrounds:
                (scenery,) = self.scenery.read([int(rng.integers(self.backgrounds))])
            yield augmented_pair(patch, codes, scenery, self.patches.box_side, spec, settings, rng)


class ParserCourse:
    def __init__(
        self,
        config: ParserConfig,
        training: MaskSet,
        validation: MaskSet,
        cache: Path,
        on_sample: Callable[[int], None],
        shard: Shard,
    ) -> None:
        spec = config.model.crop
        size, scale = round(spec.size * _CONTEXT * _OVERSAMPLING), spec.box_scale * _CONTEXT
        wide, of_codes = CropSpec(size, scale, "rgb"), CropSpec(size, scale, "gray")
        stores = (
            Patches.stored(cache.with_suffix(suffix), each, cut(training, each), on_sample)
            for suffix, each, cut in (
                (".bin", wide, _patches),
                (".codes", of_codes, _codes),
                (".scenery", wide, _scenery),
            )
        )
        patches, codes, scenery = stores
        self.draw = _Sampler(
            config, shard, patches, codes, scenery, len(training), len(training.backgrounds)
        )
        self.training_samples = len(training)
        self.validation_inputs, self._validation_codes = validation.crops(spec)
        rng = seeded(config.training, _CALIBRATION, 0)
        faces = rng.integers(len(training), size=CALIBRATION_FRAMES)
        self._calibration_inputs = np.array([crop for crop, _ in self.draw.pairs(faces, rng)])
        self.calibration_images = tuple(sorted(set(training.select(faces).image_ids())))

    def loss(self) -> Loss:
        from sdk.training.parser.loss import parsing_loss

        return parsing_loss

    def targets(self, draw: Draw) -> Floats:
        return draw["targets"]

    def calibration_inputs(self) -> Pixels:
        return self._calibration_inputs

    def validation_error(self, outputs: Floats) -> float:
        """What the mean F1 lacks, in percent."""
        size = self._validation_codes.shape[1]
        labels = (labels_of(probability_maps(logits), size) for logits in outputs)
        return 100 * (1 - score_parts(zip(labels, self._validation_codes, strict=True)).mean_f1)


def _patches(faces: MaskSet, spec: CropSpec) -> Iterator[tuple[int, Pixels]]:
    for index, face in enumerate(faces.faces):
        image = read_picture(faces.root / face.name, face.name, faces.title)
        yield index, crop_face(image, face.box, spec, border=cv2.BORDER_REFLECT)


def _codes(faces: MaskSet, spec: CropSpec) -> Iterator[tuple[int, Pixels]]:
    for index, (_, codes, box) in enumerate(faces.iter_faces()):
        outside = 1 - crop_codes(np.ones_like(codes), box, spec)
        yield (
            index,
            (crop_codes(codes, box, spec, cv2.BORDER_REFLECT) + OUTSIDE * outside)[..., None],
        )


def _scenery(faces: MaskSet, spec: CropSpec) -> Iterator[tuple[int, Pixels]]:
    for index, file in enumerate(faces.backgrounds):
        image = read_picture(file, file.name, faces.title)
        side = min(image.shape[:2])
        yield index, crop_face(image, (0, 0, side, side), CropSpec(spec.size, 1, "rgb"))


def _shares(codes: Pixels, size: int) -> Floats:
    """(size, size, codes): how much of each cell has each code."""
    planes = ((codes == code).astype(np.float32) for code in range(HAIR_OR_BROWS + 1))
    return np.dstack(
        [cv2.resize(each, (size, size), interpolation=cv2.INTER_AREA) for each in planes]
    )
