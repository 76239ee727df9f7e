"""`parse`: a mask and an overlay for each of many images."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from sdk.prediction.sources import expand, is_video
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.crop import Pixels
from sdk.runtime.errors import InputError
from sdk.runtime.images import load_image
from sdk.runtime.parsing.masks import Parsing, palette_image
from sdk.runtime.parsing.parser import FaceParser
from sdk.runtime.parsing.parts import PARTS

_LABELS, _OVERLAY = ".labels.png", ".overlay.jpg"
_MAPS = {part: f".{part}.png" for part in PARTS}
_ENDINGS = (_LABELS, _OVERLAY, *_MAPS.values())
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
    for done, file in enumerate(files):
        on_progress(Progress("Parsing", done, len(files)))
        try:
            if isinstance(file, InputError):
                raise file
            pixels = load_image(file)
            labels = _new_labels_file(folder, file.stem, tries)
            results.append(_write(file, pixels, parser.parse(pixels), labels, maps))
        except InputError as error:
            results.append(error)
        except OSError as error:
            results.append(InputError(f"cannot write the results of {file}: {error}"))
    return results


def _images(source: Path, out: Path) -> Iterator[Path | InputError]:
    """In a folder, videos and earlier results are passed over."""
    for each in expand([source], out):
        if isinstance(each, InputError) or (
            isinstance(each, Path) and (each == source or not _is_passed_over(each))
        ):
            yield each


def _is_passed_over(file: Path) -> bool:
    return is_video(file) or file.name.endswith(_ENDINGS)


def _new_labels_file(folder: Path, stem: str, tries: Counter[str]) -> Path:
    while True:
        tries[stem] += 1
        name = f"{stem}-{tries[stem]}" if tries[stem] > 1 else stem
        if not any(os.path.lexists(folder / f"{name}{ending}") for ending in _ENDINGS):
            return folder / f"{name}{_LABELS}"


def _write(source: Path, pixels: Pixels, parsing: Parsing, labels: Path, maps: bool) -> ParsedImage:
    def beside(ending: str) -> Path:
        return labels.with_name(labels.name.removesuffix(_LABELS) + ending)

    labels.parent.mkdir(parents=True, exist_ok=True)
    palette_image(parsing.labels).save(labels)
    Image.fromarray(parsing.overlay(pixels)[..., ::-1]).save(
        beside(_OVERLAY), quality=_JPEG_QUALITY
    )
    files = {part: beside(ending) for part, ending in _MAPS.items()} if maps else {}
    for part, file in files.items():
        Image.fromarray(np.round(parsing.probabilities(part) * 255).astype(np.uint8)).save(file)
    return ParsedImage(source, len(parsing.faces), labels, beside(_OVERLAY), files)
