"""Faces with a label for each pixel, in the same form whichever data set they come from."""

import hashlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sdk.data.files import content_id, read_bytes, read_picture
from sdk.data.splits import held_out
from sdk.runtime.crop import Box, CropSpec, Pixels, crop_face
from sdk.runtime.errors import DataError, first_line
from sdk.runtime.parsing.parts import PARTS

# A further code, for a set that has no class for the brows.
HAIR_OR_BROWS = len(PARTS)


@dataclass(frozen=True)
class MaskedFace:
    """`name` and `mask` are paths from the set's root. `codes_of` reads the mask's own coding."""

    name: str
    mask: str
    codes_of: Callable[[Image.Image], Pixels]
    group: str
    box: Box = (0, 0, 0, 0)


@dataclass(frozen=True)
class MaskSet:
    """`backgrounds` are pictures without people, for training."""

    title: str
    protocol: str
    root: Path
    faces: tuple[MaskedFace, ...]
    backgrounds: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.faces)

    @property
    def names(self) -> list[str]:
        return [face.name for face in self.faces]

    @property
    def groups(self) -> list[str]:
        return [face.group for face in self.faces]

    def select(self, indices: NDArray[np.integer]) -> Self:
        return replace(self, faces=tuple(self.faces[index] for index in indices))

    def split(self, validation_fraction: float) -> tuple[Self, Self]:
        validates = held_out(self.title, self.groups, validation_fraction)
        return self.select(np.flatnonzero(~validates)), self.select(np.flatnonzero(validates))

    def read(self, face: MaskedFace) -> tuple[Pixels, Pixels]:
        """The image, and its pixels' codes, which fit it only if the two files do."""
        image, file = (
            read_picture(self.root / face.name, face.name, self.title),
            self.root / face.mask,
        )
        try:
            with Image.open(io.BytesIO(read_bytes(file))) as mask:
                return image, face.codes_of(mask)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise DataError(f"cannot read the mask {file}: {first_line(error)}") from error

    def iter_faces(self) -> Iterator[tuple[Pixels, Pixels, Box]]:
        for face in self.faces:
            yield *self.read(face), face.box

    def crops(self, spec: CropSpec) -> tuple[Pixels, Pixels]:
        """The network's inputs, and their codes. Outside the image is background."""
        pairs = [
            (crop_face(image, box, spec), crop_codes(codes, box, spec))
            for image, codes, box in self.iter_faces()
        ]
        return np.array([crop for crop, _ in pairs]), np.array([codes for _, codes in pairs])

    def labels_sha256(self) -> str:
        lines = (
            f"{each.name} {each.box} {content_id(self.root / each.mask)}" for each in self.faces
        )
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()

    def image_ids(self) -> list[str]:
        return [content_id(self.root / name) for name in self.names]


def crop_codes(
    codes: Pixels, box: Box, spec: CropSpec, border: int = cv2.BORDER_CONSTANT
) -> Pixels:
    """The square that `crop_face` cuts, without blending one code into another."""
    x1, y1, x2, y2 = box
    step, middle = max(x2 - x1, y2 - y1) * spec.box_scale / spec.size, (spec.size - 1) / 2
    left, top = (x1 + x2 - 1) / 2 - step * middle, (y1 + y2 - 1) / 2 - step * middle
    matrix, flags = np.array([[step, 0, left], [0, step, top]]), cv2.WARP_INVERSE_MAP
    cut = cv2.warpAffine(
        codes, matrix, spec.shape[:2], flags=flags | cv2.INTER_NEAREST, borderMode=border
    )
    return np.asarray(cut, np.uint8)
