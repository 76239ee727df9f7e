"""Finds the image that a CSV's cell names, also if the CSV was written on another machine."""

import os
from pathlib import Path, PureWindowsPath


class ImagePaths:
    """Gives one spelling for each file: from the CSV's folder if it is there, or else absolute."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._prefixes = {f"{each.as_posix()}/" for each in (folder.absolute(), folder.resolve())}
        self._cell_of_moved: dict[str, str] = {}

    def find(self, cell: str) -> str | None:
        """None if there is no such file. `cell` has forward slashes."""
        name = Path(cell).as_posix()
        if not os.path.isfile(self._folder / name):  # noqa: PTH113 - Path's raises on a long name.
            return self._moved(name) if PureWindowsPath(name).root else None
        return min((name.removeprefix(prefix) for prefix in self._prefixes), key=len)

    def _moved(self, name: str) -> str | None:
        """The longest end of the path that is below the folder, unless another path took it."""
        parts = name.split("/")
        for end in ("/".join(parts[start:]) for start in range(1, len(parts))):
            if not end.startswith("/") and os.path.isfile(self._folder / end):  # noqa: PTH113
                return end if self._cell_of_moved.setdefault(end, name) == name else None
        return None
