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
from sdk.data.mask_sources import open_masks
from sdk.data.masks import MaskSet
from sdk.data.scenes import SceneSet
from sdk.data.sources import open_faces, open_scenes
from sdk.data.teacher import OpNet, Teacher, open_teacher
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.bundled import CHECKPOINTS, named_model
from sdk.runtime.errors import DataError, InputError, require_between
from sdk.runtime.extras import keras_backend
from sdk.runtime.metadata import PARSING_TASK, POSE_TASK
from sdk.training.checkpoint import Checkpoint
from sdk.training.cluster import Cluster, joined_cluster
from sdk.training.config import (
    DetectorConfig,
    ParserConfig,
    PartsPoseConfig,
    PoseConfig,
    TrainingConfig,
    continued_from,
    load_config,
)
from sdk.training.course import Course, Shard, steps_per_epoch
from sdk.training.curves import CURVES_PLOT
from sdk.training.detector.course import DetectorCourse
from sdk.training.parser.course import ParserCourse
from sdk.training.parts_pose.course import PartsPoseCourse
from sdk.training.pose.course import PoseCourse
from sdk.training.run_folder import RunFolder, RunState
from sdk.training.tensor_file import Arrays

Config = TypeVar("Config", PoseConfig, DetectorConfig, ParserConfig, PartsPoseConfig)
Data = TypeVar("Data", FaceSet, SceneSet, MaskSet)
Faces = TypeVar("Faces", FaceSet, MaskSet)

_BUNDLED = "bundled"
_MOST_WORKERS = 61  # Windows allows no more.


@dataclass(frozen=True)
class TrainingResult:
    """Samples are faces, or for a detector images. `resumed_from_step` is zero for a new run.

    The error is the mean absolute error in degrees, or what a detector's average precision or a
    parser's mean F1 lacks in percent; `error_unit` says which.
    """

    checkpoint: Path
    curves: Path | None
    best_epoch: int
    validation_error: float
    error_unit: str
    training_samples: int
    validation_samples: int
    resumed_from_step: int


class _Run(NamedTuple):
    out: Path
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
    a checkpoint whose weights to start from, or "bundled". A `teacher` labels each crop anew.
    `workers` are processes that prepare batches; they import the calling script, so it needs a
    `__main__` guard.
    """
    require_between("the number of workers", workers, 0, _MOST_WORKERS)
    if isinstance(config, str | os.PathLike):
        config = load_config(config)
    if isinstance(config, PartsPoseConfig) and init in (None, _BUNDLED):
        init = CHECKPOINTS[PARSING_TASK]
    initial = None if init is None else _open_initial(init, config)
    config = continued_from(initial.header.config, config) if initial else config or PoseConfig()
    if config.training.quantization_aware and initial is None:
        raise InputError("training.quantization_aware fine-tunes a trained model; give --init")
    run = _Run(Path(out), initial, None, workers, on_progress)
    if teacher is not None and not isinstance(config, PoseConfig):
        raise InputError(f"a teacher labels poses, and the config is for {config.task}")
    if isinstance(config, DetectorConfig):
        return _train(config, open_scenes(data, on_progress), DetectorCourse, run)
    if isinstance(config, ParserConfig):
        return _train(config, _announced(open_masks(data, on_progress), run), ParserCourse, run)
    if isinstance(config, PartsPoseConfig):
        return _train_from_parts(config, _announced(open_faces(data, on_progress), run), run)
    if teacher is None and config.augmentation.reshape_chance:
        raise InputError("augmentation.reshape_chance changes the poses; give --teacher")
    taught_by = None if teacher is None else _open_teacher(Path(teacher))
    run = run._replace(teacher_sha256=None if teacher is None else _sha256(Path(teacher)))
    faces = _announced(open_faces(data, on_progress), run)
    if not faces.has_roll and config.model.roll and teacher is None:
        outcome = "the model keeps the roll that it gives now"
        if initial is None:
            model = config.model.model_copy(update={"roll": False})
            config, outcome = config.model_copy(update={"model": model}), "the model will give none"
        on_progress(Progress("Reading labels", milestone=f"The labels have no roll, so {outcome}"))
    return _train(config, faces, partial(PoseCourse, teacher=taught_by, initial=initial), run)


def _announced(faces: Faces, run: _Run) -> Faces:
    """The protocol says what was left out."""
    run.on_progress(Progress("Reading labels", milestone=f"{len(faces):,} faces. {faces.protocol}"))
    return faces


def _train_from_parts(config: PartsPoseConfig, faces: FaceSet, run: _Run) -> TrainingResult:
    assert run.initial
    if config.training.quantization_aware:
        raise InputError(f"training.quantization_aware is not for {config.task}")
    if config.model.rolls and not faces.has_roll:
        raise InputError(f"the config has model.rolls, and {faces.title} has no roll")
    return _train(config, faces, partial(PartsPoseCourse, parser=run.initial), run)


def _open_initial(init: str | os.PathLike[str], config: TrainingConfig | None) -> Checkpoint:
    if os.fspath(init) != _BUNDLED:
        return Checkpoint.load(named_model(init, checkpoint=True))
    return Checkpoint.load(CHECKPOINTS[config.task if config else POSE_TASK])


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
    make_course: Callable[[Config, Data, Data, Path, Callable[[int], None], Shard], Course],
    run: _Run,
) -> TrainingResult:
    out, initial, teacher_sha256, workers, on_progress = run
    if data.title == aflw2000.TITLE:
        raise DataError("AFLW2000 is the test set; training on it would void every reported error")
    training, validation = data.split(config.training.validation_fraction)
    steps = config.training.epochs * steps_per_epoch(len(training), config.training)

    def fit(folder: RunFolder, start: RunState, saved: Arrays, cluster: Cluster) -> None:
        from sdk.training.loop import TrainingLoop

        key = hashlib.sha256(f"{training.labels_sha256()} {config.model.crop}".encode())
        course = make_course(
            config,
            training,
            validation,
            folder.cache_file(key.hexdigest()),
            lambda done: on_progress(Progress("Decoding images", done, len(training))),
            cluster.shard,
        )
        on_progress(Progress("Building the network"))
        TrainingLoop(folder, start, saved, course, initial, cluster).run(workers, on_progress)

    fresh = RunState(
        config=config,
        labels_sha256=data.labels_sha256(),
        step=0,
        initial_sha256=initial.sha256() if initial else None,
        teacher_sha256=teacher_sha256,
    )
    on_progress(Progress("Starting"))
    with joined_cluster() as cluster:
        folder = RunFolder(out if cluster.is_chief else out / f"worker-{cluster.shard.number}")
        with folder.locked():
            start, saved = _resume_point(folder, fresh, cluster)
            if start.step:
                resuming = f"Resuming at step {start.step} of {steps}"
                on_progress(Progress("Resuming", milestone=resuming))
            if start.step < steps:
                fit(folder, start, saved, cluster)
            folder.delete_cache()
            cluster.mirror(folder.best_file)
            best = Checkpoint.load(folder.path)
    return TrainingResult(
        best.path,
        out / CURVES_PLOT if cluster.is_chief else None,
        best.header.epoch,
        best.header.validation_error,
        config.error_unit,
        len(training),
        len(validation),
        start.step,
    )


def _resume_point(folder: RunFolder, fresh: RunState, cluster: Cluster) -> tuple[RunState, Arrays]:
    """The chief's, on every machine."""
    description = fresh.model_dump_json().encode()
    if cluster.from_chief(description) != description:
        raise InputError("this machine has other data, config, --init or --teacher than the first")
    multiple = cluster.devices * (2 if isinstance(fresh.config, PoseConfig) else 1)
    if fresh.config.training.batch_size % multiple:
        raise InputError(
            f"on {cluster.devices} devices, training.batch_size must be a multiple of {multiple}"
        )
    cluster.mirror(folder.state_file)
    cluster.mirror(folder.best_file)
    return folder.resume_point(fresh)
