"""Recognises CelebAMask-HQ, FASSEG and the SDK's own masks, side by side in one folder."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sdk.data import pointing04
from sdk.data.celebamask import merged_codes, published_faces
from sdk.data.fasseg import fasseg_codes
from sdk.data.mask_boxes import with_boxes
from sdk.data.mask_codings import own_codes
from sdk.data.masks import Layer, MaskedFace, MaskSet
from sdk.data.sources import PARTS_OF_A_SET, files_below, path_and_part
from sdk.data.splits import is_tested
from sdk.progress import OnProgress, ignore_progress
from sdk.runtime.errors import DataError
from sdk.runtime.images import IMAGE_SUFFIXES
from sdk.runtime.parsing.masks import LABELS_ENDING

_DEEPEST_FOLDER, _TEST_SHARE = 5, 0.1
_FASSEG_MASK = re.compile(r"(?P<version>.*/)?(?P<part>Train|Test)_(?P<labels>[Ll]abels)/.*\.bmp")


def open_masks(
    source: str | os.PathLike[str], on_progress: OnProgress = ignore_progress
) -> MaskSet:
    """`source` is a folder, and may end with @train or @test."""
    root, part = path_and_part(source)
    if part not in (None, *PARTS_OF_A_SET):
        raise DataError(f"expected @train or @test after {root}, got @{part}")
    names = sorted(name for name in files_below(root, _DEEPEST_FOLDER) if _is_picture(name))
    orphans: list[str] = []
    if not (faces := [*_pairs(names, orphans), *published_faces(names)]):
        raise DataError(
            f"the mask {root / orphans[0]} has no image of its name"
            if orphans
            else f"{root} has no masks of faces; expected CelebAMask-HQ, FASSEG, "
            f"or images with NAME{LABELS_ENDING} beside them"
        )
    _require_one_mask_each(faces)
    title = f"{root}@{part}" if part else str(root)
    if part:
        faces = [face for face in faces if _is_tested(face) == (part == "test")]
        if not faces:
            raise DataError(f"{root} has too few masks for @{part}")
    backgrounds = tuple(root / name for name in names if "backgrounds" in name.split("/")[:-1])
    return with_boxes(MaskSet(title, "", root, tuple(faces), backgrounds), orphans, on_progress)


def _is_picture(name: str) -> bool:
    return Path(name).suffix.lower() in IMAGE_SUFFIXES and not Path(name).name.startswith(".")


def _pairs(names: list[str], orphans: list[str]) -> Iterator[MaskedFace]:
    """Adds the masks that have no image to `orphans`."""
    folders = {Path(name).parent for name in names}
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_stem[name.rpartition(".")[0]].append(name)
    for mask in names:
        path = Path(mask)
        if named := _FASSEG_MASK.fullmatch(mask):
            # V1 has the images of V2, with coarser labels.
            if Path(named["version"] or "").name != "V1":
                image = f"{mask[: named.start('labels')]}RGB{mask[named.end('labels') :]}"
                person = pointing04.IMAGE.fullmatch(path.with_suffix(".jpg").name)
                layers = (Layer(mask, fasseg_codes),)
                yield MaskedFace(image, layers, person["person"] if person else image)
            continue
        if mask.lower().endswith(LABELS_ENDING):
            stem, codes_of = mask[: -len(LABELS_ENDING)], own_codes
        elif path.parent.name == "masks" and path.parents[1] / "images" in folders:
            stem, codes_of = (path.parents[1] / "images" / path.stem).as_posix(), merged_codes
        else:
            continue
        if len(images := by_stem[stem]) > 1:
            found = " and ".join(images)
            raise DataError(f"the mask {mask} needs one image named {stem}, and has {found}")
        if images:
            yield MaskedFace(images[0], (Layer(mask, codes_of),), stem)
        else:
            orphans.append(mask)


def _require_one_mask_each(faces: list[MaskedFace]) -> None:
    masks: dict[str, str] = {}
    for face in faces:
        if (first := masks.setdefault(face.name, face.layers[0].name)) != face.layers[0].name:
            raise DataError(f"{face.name} has two masks, {first} and {face.layers[0].name}")


def _is_tested(face: MaskedFace) -> bool:
    """FASSEG has test folders of its own."""
    named = _FASSEG_MASK.fullmatch(face.layers[0].name)
    return named["part"] == "Test" if named else is_tested(face.group, _TEST_SHARE)
