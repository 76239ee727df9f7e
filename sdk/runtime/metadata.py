"""What travels inside every exported model, as JSON under one key."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args

from sdk.runtime.crop import Color, CropSpec
from sdk.runtime.errors import ModelError
from sdk.runtime.rotation import ANGLE_NAMES, CONVENTION

METADATA_KEY = "mrcapsnet"
FORMAT_VERSION = 1
POSE_TASK = "head_pose"
EULER_DEGREES = "euler_degrees"
DETECTION_TASK = "face_detection"
ANCHORED_CELLS = "anchored_cells"
PARSING_TASK = "face_parsing"
PART_LOGITS = "part_logits"

Precision = Literal["int8", "float16", "float32"]


@dataclass(frozen=True)
class ModelInfo:
    """The network's input is (pixel - pixel_offset) / pixel_divisor, over `crop`."""

    crop: CropSpec
    pixel_offset: float
    pixel_divisor: float
    precision: Precision
    activations: str
    integer_only: bool
    terms: str
    checkpoint_sha256: str
    task: str = POSE_TASK
    encoding: str = EULER_DEGREES
    angles: tuple[str, ...] = ANGLE_NAMES
    strides: tuple[int, ...] = ()
    convention: str = CONVENTION

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes | None, path: Path) -> Self:
        if not text:
            raise ModelError(f"{path} has no head-pose metadata; expected a file from `sdk export`")
        try:
            fields = dict(json.loads(text))
            version = fields.pop("format_version")
            if version == FORMAT_VERSION:
                fields["crop"] = CropSpec(**fields["crop"])
                fields.update({key: tuple(fields[key]) for key in ("angles", "strides")})
                info = cls(**fields)
                info._validate()
                return info
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} has damaged metadata: {error!r}") from error
        raise ModelError(
            f"{path} has model format {version}, and this SDK reads format {FORMAT_VERSION}; "
            "upgrade the SDK"
        )

    def _validate(self) -> None:
        if self.crop.color not in get_args(Color):
            raise ValueError(f"unknown color {self.crop.color}")
        if not min(self.crop.size, self.crop.box_scale, self.pixel_divisor, *self.strides) > 0:
            raise ValueError("crop size, box scale, pixel divisor and strides must be positive")
