"""`evaluate`: the error of a checkpoint or an exported model on labelled faces."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from sdk.data.download import DOWNLOAD_COMMAND, cached_aflw2000
from sdk.data.faces import FaceSet
from sdk.data.sources import open_faces
from sdk.evaluation.answers import face_angles
from sdk.evaluation.metrics import Scores, score
from sdk.evaluation.model_files import is_checkpoint, open_model, sha256_of
from sdk.evaluation.occlusion import PROTOCOL as OCCLUSION_PROTOCOL
from sdk.evaluation.occlusion import Occlusion, measure_occlusion
from sdk.evaluation.whole_images import DetectionScores, detection_scores, find_faces
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.backends import Backend, Device
from sdk.runtime.bundled import DETECTOR_MODEL, POSE_MODEL, named_model
from sdk.runtime.detection import Detector
from sdk.runtime.detection.single_shot import FaceDetector
from sdk.runtime.errors import DataError
from sdk.runtime.pose import require_pose_model

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Subject:
    """What was measured, and on what."""

    model: str
    model_sha256: str
    precision: str
    runtime: str
    data: str
    protocol: str

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "format_version": FORMAT_VERSION}


def subject_of(path: Path, backend: Backend, data: str, protocol: str) -> Subject:
    precision = backend.info.precision
    return Subject(path.name, sha256_of(path), precision, backend.runtime, data, protocol)


@dataclass(frozen=True)
class Evaluation(Subject, Scores):
    detection: DetectionScores | None
    occlusion: Occlusion | None


def evaluate(
    model: str | os.PathLike[str] | None = None,
    data: str | os.PathLike[str] | None = None,
    *,
    detect: bool = False,
    detector: Detector | str | os.PathLike[str] | None = None,
    occlusion: bool = False,
    device: Device = "auto",
    on_progress: OnProgress = ignore_progress,
) -> Evaluation:
    """By default, the bundled int8 model on the downloaded AFLW2000.

    With `detect`, or a `detector` (which may be a checkpoint), the boxes come from whole images.
    `occlusion` also measures with the eyes and with the mouth covered.
    """
    on_progress(Progress("Loading the model"))
    path, backend = open_model(POSE_MODEL if model is None else named_model(model), device)
    require_pose_model(backend)
    if isinstance(detector, str | os.PathLike) or (detect and detector is None):
        detector = FaceDetector(open_model(Path(detector or DETECTOR_MODEL), device)[1])
    on_progress(Progress("Reading faces"))
    faces = cached_aflw2000() if data is None else open_faces(data, on_progress)
    if faces is None:
        raise DataError(
            f"there is no data to evaluate on; pass --data, or run `{DOWNLOAD_COMMAND}`"
        )
    if is_checkpoint(path) and _has_learned_from(path, faces):
        warning = "The checkpoint was trained on some of these images, so its error is optimistic."
        faces = replace(faces, protocol=f"{faces.protocol} {warning}")
    (angles,) = face_angles(backend, faces, on_progress)
    detection = None
    if detector is not None:
        detected, found = find_faces(faces, detector, on_progress)
        detection, faces = detection_scores(faces.angles, found, angles), detected
        (angles,) = face_angles(backend, faces, on_progress)
    protocol = f"{faces.protocol} {OCCLUSION_PROTOCOL}" if occlusion else faces.protocol
    return Evaluation(
        **vars(score(angles, faces.angles)),
        **vars(subject_of(path, backend, faces.title, protocol)),
        detection=detection,
        occlusion=measure_occlusion(backend, faces, on_progress) if occlusion else None,
    )


def _has_learned_from(checkpoint: Path, faces: FaceSet) -> bool:
    from sdk.training.checkpoint import Checkpoint

    return not set(Checkpoint.load(checkpoint).header.calibration_images).isdisjoint(
        faces.image_ids()
    )
