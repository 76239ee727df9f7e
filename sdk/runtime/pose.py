"""What the estimator, evaluation and the gate expect of a pose model."""

import numpy as np

from sdk.runtime.backends import Backend
from sdk.runtime.errors import ModelError
from sdk.runtime.metadata import EULER_DEGREES, POSE_TASK
from sdk.runtime.rotation import ANGLE_NAMES, Floats


def require_pose_model(backend: Backend) -> Backend:
    """Passes a model whose `run` gives rows of yaw, pitch and, if it has one, roll in degrees."""
    info = backend.info
    if info.task != POSE_TASK:
        raise ModelError(f"expected a {POSE_TASK} model, got one for {info.task}")
    if info.encoding != EULER_DEGREES or info.angles not in (ANGLE_NAMES, ANGLE_NAMES[:2]):
        raise ModelError(f"this SDK cannot decode {info.angles} as {info.encoding}; upgrade it")
    return backend


def require_finite(outputs: Floats) -> Floats:
    if broken := np.count_nonzero(~np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)):
        raise ModelError(
            f"the model gives no finite answer for {broken:,} of {len(outputs):,} inputs"
        )
    return outputs
