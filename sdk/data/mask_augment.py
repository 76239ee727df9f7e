"""Random crops for a parser, with masks that follow the geometry."""

import math
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from sdk.data import effects
from sdk.runtime.crop import CropSpec, Pixels
from sdk.runtime.parsing.parts import BACKGROUND
from sdk.runtime.rotation import Floats
from sdk.settings import Settings

Chance = Annotated[float, Field(ge=0, le=1)]

# Added to a patch's codes where it reflects the image past its edge.
OUTSIDE = 16
# In sides of the face's box.
_FACE_WIDTH, _FURTHEST_SLIDE = 0.45, 0.24
_BLACK_OUTSIDE_SHARE = _REFLECTED_OUTSIDE_SHARE = 0.25


class MaskAugmentation(Settings):
    """As for the pose. `reshape_chance` slides the face's middle as a turn to profile does."""

    mirror_chance: Chance = 0.5
    turn_chance: Chance = 0.6
    turn_degrees: float = Field(default=40.0, ge=0, le=90)
    zoom: float = Field(default=0.3, ge=0, le=0.5)
    shift: float = Field(default=0.14, ge=0, le=0.3)
    reshape_chance: Chance = 0.5
    background_chance: Chance = 0.5
    occlusion_chance: Chance = 0.1
    tint_chance: Chance = 0.6
    gray_chance: Chance = 0.12
    shadow_chance: Chance = 0.3
    lighting_chance: Chance = 0.6
    blur_chance: Chance = 0.25
    noise_chance: Chance = 0.15


def augmented_pair(
    patch: Pixels,
    patch_codes: Pixels,
    scenery: Pixels | None,
    box_side: float,
    spec: CropSpec,
    settings: MaskAugmentation,
    rng: np.random.Generator,
) -> tuple[Pixels, Pixels]:
    """A crop and its codes, from a BGR patch. Without `scenery`, the background is made up."""
    x, y = _places(spec, settings, rng) * box_side + np.float32((len(patch) - 1) / 2)
    crop = cv2.remap(patch, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    marked = cv2.remap(patch_codes, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    outside, codes = marked >= OUTSIDE, np.asarray(marked % OUTSIDE, np.uint8)
    if rng.random() < settings.tint_chance:
        crop = _tinted(np.asarray(crop, np.uint8), rng)

    filling = rng.random()
    replaced = outside & (filling > _REFLECTED_OUTSIDE_SHARE)
    if rng.random() < settings.background_chance:
        replaced |= codes == BACKGROUND
    if rng.random() < settings.occlusion_chance:
        (top, left), (height, width) = (
            rng.integers(spec.size, size=2),
            rng.integers(8, spec.size // 3, 2),
        )
        replaced[top : top + height, left : left + width] = True
    codes[replaced] = BACKGROUND
    share = cv2.GaussianBlur(replaced.astype(np.float32), (3, 3), 0.6)
    crop = cv2.blendLinear(_background(scenery, spec.size, rng), crop, share, 1 - share)

    for effect, chance in (
        (effects.shade, settings.shadow_chance),
        (effects.relight, settings.lighting_chance),
        (effects.blur, settings.blur_chance),
        (effects.add_noise, settings.noise_chance),
    ):
        if rng.random() < chance:
            crop = effect(np.asarray(crop, np.uint8), rng)
    if filling > 1 - _BLACK_OUTSIDE_SHARE:
        crop[outside] = 0
    if spec.color == "gray" or rng.random() < settings.gray_chance:
        gray = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)
        return np.asarray(np.dstack([gray] * spec.shape[2]), np.uint8), codes
    return np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2RGB), np.uint8), codes


def _places(spec: CropSpec, settings: MaskAugmentation, rng: np.random.Generator) -> Floats:
    """Where each pixel comes from: x and y from the box's centre, in its sides."""
    zoom, turn, stretch, shift_x, shift_y = rng.triangular(-1, 0, 1, 5).tolist()
    turn *= math.radians(settings.turn_degrees) * (rng.random() < settings.turn_chance)
    step = spec.box_scale * math.exp(settings.zoom * zoom) / spec.size
    line = (np.arange(spec.size, dtype=np.float32) - (spec.size - 1) / 2) * step
    across, down = line[None] + settings.shift * shift_x, line[:, None] + settings.shift * shift_y
    x = (math.cos(turn) * across + math.sin(turn) * down) * math.exp(0.15 * stretch)
    y = math.cos(turn) * down - math.sin(turn) * across
    if rng.random() < settings.reshape_chance:
        slide_x, slide_y = (_FURTHEST_SLIDE * rng.uniform(-1, 1, 2) * (1, 0.4)).tolist()
        bulge = np.exp(-((x / _FACE_WIDTH) ** 2) - (y / (1.5 * _FACE_WIDTH)) ** 2)
        x, y = x + slide_x * bulge, y + slide_y * bulge
    return np.array([-x if rng.random() < settings.mirror_chance else x, y], np.float32)


def _tinted(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """Another saturation and white balance."""
    saturation, gains = math.exp(rng.normal(0, 0.35)), np.exp(rng.normal(0, 0.09, (3, 1)))
    mixing = gains * (saturation * np.eye(3) + (1 - saturation) / 3)
    return np.asarray(cv2.transform(crop, mixing), np.uint8)


def _background(scenery: Pixels | None, size: int, rng: np.random.Generator) -> Pixels:
    if scenery is None:
        scenery = rng.integers(256, size=(*rng.integers(2, 24, 2), 3), dtype=np.uint8)
    height, width = (rng.uniform(0.25, 1) * np.array(scenery.shape[:2])).astype(int) + 1
    top, left = (
        (rng.random(2) * (np.array(scenery.shape[:2]) - (height, width))).astype(int).clip(0)
    )
    cut = cv2.resize(scenery[top : top + height, left : left + width], (size, size))
    return effects.relight(_tinted(np.asarray(cut, np.uint8), rng), rng)
