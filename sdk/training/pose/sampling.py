"""Which faces each step sees: a function of the seed and the step, so a run resumes exactly."""

import numpy as np
from numpy.typing import NDArray

from quantization.grid import CALIBRATION_CROPS
from sdk.data.augment import Augmentation, Views, augmented_crops
from sdk.data.patches import Patches
from sdk.data.reshape import reshape
from sdk.runtime.crop import CropSpec, Pixels
from sdk.runtime.rotation import Floats
from sdk.training.config import PoseConfig
from sdk.training.course import Draw, Shard, seeded, steps_per_epoch

_BIN_DEGREES = 15
# A pose bin with a smaller share of the faces is boosted no further: it is mostly wrong labels.
_RAREST_SHARE = 0.002
_ORDER, _AUGMENTATION, _CALIBRATION = range(3)
# Clean, but never the same twice, so that the teacher's own jitter averages out over the epochs.
_TEACHERS_VIEW = Augmentation(
    turn_degrees=12,
    zoom=0.05,
    shift=0.025,
    blur_chance=0,
    occlusion_chance=0,
    frame_edge_chance=0,
    lighting_chance=0,
    noise_chance=0,
)


def pose_weights(angles: Floats, balance: float) -> Floats:
    """Each face's chance: equal at a balance of 0, and equal for each pose bin at 1."""
    bins = np.column_stack(
        [np.abs(angles[:, 0]) // _BIN_DEGREES, np.round(angles[:, 1] / _BIN_DEGREES)]
    )
    _, bin_of_face, counts = np.unique(bins, axis=0, return_inverse=True, return_counts=True)
    weights = np.maximum(counts[bin_of_face.ravel()], len(angles) * _RAREST_SHARE) ** -balance
    return np.asarray(weights / weights.sum())


class Sampler:
    """With a `teachers_crop`, a draw has crops for the teacher in place of the faces' angles."""

    def __init__(
        self,
        patches: Patches,
        angles: Floats,
        turnable: NDArray[np.bool_],
        config: PoseConfig,
        teachers_crop: CropSpec | None,
        shard: Shard,
    ) -> None:
        self._turnable, self._shard = turnable, shard
        self._patches, self._angles, self._teachers_crop = patches, angles, teachers_crop
        self._recipe, self._settings = config.training, config.augmentation
        self._spec = config.model.crop
        self._cumulative = np.cumsum(pose_weights(angles, self._recipe.pose_balance))
        self._steps_per_epoch = steps_per_epoch(len(angles), self._recipe)
        self._paired = self._recipe.consistency_loss > 0
        self._orders: dict[int, NDArray[np.intp]] = {}

    def __call__(self, step: int) -> Draw:
        epoch, position = divmod(step, self._steps_per_epoch)
        if (order := self._orders.get(epoch)) is None:
            count = self._steps_per_epoch * self._recipe.batch_size
            order = self._choose(count, seeded(self._recipe, _ORDER, epoch))
            self._orders = {epoch: order}
        machine, machines = self._shard
        faces = order.reshape(self._steps_per_epoch, machines, -1)[position, machine]
        return self._draw(faces, seeded(self._recipe, _AUGMENTATION, step, machine))

    def calibration_faces(self) -> NDArray[np.intp]:
        return self._choose(CALIBRATION_CROPS, seeded(self._recipe, _CALIBRATION, 0))

    def calibration_crops(self) -> Pixels:
        rng = seeded(self._recipe, _CALIBRATION, 1)
        return self._draw(self.calibration_faces(), rng)["inputs"]

    def _choose(self, crops: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Faces for `crops` crops. Even spacing keeps each from coming more often than is due."""
        count = crops // 2 if self._paired else crops
        points = (np.arange(count) + rng.random()) / count * self._cumulative[-1]
        return rng.permutation(np.searchsorted(self._cumulative, points))

    def _draw(self, faces: NDArray[np.intp], rng: np.random.Generator) -> Draw:
        patches, side = self._patches.read(faces), self._patches.box_side
        for slot in np.flatnonzero(rng.random(len(faces)) < self._settings.reshape_chance):
            patches[slot] = reshape(patches[slot], side, rng)
        views = Views.random(len(faces), self._settings, rng)
        views = views._replace(turns=views.turns * self._turnable[faces])
        views = views.with_mirror_images() if self._paired else views
        inputs = augmented_crops(patches, side, views, self._spec, self._settings, rng)
        if self._teachers_crop is None:
            return {"inputs": inputs, "targets": views.seen(self._angles[faces])}
        shown = Views.random(len(faces), _TEACHERS_VIEW, rng)
        crops = augmented_crops(patches, side, shown, self._teachers_crop, _TEACHERS_VIEW, rng)
        return {
            "inputs": inputs,
            **views._asdict(),
            "teachers_inputs": crops,
            "teachers_turns": shown.turns,
            "teachers_mirrored": shown.mirrored,
        }
