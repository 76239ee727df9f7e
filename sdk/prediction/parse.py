"""`parse`: a mask and an overlay for each of many images."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from sdk.prediction.sources import expand, is_video
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.crop import Pixels
from sdk.runtime.errors import InputError
from sdk.runtime.images import load_image
from sdk.runtime.parsing.masks import LABELS_ENDING, Parsing, palette_image
from sdk.runtime.parsing.parser import FaceParser
from sdk.runtime.parsing.parts import PARTS

_OVERLAY = ".overlay.jpg"
_MAPS = {part: f".{part}.png" for part in PARTS}
_ENDINGS = (LABELS_ENDING, _OVERLAY, *_MAPS.values())
_JPEG_QUALITY = 95


@dataclass(frozen=True)
class ParsedImage:
    """The files that were written for `source`. Without `faces`, its mask is all background."""

    source: Path
    faces: int
    labels: Path
    overlay: Path
    maps: dict[str, Path]


def parse(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    parser: FaceParser | None = None,
    *,
    maps: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> list[ParsedImage | InputError]:
    """Takes images and folders. One that cannot be read gives its error, and the rest are done.

    It never overwrites a file: a stem that is taken gets a number.
    """
    folder, parser = Path(out), parser or FaceParser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"expected a folder for --out, got the file {folder}")
    named = [sources] if isinstance(sources, str | os.PathLike) else sources
    files = [each for source in named for each in _images(Path(source), folder)]
    results: list[ParsedImage | InputError] = []
    tries: Counter[str] = Counter()
    reserved = {
        each.stem.casefold() for each in (*files, *folder.glob("*")) if isinstance(each, Path)
    }
    for done, file in enumerate(files):
        on_progress(Progress("Parsing", done, len(files)))
        try:
            if isinstance(file, InputError):
                raise file
            pixels = load_image(file)
            labels = _new_labels_file(folder, file, tries, reserved)
            results.append(_write(file, pixels, parser.parse(pixels), labels, maps))
        except InputError as error:
            results.append(error)
        except OSError as error:
            results.append(InputError(f"cannot write the results of {file}: {error}"))
    return results


def _images(source: Path, out: Path) -> list[Path | InputError]:
    """In a folder, videos and earlier results are passed over."""
    found = (each for each in expand([source], out) if not isinstance(each, int))
    kept = [f for f in found if f == source or isinstance(f, InputError) or not _is_passed_over(f)]
    return kept or [InputError(f"the folder {source} has no image to parse")]


def _is_passed_over(file: Path) -> bool:
    stems = (file.name.removesuffix(ending) for ending in _ENDINGS if file.name.endswith(ending))
    return is_video(file) or any(file.with_name(stem + LABELS_ENDING).exists() for stem in stems)


def _new_labels_file(folder: Path, image: Path, tries: Counter[str], reserved: set[str]) -> Path:
    """Never one that looks like the mask of another image."""
    while True:
        tries[image.stem] += 1
        name = f"{image.stem}-{tries[image.stem]}" if tries[image.stem] > 1 else image.stem
        is_anothers = name != image.stem and name.casefold() in reserved
        taken = is_anothers or any(os.path.lexists(folder / f"{name}{end}") for end in _ENDINGS)
        if not taken:
            return folder / f"{name}{LABELS_ENDING}"


def _write(source: Path, pixels: Pixels, parsing: Parsing, labels: Path, maps: bool) -> ParsedImage:
    def beside(ending: str) -> Path:
        return labels.with_name(labels.name.removesuffix(LABELS_ENDING) + ending)

    labels.parent.mkdir(parents=True, exist_ok=True)
    palette_image(parsing.labels).save(labels)
    Image.fromarray(parsing.overlay(pixels)[..., ::-1]).save(
        beside(_OVERLAY), quality=_JPEG_QUALITY
    )
    files = {part: beside(ending) for part, ending in _MAPS.items()} if maps else {}
    for part, file in files.items():
        Image.fromarray(np.round(parsing.probabilities(part) * 255).astype(np.uint8)).save(file)
    return ParsedImage(source, len(parsing.faces), labels, beside(_OVERLAY), files)
