"""Class indices from a mask's picture, however an editor or an optimizer has saved it."""

import numpy as np
from PIL import Image

from sdk.runtime.crop import Pixels
from sdk.runtime.parsing.parts import PALETTE_RGB, PARTS

_CLASS_OF_COLOR = {tuple(color): index for index, color in enumerate(PALETTE_RGB.tolist())}
_MOST_COLORS = 2**16


def own_codes(mask: Image.Image) -> Pixels:
    """By our colours if it has those, since editors and optimizers reorder a palette."""
    colors = _colors(mask)
    strays = colors - _CLASS_OF_COLOR.keys()
    if colors and not strays:
        return nearest_color(mask, PALETTE_RGB)
    # Grey levels are indices, and so are the places in another tool's palette.
    is_rgb = mask.mode != "P" and any(len(set(color)) > 1 for color in colors)
    if is_rgb or len(colors - strays) > 1:
        raise ValueError(f"the colour {min(strays)} is no class's; paint without smoothing")
    return class_indices(mask, len(PARTS))


def class_indices(mask: Image.Image, classes: int) -> Pixels:
    """Its grey levels, or else the places in its palette."""
    colors = _colors(mask)
    if colors and all(red == green == blue < classes for red, green, blue in colors):
        return np.asarray(mask.convert("L"))
    if mask.mode == "P" and (indices := np.asarray(mask)).max() < classes:
        return indices
    raise ValueError(f"expected a palette or grey image of class indices below {classes}")


def nearest_color(mask: Image.Image, colors_rgb: Pixels) -> Pixels:
    """Each pixel's index in `colors_rgb`."""
    palette = Image.new("P", (1, 1))
    palette.putpalette(colors_rgb.tobytes())
    return np.asarray(mask.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE))


def _colors(mask: Image.Image) -> set[tuple[int, ...]]:
    """None at all if there are too many, or if a palette gives several indices one colour."""
    counts = mask.convert("RGB").getcolors(_MOST_COLORS) or []
    if mask.mode == "P" and len(counts) < np.count_nonzero(mask.histogram()):
        return set()
    return {color for _, color in counts if isinstance(color, tuple)}
