"""`train`: from labelled images to a checkpoint."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from sdk.data import aflw2000
from sdk.data.faces import FaceSet
from sdk.data.scenes import SceneSet
from sdk.data.sources import open_faces, open_scenes
from sdk.data.teacher import OpNet, Teacher, open_teacher
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.errors import DataError, InputError, require_between
from sdk.runtime.extras import keras_backend
from sdk.training.checkpoint import Checkpoint
from sdk.training.config import (
    DetectorConfig,
    PoseConfig,
    TrainingConfig,
    continued_from,
    load_config,
)
from sdk.training.course import Course, steps_per_epoch
from sdk.training.detector.course import DetectorCourse
from sdk.training.pose.course import PoseCourse
from sdk.training.run_folder import RunFolder, RunState
from sdk.training.tensor_file import Arrays

Config = TypeVar("Config", PoseConfig, DetectorConfig)
Data = TypeVar("Data", FaceSet, SceneSet)

_MOST_WORKERS = 61  # Windows allows no more.


@dataclass(frozen=True)
class TrainingResult:
    """Samples are faces, or for a detector images. `resumed_from_step` is zero for a new run.

    The error is the mean absolute error in degrees, or what a detector's average precision lacks
    in percent; `error_unit` says which.
    """

    checkpoint: Path
    best_epoch: int
    validation_error: float
    error_unit: str
    training_samples: int
    validation_samples: int
    resumed_from_step: int


class _Run(NamedTuple):
    folder: RunFolder
    initial: Checkpoint | None
    teacher_sha256: str | None
    workers: int
    on_progress: OnProgress


def train(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    config: TrainingConfig | str | os.PathLike[str] | None = None,
    *,
    init: str | os.PathLike[str] | None = None,
    teacher: str | os.PathLike[str] | None = None,
    workers: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> TrainingResult:
    """Trains the config's network into the folder `out`, or resumes the same run there.

    `config` is a TOML file, the name of a shipped config, or the settings themselves. `init` is
    a checkpoint whose weights to start from. A `teacher` labels each training crop anew.
    `workers` are processes that prepare batches; they import the calling script, so it needs a
    `__main__` guard.
    """
    require_between("the number of workers", workers, 0, _MOST_WORKERS)
    if isinstance(config, str | os.PathLike):
        config = load_config(config)
    initial = None if init is None else Checkpoint.load(init)
    config = continued_from(initial.header.config, config) if initial else config or PoseConfig()
    if config.training.quantization_aware and initial is None:
        raise InputError("training.quantization_aware fine-tunes a trained model; give --init")
    run = _Run(RunFolder(Path(out)), initial, None, workers, on_progress)
    if isinstance(config, DetectorConfig):
        if teacher is not None:
            raise InputError("a teacher labels poses, and the config is for the detector")
        return _train(config, open_scenes(data), DetectorCourse, run)
    if teacher is None:
        if config.augmentation.reshape_chance:
            raise InputError("augmentation.reshape_chance changes the poses; give --teacher")
        return _train(config, open_faces(data), PoseCourse, run)
    course = partial(PoseCourse, teacher=_open_teacher(Path(teacher)))
    run = run._replace(teacher_sha256=_sha256(Path(teacher)))
    return _train(config, open_faces(data), course, run)


def _open_teacher(path: Path) -> Teacher:
    teacher = open_teacher(path)
    if isinstance(teacher, OpNet) and keras_backend() == "jax":
        from sdk.training.pose.jax_teacher import JaxOpNet

        return JaxOpNet(path)
    return teacher


def _sha256(model: Path) -> str:
    files = sorted(model.rglob("*")) if model.is_dir() else [model]
    return hashlib.sha256(b"".join(f.read_bytes() for f in files if f.is_file())).hexdigest()


def _train(
    config: Config,
    data: Data,
    make_course: Callable[[Config, Data, Data, Path, Callable[[int], None]], Course],
    run: _Run,
) -> TrainingResult:
    folder, initial, teacher_sha256, workers, on_progress = run
    if data.title == aflw2000.TITLE:
        raise DataError("AFLW2000 is the test set; training on it would void every reported error")
    training, validation = data.split(config.training.validation_fraction)
    steps = config.training.epochs * steps_per_epoch(len(training), config.training)

    def fit(start: RunState, saved: Arrays) -> None:
        key = hashlib.sha256(f"{training.labels_sha256()} {config.model.crop}".encode())
        course = make_course(
            config,
            training,
            validation,
            folder.cache_file(key.hexdigest()),
            lambda done: on_progress(Progress("Decoding images", done, len(training))),
        )
        # Imported last, so that bad data is refused before TensorFlow loads.
        from sdk.training.loop import TrainingLoop

        on_progress(Progress("Building the network"))
        TrainingLoop(folder, start, saved, course, initial).run(workers, on_progress)

    fresh = RunState(
        config=config,
        labels_sha256=data.labels_sha256(),
        step=0,
        initial_sha256=initial.sha256() if initial else None,
        teacher_sha256=teacher_sha256,
    )
    with folder.locked():
        start, saved = folder.resume_point(fresh)
        if start.step:
            on_progress(Progress("Resuming", milestone=f"Resuming at step {start.step} of {steps}"))
        if start.step < steps:
            fit(start, saved)
        folder.delete_cache()
        best = Checkpoint.load(folder.path)
    return TrainingResult(
        best.path,
        best.header.epoch,
        best.header.validation_error,
        config.error_unit,
        len(training),
        len(validation),
        start.step,
    )
