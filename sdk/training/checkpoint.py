"""A trained model with all that export needs: weights, config and activation ranges."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from sdk.models.config import PIXEL_DIVISOR, PIXEL_OFFSET
from sdk.runtime.backends import is_exported
from sdk.runtime.detection import cells
from sdk.runtime.errors import ModelError
from sdk.runtime.metadata import ANCHORED_CELLS, PART_LOGITS, ModelInfo
from sdk.runtime.parsing import parts
from sdk.settings import Settings
from sdk.training.config import DetectorConfig, ParserConfig, TrainingConfig
from sdk.training.tensor_file import Arrays, read_tensor_file, write_tensor_file

BEST_CHECKPOINT = "best.safetensors"
_KIND = "checkpoint"


class CheckpointHeader(Settings):
    config: TrainingConfig
    labels_sha256: str
    training_samples: int
    validation_samples: int
    epoch: int
    validation_error: float
    ranges: dict[str, tuple[float, float]]
    calibration_images: tuple[str, ...]
    initial_sha256: str | None = None
    teacher_sha256: str | None = None


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    header: CheckpointHeader
    weights: Arrays

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """Reads a checkpoint file, or the best one in a run's folder."""
        path = Path(source)
        if not path.exists():
            raise ModelError(f"checkpoint {path} does not exist")
        if is_exported(path):
            raise ModelError(f"{path} is an exported model; expected a checkpoint from `sdk train`")
        if path.is_dir():
            path /= BEST_CHECKPOINT
            if not path.exists():
                raise ModelError(
                    f"{path.parent} has no {BEST_CHECKPOINT}; "
                    "expected the folder of a training run that has finished an epoch"
                )
        header, weights = read_tensor_file(path, _KIND, CheckpointHeader)
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise ModelError(f"{path} is damaged: some weights are not finite")
        return cls(path, header, weights)

    def save(self) -> None:
        write_tensor_file(self.path, _KIND, self.header, self.weights)

    def sha256(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    def model_info(self) -> ModelInfo:
        """The metadata of the float model, from which each export's derives."""
        config = self.header.config
        info = ModelInfo(
            crop=config.model.crop,
            pixel_offset=PIXEL_OFFSET,
            pixel_divisor=PIXEL_DIVISOR,
            precision="float32",
            activations="float32",
            integer_only=False,
            terms=config.terms,
            checkpoint_sha256=self.sha256(),
        )
        if isinstance(config, ParserConfig):
            return replace(
                info, task=config.task, encoding=PART_LOGITS, angles=(), convention=parts.CONVENTION
            )
        if not isinstance(config, DetectorConfig):
            return replace(info, angles=config.model.angles)
        return replace(
            info,
            task=config.task,
            encoding=ANCHORED_CELLS,
            angles=(),
            strides=config.model.cells.strides,
            convention=cells.CONVENTION,
        )
