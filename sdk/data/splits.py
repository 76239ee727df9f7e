"""Which samples must stay together, and which of those groups are held out."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sdk.data.files import VIDEO_FRAME
from sdk.runtime.errors import DataError

TEST_SHARE = 0.3


def origin_of(image: str) -> str:
    """The video that a frame is from, or else the image itself."""
    return frame["video"] if (frame := VIDEO_FRAME.fullmatch(image)) else image


def linked_groups(images: Sequence[str], *columns: Sequence[str]) -> tuple[str, ...]:
    """Rows that share an image, or a value in a column, are one group, named by its first image."""
    origins = [origin_of(image) for image in images]
    rows, firsts = [], []
    for column in (origins, *columns):
        first_with: dict[str, int] = {}
        for row, value in enumerate(column):
            if value:
                rows.append(row)
                firsts.append(first_with.setdefault(value, row))
    links = coo_array((np.ones(len(rows)), (rows, firsts)), shape=(len(origins),) * 2)
    parts = connected_components(links, directed=False)[1].tolist()
    names: dict[int, str] = {}
    for part, origin in zip(parts, origins, strict=True):
        names[part] = min(names.get(part, origin), origin)
    return tuple(names[part] for part in parts)


def shuffled(groups: Iterable[str]) -> list[str]:
    """Each once, in an order that depends on nothing but their names."""
    return sorted(set(groups), key=lambda name: hashlib.sha256(name.encode()).digest())


def held_out(set_title: str, groups: Sequence[str], fraction: float) -> NDArray[np.bool_]:
    """For each sample, whether its group is among that fraction of them."""
    ordered = shuffled(groups)
    if len(ordered) < 2:
        raise DataError(
            f"{set_title} has one image, video, person or source photo; a split needs at least two"
        )
    chosen = set(ordered[: max(1, int(len(ordered) * fraction))])
    return np.array([group in chosen for group in groups])
