"""A training run's settings, from a TOML file. Every key is optional."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, ValidationError

from sdk.data.augment import Augmentation
from sdk.data.mask_augment import MaskAugmentation
from sdk.data.mosaic import MosaicAugmentation
from sdk.models.config import DetectorSizes, ModelConfig, ParserSizes, PartsPoseSizes
from sdk.runtime.errors import InputError, first_line
from sdk.runtime.metadata import DETECTION_TASK, PARSING_TASK, POSE_TASK
from sdk.settings import Settings, describe

_SHIPPED = Path(__file__).parent / "configs"
_NO_TERMS = "Not stated. The terms of the training data apply."


class Recipe(Settings):
    seed: int = Field(default=0, ge=0, lt=2**31)
    epochs: int = Field(default=20, ge=1)
    batch_size: int = Field(default=128, ge=2, multiple_of=2)
    optimizer: Literal["muon", "adam", "sgd"] = "muon"
    learning_rate: float = Field(default=0.01, gt=0)
    weight_decay: float = Field(default=0.03, ge=0)
    schedule: Literal["cosine", "steps"] = "cosine"
    epochs_per_step: int = Field(default=30, ge=1)
    quantization_aware: bool = False
    must_improve: bool = False
    validate_every: int = Field(default=1, ge=1)
    validation_fraction: float = Field(default=0.03, gt=0, le=0.5)


class PoseRecipe(Recipe):
    rotation_loss: float = Field(default=0.3, ge=0, le=1)
    consistency_loss: float = Field(default=0.6, ge=0, le=10)
    pose_balance: float = Field(default=0.5, ge=0, le=1)


class DetectorRecipe(Recipe):
    epochs: int = Field(default=10, ge=1)
    batch_size: int = Field(default=16, ge=1)


class ParserRecipe(Recipe):
    epochs: int = Field(default=150, ge=1)
    batch_size: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=0.006, gt=0)
    validate_every: int = Field(default=10, ge=1)


class PartsPoseRecipe(Recipe):
    epochs: int = Field(default=80, ge=1)
    batch_size: int = Field(default=64, ge=1)
    weight_decay: float = Field(default=0.1, ge=0)
    validate_every: int = Field(default=20, ge=1)
    pose_balance: float = Field(default=0.0, ge=0, le=1)


class MapAugmentation(Settings):
    """`stretch` is the largest change of one axis. A lost part's map is empty.

    Mirroring is off, since people who are asked to turn do not turn equally far to both sides.
    """

    mirror_chance: float = Field(default=0.0, ge=0, le=1)
    zoom: float = Field(default=0.15, ge=0, le=0.5)
    stretch: float = Field(default=0.08, ge=0, le=0.5)
    shift: float = Field(default=0.08, ge=0, le=0.3)
    lost_part_chance: float = Field(default=0.05, ge=0, le=1)


class PoseConfig(Settings):
    """`terms` goes into the checkpoint and into every model exported from it."""

    error_unit: ClassVar[str] = "°"
    task: Literal["head_pose"] = "head_pose"
    terms: str = _NO_TERMS
    model: ModelConfig = ModelConfig()
    training: PoseRecipe = PoseRecipe()
    augmentation: Augmentation = Augmentation()


class DetectorConfig(Settings):
    error_unit: ClassVar[str] = "%"
    task: Literal["face_detection"] = "face_detection"
    terms: str = _NO_TERMS
    model: DetectorSizes = DetectorSizes()
    training: DetectorRecipe = DetectorRecipe()
    augmentation: MosaicAugmentation = MosaicAugmentation()


class ParserConfig(Settings):
    error_unit: ClassVar[str] = "%"
    task: Literal["face_parsing"] = "face_parsing"
    terms: str = _NO_TERMS
    model: ParserSizes = ParserSizes()
    training: ParserRecipe = ParserRecipe()
    augmentation: MaskAugmentation = MaskAugmentation()


class PartsPoseConfig(Settings):
    """Its exports are pose models like any other."""

    error_unit: ClassVar[str] = "°"
    task: Literal["pose_from_parts"] = "pose_from_parts"
    terms: str = _NO_TERMS
    model: PartsPoseSizes = PartsPoseSizes()
    training: PartsPoseRecipe = PartsPoseRecipe()
    augmentation: MapAugmentation = MapAugmentation()


TrainingConfig = Annotated[
    PoseConfig | DetectorConfig | ParserConfig | PartsPoseConfig, Field(discriminator="task")
]
_BY_TASK: dict[str, type[TrainingConfig]] = {
    POSE_TASK: PoseConfig,
    DETECTION_TASK: DetectorConfig,
    PARSING_TASK: ParserConfig,
    "pose_from_parts": PartsPoseConfig,
}


def continued_from(initial: TrainingConfig, config: TrainingConfig | None) -> TrainingConfig:
    """The weights bring their sizes and their terms. A pose config's defaults are `fine-tune`."""
    config = config or type(initial)()
    model = initial.model
    if isinstance(config, PartsPoseConfig):
        if not isinstance(initial, ParserConfig):
            raise InputError(
                f"{config.task} starts from a parser, and --init is for {initial.task}"
            )
        model = config.model.model_copy(update={"parser": initial.model})
    elif config.task != initial.task:
        raise InputError(f"the config is for {config.task}, and --init for {initial.task}")
    elif "model" in config.model_fields_set and config.model != initial.model:
        raise InputError("the config's [model] is not that of --init; leave it out")
    if isinstance(config, PoseConfig):
        given = config.model_dump(exclude_unset=True)
        for table, keys in load_config("fine-tune").model_dump(exclude_unset=True).items():
            given[table] = keys | given.get(table, {})
        config = PoseConfig.model_validate(given)
    stated = (terms for terms in (config.terms, initial.terms) if terms != _NO_TERMS)
    terms = " ".join(dict.fromkeys(stated)) or _NO_TERMS
    return config.model_copy(update={"model": model, "terms": terms})


def load_config(source: str | os.PathLike[str]) -> TrainingConfig:
    """Reads a TOML file, or a shipped config by its name."""
    shipped = {file.stem: file for file in sorted(_SHIPPED.glob("*.toml"))}
    path = Path(source) if Path(source).is_file() else shipped.get(os.fspath(source))
    if path is None:
        raise InputError(f"config {source} is neither a file nor one of: {', '.join(shipped)}")
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"config {path} is not valid UTF-8 TOML: {first_line(error)}") from error
    if (task := str(fields.get("task", POSE_TASK))) not in _BY_TASK:
        raise InputError(f"config {path}: expected the task {' or '.join(_BY_TASK)}, got {task!r}")
    try:
        return _BY_TASK[task].model_validate(fields)
    except ValidationError as error:
        raise InputError(f"config {path}: {describe(error)}") from error
