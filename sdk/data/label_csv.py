"""The two CSVs of labels: poses for MR-CapsNet, and boxes alone for the detector."""

from pathlib import Path

import numpy as np

from sdk.data.csv_table import BOX_COLUMNS, Row, image_files, read_rows
from sdk.data.faces import FaceSet
from sdk.data.scenes import Marks, Scene, SceneSet
from sdk.runtime.boxes import as_boxes
from sdk.runtime.crop import Box
from sdk.runtime.rotation import ANGLE_NAMES

COLUMNS = ("image", *BOX_COLUMNS, *ANGLE_NAMES)
LABELS_COLUMN, MODEL_LABELLED = "labels", "model-labelled"
_FLAGS = dict.fromkeys(("", "0", "0.0", "false"), False) | dict.fromkeys(("1", "1.0", "true"), True)


def read_label_csv(path: Path) -> FaceSet:
    lines, names, boxes, poses = [], [], [], []
    protocol = "Every row of the CSV, with its boxes."
    model_labelled = 0
    for row in read_rows(path, COLUMNS, optional=(LABELS_COLUMN,)):
        model_labelled += row.cells.get(LABELS_COLUMN, "").lower().startswith(MODEL_LABELLED)
        lines.append(row.line)
        names.append(row.image())
        boxes.append(row.box())
        poses.append([row.number(name) for name in ANGLE_NAMES])
        if max(map(abs, poses[-1])) > 180:
            raise row.error(f"expected angles in degrees within ±180, got {poses[-1]}")
    if model_labelled:
        protocol += f" {model_labelled:,} of its poses are {MODEL_LABELLED}."
    files = image_files(path, names, lines)
    return FaceSet(str(path), protocol, files, tuple(names), np.array(boxes), np.array(poses))


def read_box_csv(path: Path) -> SceneSet:
    """A row without a box names an image that has no face."""
    lines, names = [], []
    faces: dict[str, list[tuple[Box, bool]]] = {}
    for row in read_rows(path, ("image", *BOX_COLUMNS), optional=("ignore",)):
        lines.append(row.line)
        names.append(row.image())
        of_image = faces.setdefault(names[-1], [])
        if any(row.cells[name] for name in BOX_COLUMNS):
            of_image.append((row.box(), not _is_ignored(row)))
    files = dict(zip(names, image_files(path, names, lines), strict=True))
    scenes = (Scene(files[name], name, _marks(each)) for name, each in faces.items())
    return SceneSet(str(path), tuple(scenes))


def _is_ignored(row: Row) -> bool:
    cell = row.cells.get("ignore", "")
    if cell.lower() not in _FLAGS:
        raise row.error(f"expected 0, 1 or nothing for ignore, got {cell!r}")
    return _FLAGS[cell.lower()]


def _marks(faces: list[tuple[Box, bool]]) -> Marks:
    return Marks(as_boxes([box for box, _ in faces]), np.array([sure for _, sure in faces], bool))
