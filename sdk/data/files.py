"""A data set's image files, which may lie in a folder or in a zip."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from sdk.runtime.crop import Pixels
from sdk.runtime.errors import DataError, InputError, first_line
from sdk.runtime.images import read_image

DataFile = Path | zipfile.Path
OnFault = Callable[[DataError], None]

# As `sdk data label` names a video's frames.
VIDEO_FRAME = re.compile(r"(?P<video>.*-frames/(?P<stem>[^/]*)-[0-9a-f]{8})/\d{6,}\.jpg")
_ID_DIGITS = 16


def refuse(fault: DataError) -> None:
    """The default for a fault in one face: the whole set is refused."""
    raise fault


def read_bytes(file: DataFile) -> bytes:
    try:
        return file.read_bytes()
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"cannot read {file}: {first_line(error)}") from error


def read_picture(file: DataFile, name: str, set_title: str) -> Pixels:
    try:
        return read_image(io.BytesIO(read_bytes(file)), name)
    except InputError as error:
        raise DataError(f"{set_title}: {error}") from error


def content_id(file: DataFile) -> str:
    return hashlib.sha256(read_bytes(file)).hexdigest()[:_ID_DIGITS]
