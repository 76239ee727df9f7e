"""Writes a training CSV whose poses come from a model, and says so on every row."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from sdk.data.csv_table import read_rows
from sdk.data.label_csv import COLUMNS, LABELS_COLUMN, MODEL_LABELLED
from sdk.runtime.crop import Box
from sdk.runtime.errors import InputError

FORMAT_VERSION = 1
_HEADER = ",".join((*COLUMNS, "disagreement", LABELS_COLUMN, "format_version"))
_FORMULA_MARKS = ("=", "+", "-", "@")


class LabelledFace(NamedTuple):
    box: Box
    angles: tuple[float, float, float]
    disagreement: float


class LabelWriter:
    """Only ever appends, an image at a time, so a run that is stopped keeps what it has."""

    def __init__(self, path: Path, teacher_name: str) -> None:
        if path.suffix.lower() != ".csv":
            raise InputError(f"expected a name that ends with .csv for the labels, got {path}")
        self._path, self._folder = path, path.absolute().parent.resolve()
        self._note = f"{MODEL_LABELLED} by {teacher_name}"
        self._claimed: set[str] = set()
        self._start = f"\N{ZERO WIDTH NO-BREAK SPACE}{_HEADER}\r\n"
        if path.exists() and (earlier := path.read_bytes()):
            if earlier.decode("utf-8-sig", "replace").splitlines()[:1] != [_HEADER]:
                raise InputError(f"{path} is not from `sdk data label`; use another name")
            self._claimed = {row.image() for row in read_rows(path, COLUMNS)}
            self._start = "" if earlier.endswith(b"\n") else "\r\n"

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("ab", buffering=0)
        self._file.write(self._start.encode())
        return self

    def __exit__(self, *_error: object) -> None:
        self._file.close()

    def claim(self, image: Path) -> bool:
        """False for an image that is in the file, or was claimed before."""
        name = self._name(image)
        is_new = name not in self._claimed
        self._claimed.add(name)
        return is_new

    def add(self, image: Path, faces: Sequence[LabelledFace]) -> None:
        name, text = self._name(image), io.StringIO()
        # Quoted, or a spreadsheet that splits at semicolons could find a formula inside a name.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        for box, angles, disagreement in faces:
            numbers = (round(float(each), 2) for each in (*box, *angles, disagreement))
            writer.writerow((name, *numbers, self._note, FORMAT_VERSION))
        self._file.write(text.getvalue().encode())

    def _name(self, image: Path) -> str:
        """Relative for an image below the CSV's folder, so that the folder can be moved."""
        file = image.absolute().parent.resolve() / image.name
        name = file.relative_to(self._folder) if file.is_relative_to(self._folder) else file
        text = name.as_posix()
        if not text.isprintable() or text != text.rstrip() or (os.sep == "/" and "\\" in text):
            raise InputError(f"a CSV cannot hold the name {text!r}; rename the file")
        return f"./{text}" if text.startswith((*_FORMULA_MARKS, " ")) else text
