"""Results as lines of text, which are printed as they come and never kept."""

import json
from collections.abc import Callable

from sdk.prediction.predict import Prediction

_ROW = "{:>6} {:>8} {:>3} {:>7} {:>7} {:>7} {:>5}  {:<23} {}"
_HEADER = _ROW.format("Frame", "Time", "Id", "Yaw", "Pitch", "Roll", "Score", "Box", "Source")


class Printout:
    """A table with a row for each face, or a line of JSON for each image or frame."""

    def __init__(self, print_line: Callable[[str], None], as_json: bool) -> None:
        self._print, self._as_json, self._begun = print_line, as_json, False

    def write(self, result: Prediction) -> None:
        if self._as_json:
            self._print(json.dumps(result.to_dict()))
            return
        self._print("\n".join([*([] if self._begun else [_HEADER]), *_rows(result)]))
        self._begun = True

    def close(self) -> None:
        """There is nothing to finish."""


def _rows(result: Prediction) -> list[str]:
    when = ("-", "-") if result.timestamp is None else (result.frame, f"{result.timestamp:.3f}")
    name = result.name if result.name.isprintable() else repr(result.name)
    faces: list[tuple[object, ...]] = [
        (
            face.id or "-",
            f"{face.yaw:z.1f}",
            f"{face.pitch:z.1f}",
            "-" if face.roll is None else f"{face.roll:z.1f}",
            f"{face.score:.2f}",
            " ".join(f"{side:z.0f}" for side in face.box),
        )
        for face in result.faces
    ]
    return [_ROW.format(*when, *face, name) for face in faces or [(*"-----", "no face")]]
