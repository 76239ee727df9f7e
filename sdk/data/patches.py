"""Faces cut once, with room around them, so that a training step decodes no image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from sdk.data.faces import FaceSet
from sdk.runtime.crop import CropSpec, Pixels

# Room for the crop to turn, move and grow, at a resolution that survives a second resampling.
_CONTEXT = 5 / 3
_OVERSAMPLING = 1.5


@dataclass(frozen=True)
class Patches:
    """BGR or grey squares, each centred on a face whose box is `box_side` pixels long."""

    file: Path
    box_side: float

    @cached_property
    def pixels(self) -> Pixels:
        return np.asarray(np.load(self.file, mmap_mode="r"))

    def __reduce__(self) -> tuple[type[Self], tuple[Path, float]]:
        """Another process maps the file itself."""
        return type(self), (self.file, self.box_side)

    @classmethod
    def cached(
        cls, faces: FaceSet, spec: CropSpec, file: Path, on_face: Callable[[int], None]
    ) -> Self:
        """Writes `file` if it does not exist."""
        size = round(spec.size * _CONTEXT * _OVERSAMPLING)
        wide = CropSpec(size, spec.box_scale * _CONTEXT, spec.color)
        if not file.exists():
            partial = file.with_suffix(".partial")
            patches = np.lib.format.open_memmap(partial, "w+", np.uint8, (len(faces), *wide.shape))
            # A black border would turn with the face, and give away the angle to be learned.
            for done, (index, patch) in enumerate(faces.iter_crops(wide, cv2.BORDER_REFLECT), 1):
                patches[index] = patch[..., ::-1]
                on_face(done)
            patches.flush()
            del patches
            partial.replace(file)
        return cls(file, size / wide.box_scale)
