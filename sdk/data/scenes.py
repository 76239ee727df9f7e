"""Whole images with the boxes of their faces, for training and testing a detector."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sdk.data.faces import FaceSet
from sdk.data.files import DataFile, content_id, read_picture
from sdk.data.splits import Splittable
from sdk.runtime.boxes import as_boxes
from sdk.runtime.crop import CropSpec, Pixels, box_fault, crop_face
from sdk.runtime.errors import DataError
from sdk.runtime.rotation import Floats


@dataclass(frozen=True)
class Marks:
    """An image's faces. One that is not `sure` counts neither as a face nor as background."""

    boxes_xyxy: Floats
    sure: NDArray[np.bool_]

    def scaled(self, factor: float) -> Self:
        return replace(self, boxes_xyxy=self.boxes_xyxy * factor)


@dataclass(frozen=True)
class Scene:
    file: DataFile
    name: str
    group: str
    marks: Marks


@dataclass(frozen=True)
class SceneSet(Splittable):
    title: str
    scenes: tuple[Scene, ...]
    protocol: str = "Each whole image in one pass, with the boxes of its labels."

    @classmethod
    def of(cls, faces: FaceSet) -> Self:
        """The images of labelled faces. They may show further faces."""
        scenes = (
            Scene(
                faces.root / name, name, faces.groups[rows[0]], sure_marks(faces.boxes_xyxy[rows])
            )
            for name, rows in faces.rows_by_image().items()
        )
        return cls(faces.title, tuple(scenes))

    def __len__(self) -> int:
        return len(self.scenes)

    @property
    def names(self) -> list[str]:
        return [scene.name for scene in self.scenes]

    @property
    def groups(self) -> list[str]:
        return [scene.group for scene in self.scenes]

    def select(self, indices: NDArray[np.integer]) -> Self:
        return replace(self, scenes=tuple(self.scenes[index] for index in indices))

    def image(self, scene: Scene) -> Pixels:
        image = read_picture(scene.file, scene.name, self.title)
        for x1, y1, x2, y2 in scene.marks.boxes_xyxy[scene.marks.sure]:
            if fault := box_fault((x1, y1, x2, y2), image.shape):
                raise DataError(f"{self.title}: in {scene.name}, {fault}")
        return image

    def frames(self, spec: CropSpec) -> tuple[Pixels, list[Marks]]:
        """Each whole image as a detector takes it, and its faces in those pixels."""
        frames, marks = np.empty((len(self), *spec.shape), np.uint8), []
        for index, scene in enumerate(self.scenes):
            image = self.image(scene)
            side = max(image.shape[:2])
            frames[index] = crop_face(image, (0, 0, side, side), spec)
            marks.append(scene.marks.scaled(spec.size / side))
        return frames, marks

    def labels_sha256(self) -> str:
        digest = hashlib.sha256()
        for scene in self.scenes:
            marks = scene.marks
            digest.update(scene.name.encode() + marks.boxes_xyxy.tobytes() + marks.sure.tobytes())
        return digest.hexdigest()

    def image_ids(self) -> list[str]:
        return [content_id(scene.file) for scene in self.scenes]


def sure_marks(boxes_xyxy: np.typing.ArrayLike) -> Marks:
    boxes = as_boxes(boxes_xyxy)
    return Marks(boxes, np.ones(len(boxes), bool))
