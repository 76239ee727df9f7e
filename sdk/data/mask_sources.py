"""Recognises CelebAMask-HQ, FASSEG and the SDK's own masks, side by side in one folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from sdk.data import pointing04
from sdk.data.masks import HAIR_OR_BROWS, MaskedFace, MaskSet
from sdk.data.sources import PARTS_OF_A_SET, files_below, path_and_part
from sdk.data.splits import is_tested
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.crop import Box, Pixels
from sdk.runtime.detection import Detector
from sdk.runtime.detection.single_shot import FaceDetector
from sdk.runtime.errors import DataError
from sdk.runtime.parsing.parts import BACKGROUND, BROWS, EYES, HAIR, MOUTH, NOSE, PARTS, SKIN

OWN_MASK_SUFFIX = ".labels.png"
_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
_DEEPEST_FOLDER, _TEST_SHARE = 5, 0.1
# Glasses, ears and the neck are skin; hats, jewellery and clothes are background.
_CELEBAMASK = [BACKGROUND, SKIN, NOSE, SKIN, EYES, EYES, BROWS, BROWS, SKIN, SKIN]
_CELEBAMASK += [MOUTH, MOUTH, MOUTH, HAIR, BACKGROUND, BACKGROUND, BACKGROUND, SKIN, BACKGROUND]
_FASSEG = {
    (255, 0, 0): BACKGROUND,
    (255, 255, 0): SKIN,
    (127, 0, 0): HAIR_OR_BROWS,
    (0, 0, 255): EYES,
    (0, 255, 255): NOSE,
    (0, 255, 0): MOUTH,
}
_FASSEG_MASK = re.compile(r"(.*/)?(?P<part>Train|Test)_(?P<labels>[Ll]abels)/.*\.bmp")


def open_masks(
    source: str | os.PathLike[str], on_progress: OnProgress = ignore_progress
) -> MaskSet:
    """`source` is a folder, and may end with @train or @test."""
    root, part = path_and_part(source)
    if part not in (None, *PARTS_OF_A_SET):
        raise DataError(f"expected @train or @test after {root}, got @{part}")
    names = sorted(name for name in files_below(root, _DEEPEST_FOLDER) if _is_picture(name))
    if not (faces := list(_pairs(names))):
        raise DataError(
            f"{root} has no masks of faces; expected CelebAMask-HQ's images/ and masks/, FASSEG, "
            f"or images with NAME{OWN_MASK_SUFFIX} beside them"
        )
    title = f"{root}@{part}" if part else str(root)
    if part:
        faces = [face for face in faces if _is_tested(face) == (part == "test")]
    backgrounds = tuple(root / name for name in names if "backgrounds" in name.split("/")[:-1])
    return _with_boxes(MaskSet(title, "", root, tuple(faces), backgrounds), on_progress)


def _is_picture(name: str) -> bool:
    return name.lower().endswith(_PICTURES) and not Path(name).name.startswith(".")


def _pairs(names: list[str]) -> Iterator[MaskedFace]:
    by_stem = {name.rpartition(".")[0]: name for name in names}
    for mask in names:
        path = Path(mask)
        if named := _FASSEG_MASK.fullmatch(mask):
            # V1 has the images of V2, with coarser labels.
            if "V1" not in path.parts:
                image = f"{mask[: named.start('labels')]}RGB{mask[named.end('labels') :]}"
                person = pointing04.IMAGE.fullmatch(path.with_suffix(".jpg").name)
                yield MaskedFace(image, mask, _fasseg_codes, person["person"] if person else image)
            continue
        if mask.endswith(OWN_MASK_SUFFIX):
            stem, codes_of = mask.removesuffix(OWN_MASK_SUFFIX), _own_codes
        elif path.parent.name == "masks":
            stem, codes_of = (path.parents[1] / "images" / path.stem).as_posix(), _celebamask_codes
        else:
            continue
        if stem not in by_stem:
            raise DataError(f"the mask {mask} has no image {stem}.jpg, or .png")
        yield MaskedFace(by_stem[stem], mask, codes_of, stem)


def _is_tested(face: MaskedFace) -> bool:
    """FASSEG has test folders of its own."""
    named = _FASSEG_MASK.fullmatch(face.mask)
    return named["part"] == "Test" if named else is_tested(face.group, _TEST_SHARE)


def _with_boxes(masks: MaskSet, on_progress: OnProgress) -> MaskSet:
    detector, kept, misfits = FaceDetector(device="cpu"), [], 0
    for done, face in enumerate(masks.faces):
        on_progress(Progress("Finding faces", done, len(masks)))
        image, codes = masks.read(face)
        if image.shape[:2] != codes.shape:
            misfits += 1
        elif box := _labelled_box(detector, image, codes):
            kept.append(replace(face, box=box))
    protocol = (
        f"The bundled detector's boxes. Left out are {len(masks) - len(kept) - misfits:,} faces "
        f"that it missed, and {misfits:,} whose mask has another size."
    )
    if not kept:
        raise DataError(f"{masks.title} has no face that can be used. {protocol}")
    return replace(masks, faces=tuple(kept), protocol=protocol)


def _labelled_box(detector: Detector, image: Pixels, codes: Pixels) -> Box | None:
    """The detection that holds the most of the mask's nose and mouth."""
    y, x = np.nonzero((codes == NOSE) | (codes == MOUTH))
    inside = {
        (x1, y1, x2, y2): np.count_nonzero((x1 <= x) & (x < x2) & (y1 <= y) & (y < y2))
        for (x1, y1, x2, y2), _ in detector.detect(image)
    }
    return max(filter(inside.get, inside), key=inside.__getitem__, default=None)


def _indices(mask: Image.Image, classes: int) -> Pixels:
    if mask.mode not in ("L", "P") or (indices := np.asarray(mask)).max() >= classes:
        raise ValueError(f"expected a palette or grey image of class indices below {classes}")
    return indices


def _own_codes(mask: Image.Image) -> Pixels:
    return _indices(mask, len(PARTS))


def _celebamask_codes(mask: Image.Image) -> Pixels:
    return np.array(_CELEBAMASK, np.uint8)[_indices(mask, len(_CELEBAMASK))]


def _fasseg_codes(mask: Image.Image) -> Pixels:
    """The nearest of its colours, since they are blended at the edges."""
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.array(list(_FASSEG), np.uint8).tobytes())
    nearest = mask.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
    return np.take(np.array(list(_FASSEG.values()), np.uint8), np.asarray(nearest, np.uint8))
