"""Random training crops, with labels that follow the geometry."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sdk.data import effects
from sdk.runtime.crop import CropSpec, Pixels, crop_face
from sdk.runtime.rotation import Floats, mirror_angles, turn_angles
from sdk.settings import Settings


class Augmentation(Settings):
    """The `*_chance` values are probabilities per face; the rest are the largest changes."""

    mirror_chance: float = Field(default=0.5, ge=0, le=1)
    turn_chance: float = Field(default=0.6, ge=0, le=1)
    turn_degrees: float = Field(default=45.0, ge=0, le=90)
    zoom: float = Field(default=0.2, ge=0, le=0.5)
    shift: float = Field(default=0.11, ge=0, le=0.3)
    reshape_chance: float = Field(default=0.0, ge=0, le=1)
    blur_chance: float = Field(default=0.2, ge=0, le=1)
    occlusion_chance: float = Field(default=0.2, ge=0, le=1)
    frame_edge_chance: float = Field(default=0.15, ge=0, le=1)
    lighting_chance: float = Field(default=0.6, ge=0, le=1)
    shadow_chance: float = Field(default=0.0, ge=0, le=1)
    noise_chance: float = Field(default=0.15, ge=0, le=1)


class Views(NamedTuple):
    """For each crop, how far it is turned clockwise, and whether it is then mirrored."""

    turns: Floats
    mirrored: NDArray[np.bool_]

    @classmethod
    def random(cls, count: int, settings: Augmentation, rng: np.random.Generator) -> Self:
        turns = settings.turn_degrees * rng.triangular(-1, 0, 1, count)
        turns *= rng.random(count) < settings.turn_chance
        return cls(turns, rng.random(count) < settings.mirror_chance)

    def with_mirror_images(self) -> "Views":
        return Views(np.tile(self.turns, 2), np.concatenate([self.mirrored, ~self.mirrored]))

    def seen(self, angles: Floats) -> Floats:
        """The poses in these views. If there are more views than faces, the faces repeat."""
        repeated = np.resize(angles, (len(self.turns), angles.shape[1]))
        return self._mirror(turn_angles(repeated, self.turns))

    def undone(self, seen: Floats) -> Floats:
        return turn_angles(self._mirror(seen), -self.turns)

    def _mirror(self, angles: Floats) -> Floats:
        return np.where(self.mirrored[:, None], mirror_angles(angles), angles)


def augmented_crops(
    patches: Pixels,
    box_side: float,
    views: Views,
    spec: CropSpec,
    settings: Augmentation,
    rng: np.random.Generator,
) -> Pixels:
    """A crop for each view, each cut and lit another way. The patches repeat as in `Views.seen`."""
    count = len(views.turns)
    sides = box_side * np.exp(settings.zoom * rng.triangular(-1, 0, 1, (count, 1)))
    shifts = box_side * settings.shift * rng.triangular(-1, 0, 1, (count, 2))
    centres = patches.shape[1] / 2 + shifts
    boxes = np.hstack([centres - sides / 2, centres + sides / 2]).tolist()
    chances = (
        (effects.occlude, settings.occlusion_chance),
        (effects.shade, settings.shadow_chance),
        (effects.relight, settings.lighting_chance),
        (effects.blur, settings.blur_chance),
        (effects.add_noise, settings.noise_chance),
        (effects.cut_by_frame_edge, settings.frame_edge_chance),
    )
    images = patches[..., 0] if patches.shape[-1] == 1 else patches

    crops = np.empty((count, *spec.shape), np.uint8)
    for slot, (box, turn) in enumerate(zip(boxes, views.turns.tolist(), strict=True)):
        image = images[slot % len(images)]
        crop = crop_face(image, box, spec, clockwise_degrees=turn, border=cv2.BORDER_REFLECT)
        for effect, chance in chances:
            if chance and rng.random() < chance:
                crop = effect(crop, rng).reshape(spec.shape)
        crops[slot] = cv2.flip(crop, 1).reshape(spec.shape) if views.mirrored[slot] else crop
    return crops
