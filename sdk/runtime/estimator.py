"""The runtime's entry point."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sdk.runtime.backends import Backend, Delegate, Device, open_backend
from sdk.runtime.bundled import POSE_MODEL
from sdk.runtime.crop import box_fault
from sdk.runtime.detection import Detection, Detector
from sdk.runtime.detection.single_shot import FaceDetector
from sdk.runtime.errors import InputError
from sdk.runtime.face import Face
from sdk.runtime.images import ImageSource, load_image
from sdk.runtime.metadata import ModelInfo
from sdk.runtime.pipeline import Pipeline
from sdk.runtime.rotation import Angles
from sdk.runtime.tracking.smoothing import DEFAULT_SMOOTHING, Smoothing
from sdk.runtime.tracking.tracker import Tracker
from sdk.runtime.viewpoint import Viewpoint


class HeadPoseEstimator:
    """Runs the bundled int8 models, or any files from `sdk export`.

    Threads may share an estimator; their calls take turns in the models. `track` follows one
    stream, so give each further camera a `new_tracker()`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Backend | None = None,
        device: Device = "auto",
        threads: int | None = None,
        *,
        detector: Detector | str | os.PathLike[str] | None = None,
        delegate: Delegate | None = None,
        field_of_view: float | None = None,
        reference: ArrayLike | None = None,
        smoothing: Smoothing | None = DEFAULT_SMOOTHING,
    ) -> None:
        if isinstance(detector, str | os.PathLike):
            detector = FaceDetector(detector, device, threads, delegate=delegate)
        if isinstance(detector, type) or not isinstance(detector, Detector | None):
            raise InputError(f"expected a file or an object with detect(), got {detector!r:.80}")

        def open_detector() -> Detector:
            if detector is None:
                return FaceDetector(None, device, threads, delegate=delegate)
            return detector

        if model is None or isinstance(model, str | os.PathLike):
            path = POSE_MODEL if model is None else Path(model)
            model = open_backend(path, device, threads, delegate)
        self._pipeline = Pipeline(model, open_detector)
        self._tracker = self.new_tracker(
            field_of_view=field_of_view, reference=reference, smoothing=smoothing
        )

    @property
    def info(self) -> ModelInfo:
        return self._pipeline.pose.info

    @property
    def runtime(self) -> str:
        """What really runs the pose model, such as "LiteRT (CPU)"."""
        return self._pipeline.pose.runtime

    @property
    def detector(self) -> Detector:
        """The bundled one is loaded when it is first needed."""
        return self._pipeline.detector

    @property
    def reference(self) -> Angles | None:
        """The pose that reads as zero, as (yaw, pitch, roll). It can be saved and set again."""
        return self._tracker.reference

    @reference.setter
    def reference(self, angles: ArrayLike | None) -> None:
        self._tracker.reference = angles

    def estimate(self, image: ImageSource, boxes: ArrayLike | None = None) -> list[Face]:
        """The faces in a path, a BGR array or a PIL image, the largest first.

        With `boxes`, in pixels of the upright image, there is a face for each, in their order.
        """
        pixels, viewpoint = load_image(image), self._tracker.viewpoint
        found = self._pipeline.find(pixels) if boxes is None else _checked(boxes, pixels.shape)
        poses = self._pipeline.angles(pixels, [each.box for each in found])
        faces = [
            viewpoint.still_face(*pair, pixels.shape) for pair in zip(poses, found, strict=True)
        ]
        return sorted(faces, key=lambda face: -face.area) if boxes is None else faces

    def track(self, frame: ImageSource, timestamp: float | None = None) -> list[Face]:
        """The faces in the next frame of a stream, by id. `timestamp` is in seconds."""
        return self._tracker.track(frame, timestamp)

    def reset(self) -> None:
        """Forgets the tracked faces, as before a new stream. Ids start from 1 again."""
        self._tracker.reset()

    def recenter(self, face_id: int | None = None) -> Angles:
        """Makes a tracked face's current pose zero, by default the main one's, and returns it."""
        return self._tracker.recenter(face_id)

    def new_tracker(
        self,
        *,
        field_of_view: float | None = None,
        reference: ArrayLike | None = None,
        smoothing: Smoothing | None = DEFAULT_SMOOTHING,
    ) -> Tracker:
        """For another stream: the same models, with ids and camera settings of its own."""
        viewpoint = Viewpoint(field_of_view, has_roll=self._pipeline.has_roll)
        return Tracker(self._pipeline, viewpoint.with_reference(reference), smoothing)


def _checked(boxes: ArrayLike, image_shape: tuple[int, ...]) -> list[Detection]:
    expected = "expected boxes as [(x1, y1, x2, y2), ...]"
    try:
        table = np.asarray(boxes, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{expected}, got {boxes!r:.80}") from None
    if table.shape != (0,) and (table.ndim != 2 or table.shape[1] != 4):
        raise InputError(f"{expected}, got {boxes!r:.80}")
    checked = [Detection((x1, y1, x2, y2), 1.0) for x1, y1, x2, y2 in table.tolist()]
    for box, _ in checked:
        if fault := box_fault(box, image_shape):
            raise InputError(fault)
    return checked
