"""Faces with a label for each pixel, in the same form whichever data set they come from."""

import hashlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from sdk.data.files import content_id, read_bytes, read_picture
from sdk.data.splits import Splittable
from sdk.runtime.crop import Box, CropSpec, Pixels, crop_face
from sdk.runtime.errors import DataError, first_line
from sdk.runtime.images import turned_upright
from sdk.runtime.parsing.parts import BACKGROUND, PARTS

# A further code, where a mask does not tell the two apart.
HAIR_OR_BROWS = len(PARTS)
# Where a layer leaves those below it as they are.
UNPAINTED = 255


class Layer(NamedTuple):
    """A mask's file. `codes_of` reads its own coding."""

    name: str
    codes_of: Callable[[Image.Image], Pixels]


@dataclass(frozen=True)
class MaskedFace:
    """Names are paths from the set's root. Later layers cover earlier ones."""

    name: str
    layers: tuple[Layer, ...]
    group: str
    box: Box = (0, 0, 0, 0)


@dataclass(frozen=True)
class MaskSet(Splittable):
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

    def read(self, face: MaskedFace) -> tuple[Pixels, Pixels]:
        """The image, and its pixels' codes, which fit it only if the files do."""
        image = read_picture(self.root / face.name, face.name, self.title)
        layers = [self._codes(layer) for layer in face.layers]
        codes = np.full_like(layers[0], BACKGROUND)
        for (name, _), layer in zip(face.layers, layers, strict=True):
            if layer.shape != codes.shape:
                raise DataError(f"the masks {face.layers[0].name} and {name} differ in size")
            np.copyto(codes, layer, where=layer != UNPAINTED)
        # CelebAMask-HQ's masks have half the size of its images.
        factor = len(image) // len(codes)
        if factor > 1 and image.shape[:2] == (factor * len(codes), factor * codes.shape[1]):
            codes = codes.repeat(factor, axis=0).repeat(factor, axis=1)
        return image, codes

    def _codes(self, layer: Layer) -> Pixels:
        file = self.root / layer.name
        try:
            with Image.open(io.BytesIO(read_bytes(file))) as mask:
                mask.load()
                return layer.codes_of(turned_upright(mask))
        except UnidentifiedImageError:
            raise DataError(f"the mask {file} is not an image") from None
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
            f"{face.name} {face.box} {content_id(self.root / layer.name)}"
            for face in self.faces
            for layer in face.layers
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
