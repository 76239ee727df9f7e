"""Labelled faces, in the same form whichever data set they come from."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from sdk.data.files import DataFile, OnFault, content_id, read_picture, refuse
from sdk.data.splits import Splittable
from sdk.runtime.crop import CropSpec, Pixels, box_fault, crop_face
from sdk.runtime.errors import DataError
from sdk.runtime.rotation import Floats


@dataclass(frozen=True)
class FaceSet(Splittable):
    """One entry per face. `names` are the images' paths from `root`.

    `angles` has two columns in a set without roll. A split keeps each of the `groups` whole.
    Only between a reader and the detector may a box be NaN.
    """

    title: str
    protocol: str
    root: DataFile
    names: tuple[str, ...]
    groups: tuple[str, ...]
    boxes_xyxy: Floats
    angles: Floats

    def __len__(self) -> int:
        return len(self.names)

    @property
    def files(self) -> tuple[DataFile, ...]:
        return tuple(self.root / name for name in self.names)

    @property
    def has_roll(self) -> bool:
        return bool(self.angles.shape[1] == 3)

    def select(self, indices: NDArray[np.integer]) -> Self:
        return replace(
            self,
            names=tuple(self.names[index] for index in indices),
            groups=tuple(self.groups[index] for index in indices),
            boxes_xyxy=self.boxes_xyxy[indices],
            angles=self.angles[indices],
        )

    def rows_by_image(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            rows.setdefault(name, []).append(index)
        return rows

    def iter_images(self, on_fault: OnFault = refuse) -> Iterator[tuple[Pixels, list[int]]]:
        """Each image once, however many faces it holds, with the indices of those faces."""
        for name, indices in self.rows_by_image().items():
            try:
                image = read_picture(self.root / name, name, self.title)
                for x1, y1, x2, y2 in self.boxes_xyxy[indices]:
                    if not np.isnan(x1) and (fault := box_fault((x1, y1, x2, y2), image.shape)):
                        raise DataError(f"{self.title}: in {name}, {fault}")
            except DataError as error:
                on_fault(error)
            else:
                yield image, indices

    def iter_crops(
        self, spec: CropSpec, border: int = cv2.BORDER_CONSTANT
    ) -> Iterator[tuple[int, Pixels]]:
        """Each face's index and crop."""
        for image, indices in self.iter_images():
            for index in indices:
                yield index, crop_face(image, self.boxes_xyxy[index].tolist(), spec, border=border)

    def crops(self, spec: CropSpec) -> Pixels:
        crops = np.empty((len(self), *spec.shape), np.uint8)
        for index, crop in self.iter_crops(spec):
            crops[index] = crop
        return crops

    def labels_sha256(self) -> str:
        """The groups count too, where they are more than the images."""
        lines = self.names if self.groups == self.names else self.names + self.groups
        text = "\n".join(lines).encode()
        return hashlib.sha256(text + self.boxes_xyxy.tobytes() + self.angles.tobytes()).hexdigest()

    def image_ids(self) -> list[str]:
        """For each face, a short hash of its image file's content."""
        ids = {name: content_id(self.root / name) for name in dict.fromkeys(self.names)}
        return [ids[name] for name in self.names]
