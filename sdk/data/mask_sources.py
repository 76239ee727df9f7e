"""Recognises CelebAMask-HQ, FASSEG and the SDK's own masks, side by side in one folder."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sdk.data import pointing04
from sdk.data.celebamask import merged_codes, published_faces
from sdk.data.fasseg import fasseg_codes
from sdk.data.mask_codings import own_codes
from sdk.data.masks import Layer, MaskedFace, MaskSet
from sdk.data.sources import PARTS_OF_A_SET, files_below, path_and_part
from sdk.data.splits import is_tested
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.crop import Box, Pixels
from sdk.runtime.detection import Detector
from sdk.runtime.detection.single_shot import FaceDetector
from sdk.runtime.errors import DataError
from sdk.runtime.images import IMAGE_SUFFIXES
from sdk.runtime.parsing.masks import LABELS_ENDING
from sdk.runtime.parsing.parts import MOUTH, NOSE

_DEEPEST_FOLDER, _TEST_SHARE = 5, 0.1
# Of a box. A frontal face has ten times that.
_LEAST_NOSE_AND_MOUTH = 0.005
_FASSEG_MASK = re.compile(r"(.*/)?(?P<part>Train|Test)_(?P<labels>[Ll]abels)/.*\.bmp")


def open_masks(
    source: str | os.PathLike[str], on_progress: OnProgress = ignore_progress
) -> MaskSet:
    """`source` is a folder, and may end with @train or @test."""
    root, part = path_and_part(source)
    if part not in (None, *PARTS_OF_A_SET):
        raise DataError(f"expected @train or @test after {root}, got @{part}")
    names = sorted(name for name in files_below(root, _DEEPEST_FOLDER) if _is_picture(name))
    if not (faces := [*_pairs(names), *published_faces(names)]):
        raise DataError(
            f"{root} has no masks of faces; expected CelebAMask-HQ, FASSEG, "
            f"or images with NAME{LABELS_ENDING} beside them"
        )
    title = f"{root}@{part}" if part else str(root)
    if part:
        faces = [face for face in faces if _is_tested(face) == (part == "test")]
        if not faces:
            raise DataError(f"{root} has too few masks for @{part}")
    backgrounds = tuple(root / name for name in names if "backgrounds" in name.split("/")[:-1])
    return _with_boxes(MaskSet(title, "", root, tuple(faces), backgrounds), on_progress)


def _is_picture(name: str) -> bool:
    return Path(name).suffix.lower() in IMAGE_SUFFIXES and not Path(name).name.startswith(".")


def _pairs(names: list[str]) -> Iterator[MaskedFace]:
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_stem[name.rpartition(".")[0]].append(name)
    for mask in names:
        path = Path(mask)
        if named := _FASSEG_MASK.fullmatch(mask):
            # V1 has the images of V2, with coarser labels.
            if "V1" not in path.parts:
                image = f"{mask[: named.start('labels')]}RGB{mask[named.end('labels') :]}"
                person = pointing04.IMAGE.fullmatch(path.with_suffix(".jpg").name)
                layers = (Layer(mask, fasseg_codes),)
                yield MaskedFace(image, layers, person["person"] if person else image)
            continue
        if mask.endswith(LABELS_ENDING):
            stem, codes_of = mask.removesuffix(LABELS_ENDING), own_codes
        elif path.parent.name == "masks":
            stem, codes_of = (path.parents[1] / "images" / path.stem).as_posix(), merged_codes
        else:
            continue
        if len(images := by_stem[stem]) != 1:
            found = " and ".join(images) or "none"
            raise DataError(f"the mask {mask} needs one image named {stem}, and has {found}")
        yield MaskedFace(images[0], (Layer(mask, codes_of),), stem)


def _is_tested(face: MaskedFace) -> bool:
    """FASSEG has test folders of its own."""
    named = _FASSEG_MASK.fullmatch(face.layers[0].name)
    return named["part"] == "Test" if named else is_tested(face.group, _TEST_SHARE)


def _with_boxes(masks: MaskSet, on_progress: OnProgress) -> MaskSet:
    detector, kept, missed, misfits = FaceDetector(device="cpu"), [], 0, 0
    for done, face in enumerate(masks.faces):
        on_progress(Progress("Finding faces", done, len(masks)))
        image, codes = masks.read(face)
        if image.shape[:2] != codes.shape:
            misfits += 1
        elif boxes := _labelled_boxes(detector, image, codes):
            kept += [replace(face, box=box) for box in boxes]
        else:
            missed += 1
    protocol = "The bundled detector's boxes."
    if missed or misfits:
        protocol += (
            f" Left out are {missed:,} images in which it missed the face, "
            f"and {misfits:,} whose mask has another size."
        )
    if not kept:
        raise DataError(f"{masks.title} has no face that can be used. {protocol}")
    return replace(masks, faces=tuple(kept), protocol=protocol)


def _labelled_boxes(detector: Detector, image: Pixels, codes: Pixels) -> list[Box]:
    """The detections that hold some of the mask's noses and mouths."""
    y, x = np.nonzero((codes == NOSE) | (codes == MOUTH))
    inside = {
        (x1, y1, x2, y2): np.count_nonzero((x1 <= x) & (x < x2) & (y1 <= y) & (y < y2))
        / ((x2 - x1) * (y2 - y1))
        for (x1, y1, x2, y2), _ in detector.detect(image)
    }
    return [box for box, share in inside.items() if share >= _LEAST_NOSE_AND_MOUTH]
