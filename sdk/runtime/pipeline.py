"""The two models, which an estimator and all its trackers share."""

import math
import threading
from collections.abc import Callable, Sequence

from sdk.runtime.backends import Backend
from sdk.runtime.crop import Box, Pixels, box_fault, crop_face
from sdk.runtime.detection import Detection, Detector
from sdk.runtime.pose import require_finite, require_pose_model
from sdk.runtime.rotation import Angles


class Pipeline:
    """Calls take turns in each model, so that no model has to be safe for threads."""

    def __init__(self, pose: Backend, open_detector: Callable[[], Detector]) -> None:
        self.pose = require_pose_model(pose)
        self.has_roll = "roll" in pose.info.angles
        self._open_detector = open_detector
        self._detector: Detector | None = None
        self._pose_lock, self._detector_lock = threading.Lock(), threading.RLock()

    @property
    def detector(self) -> Detector:
        with self._detector_lock:
            if self._detector is None:
                self._detector = self._open_detector()
            return self._detector

    def find(self, pixels: Pixels) -> list[Detection]:
        """Leaves out a box with nothing to cut, as some detectors give at the image's edge."""
        with self._detector_lock:
            found = self.detector.detect(pixels)
        plain = (
            Detection((float(x1), float(y1), float(x2), float(y2)), float(score))
            for (x1, y1, x2, y2), score in found
        )
        return [each for each in plain if not box_fault(each.box, pixels.shape)]

    def angles(self, pixels: Pixels, boxes: Sequence[Box]) -> list[Angles]:
        """As the heads look in the picture. Without roll, they stand upright."""
        spec, poses = self.pose.info.crop, []
        for box in boxes:
            crop = crop_face(pixels, box, spec)
            with self._pose_lock:
                outputs = self.pose.run(crop[None])
            angles = outputs[0].tolist()
            if not math.isfinite(sum(angles)):
                require_finite(outputs)
            poses.append((angles[0], angles[1], angles[2] if self.has_roll else 0.0))
        return poses
