"""Test vectors: a picture, each step's input, and what the exported files answer."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from converters.results import GENERATOR, VECTORS_JSON
from sdk.data import portrait
from sdk.runtime.backends import Backend, open_backend
from sdk.runtime.crop import Pixels, crop_face
from sdk.runtime.detection.single_shot import FaceDetector, cells_of
from sdk.runtime.images import load_image
from sdk.runtime.metadata import DETECTION_TASK, PARSING_TASK, POSE_TASK
from sdk.runtime.parsing.parts import PARTS

FORMAT_VERSION = 1
_IMAGE = "image.png"
# The portrait is halved. The last box reaches past the image.
_BOXES = ((86.0, 54.0, 176.0, 167.0), (96.5, 70.25, 170.5, 160.75), (-10.0, -20.0, 240.0, 230.0))
_BEST_CELLS = 5


def write_vectors(models: Iterable[Path], out: Path) -> None:
    folder = (out / VECTORS_JSON).parent
    folder.mkdir()
    image = load_image(Image.open(portrait.FILE).reduce(2))
    _save(image[..., ::-1], folder / _IMAGE)
    cases = {POSE_TASK: _pose_cases, DETECTION_TASK: _detector_cases, PARSING_TASK: _parser_cases}
    entries = {}
    for path in models:
        backend = open_backend(path, "cpu")
        entries[path.name] = cases[backend.info.task](backend, image, folder)
    content = {"format_version": FORMAT_VERSION, "generator": GENERATOR, "image": _IMAGE}
    text = json.dumps({**content, "models": entries}, indent=2)
    (out / VECTORS_JSON).write_text(text, encoding="utf-8")


def _pose_cases(backend: Backend, image: Pixels, folder: Path) -> list[dict[str, Any]]:
    crops = np.array([crop_face(image, box, backend.info.crop) for box in _BOXES])
    return [
        {"box": box, "input": _save(crop, folder / f"pose-{number}.png"), "output": output}
        for number, (box, crop, output) in enumerate(
            zip(_BOXES, crops, backend.run(crops).tolist(), strict=True), 1
        )
    ]


def _detector_cases(backend: Backend, image: Pixels, folder: Path) -> list[dict[str, Any]]:
    side = max(image.shape[:2])
    frame = crop_face(image, (0, 0, side, side), backend.info.crop)
    rows = backend.run(frame[None])[0]
    best = np.argsort(-rows[:, 0], kind="stable")[:_BEST_CELLS].tolist()
    faces = FaceDetector(backend, min_face=1, second_look=False).detect(image)
    case = {
        "input": _save(frame, folder / "detector.png"),
        "cells": len(cells_of(backend.info)),
        "best_rows": {str(cell): rows[cell].tolist() for cell in best},
        "faces": [face._asdict() for face in faces],
    }
    return [case]


def _parser_cases(backend: Backend, image: Pixels, folder: Path) -> list[dict[str, Any]]:
    crop = crop_face(image, _BOXES[0], backend.info.crop)
    labels = backend.run(crop[None])[0].argmax(axis=-1)
    places = {part: np.argwhere(labels == index) for index, part in enumerate(PARTS)}
    classes = {
        part: {"places": len(each), "mean_row_and_column": each.mean(axis=0).tolist()}
        for part, each in places.items()
        if len(each)
    }
    return [{"box": _BOXES[0], "input": _save(crop, folder / "parser.png"), "classes": classes}]


def _save(pixels: Pixels, path: Path) -> str:
    Image.fromarray(pixels.squeeze()).save(path)
    return path.name
