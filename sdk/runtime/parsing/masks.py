"""From each face's small probability maps to labels at the image's size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sdk.runtime.crop import Box, Pixels
from sdk.runtime.detection import Detection
from sdk.runtime.images import as_bgr
from sdk.runtime.parsing.parts import BACKGROUND, PALETTE_RGB, PARTS
from sdk.runtime.rotation import Floats

Region = tuple[slice, slice]
_OVERLAY_OPACITY = 0.5


@dataclass(frozen=True)
class ParsedFace:
    """`maps` are (classes, size, size) probabilities from 0 to 255, over `square` of the image."""

    box: Box
    score: float
    square: Box
    maps: Pixels = field(compare=False, repr=False)

    @classmethod
    def of(cls, logits: Floats, detection: Detection, box_scale: float) -> Self:
        x1, y1, x2, y2 = detection.box
        x, y, half = (x1 + x2) / 2, (y1 + y2) / 2, max(x2 - x1, y2 - y1) * box_scale / 2
        return cls(*detection, (x - half, y - half, x + half, y + half), probability_maps(logits))


def probability_maps(logits: Floats) -> Pixels:
    planes = np.ascontiguousarray(logits.transpose(2, 0, 1), np.float32)
    powers = np.exp(planes - planes.max(axis=0))
    return np.asarray(powers * (255 / powers.sum(axis=0)) + 0.5, np.uint8)


def labels_of(maps: Pixels, size: int) -> Pixels:
    """The likeliest class, on a finer grid over the same square."""
    return _likeliest(np.asarray(cv2.resize(plane, (size, size)), np.uint8) for plane in maps)


def palette_image(labels: Pixels) -> Image.Image:
    image = Image.fromarray(labels)
    image.putpalette(PALETTE_RGB.tobytes())
    return image


@dataclass(frozen=True)
class Parsing:
    """An image's faces. Where their squares overlap, a pixel goes to the nearest for its size."""

    faces: tuple[ParsedFace, ...]
    shape: tuple[int, int]

    @cached_property
    def labels(self) -> Pixels:
        """(height, width) class indices."""
        labels = np.zeros(self.shape, np.uint8)
        for face, region, owned in self._regions():
            planes = (_in_region(plane, face.square, region) for plane in face.maps)
            np.copyto(labels[region], _likeliest(planes), where=owned)
        return labels

    def probabilities(self, part: str) -> NDArray[np.float32]:
        """(height, width), from 0 to 1, for a class by its name."""
        index = PARTS.index(part)
        levels = np.full(self.shape, 255 * (index == BACKGROUND), np.uint8)
        for face, region, owned in self._regions():
            np.copyto(
                levels[region], _in_region(face.maps[index], face.square, region), where=owned
            )
        return np.asarray(levels / np.float32(255), np.float32)

    def overlay(self, image: Pixels) -> Pixels:
        """A BGR copy of the image, with the parts tinted."""
        picture, colors = as_bgr(image).copy(), PALETTE_RGB[:, ::-1][self.labels]
        tinted = cv2.addWeighted(picture, 1 - _OVERLAY_OPACITY, colors, _OVERLAY_OPACITY, 0)
        cv2.copyTo(tinted, self.labels, picture)
        return picture

    def _regions(self) -> Iterator[tuple[ParsedFace, Region, NDArray[np.bool_] | bool]]:
        nearest = np.full(self.shape, np.inf, np.float32) if len(self.faces) > 1 else None
        for face in self.faces:
            x1, y1, x2, y2 = face.square
            rows, columns = region = _span(y1, y2, self.shape[0]), _span(x1, x2, self.shape[1])
            if rows.start >= rows.stop or columns.start >= columns.stop:
                continue
            if nearest is None:
                yield face, region, True
                continue
            y, x = np.ogrid[region]
            distance = np.hypot(x - (x1 + x2) / 2, y - (y1 + y2) / 2, dtype=np.float32) / (x2 - x1)
            yield face, region, distance < nearest[region]
            np.minimum(nearest[region], distance, out=nearest[region])


def _span(low: float, high: float, length: int) -> slice:
    return slice(max(math.ceil(low - 0.5), 0), min(math.ceil(high - 0.5), length))


def _in_region(plane: Pixels, square: Box, region: Region) -> Pixels:
    (rows, columns), step = region, len(plane) / (square[2] - square[0])
    left, top = ((columns.start + 0.5 - square[0]) * step, (rows.start + 0.5 - square[1]) * step)
    to_plane = np.array([[step, 0, left - 0.5], [0, step, top - 0.5]])
    size = (columns.stop - columns.start, rows.stop - rows.start)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(plane, to_plane, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(warped, np.uint8)


def _likeliest(planes: Iterator[Pixels]) -> Pixels:
    """`argmax`, in a tenth of its time and one plane's memory."""
    best = next(planes)
    labels = np.zeros_like(best)
    for index, plane in enumerate(planes, 1):
        np.maximum(labels, (plane > best).view(np.uint8) * np.uint8(index), out=labels)
        np.maximum(best, plane, out=best)
    return labels
