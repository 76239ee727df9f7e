"""Everything about an ONNX export that can be checked before the slow steps begin."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import onnx

from converters.gate.data import Calibration, GateFaces, spread
from converters.other_models.adapter import adapt
from converters.other_models.environment import Environment, require_environment
from converters.other_models.original import Original
from converters.other_models.plausibility import check_description
from converters.other_models.rewrites import simplify
from converters.other_models.translation import require_known_ops
from sdk.evaluation.answers import run_model
from sdk.progress import OnProgress
from sdk.runtime.errors import InputError, ModelError, first_line

_CHECKED_FACES = 512


@dataclass(frozen=True)
class OnnxJob:
    """`graph` is what onnx2tf gets."""

    original: Original
    graph: onnx.ModelProto
    environment: Environment

    @classmethod
    def prepare(cls, path: Path, description: Path | None, has_calibration: bool) -> Self:
        original = Original(path, description)
        if not has_calibration:
            raise InputError(
                "an ONNX model brings no int8 ranges, so they must be measured on faces; pass "
                "--calibration-data with a CSV of a few hundred, other than those of --data"
            )
        environment = require_environment()
        try:
            graph = simplify(adapt(original))
        except Exception as error:  # ONNX Runtime's errors have no narrower common base.
            raise ModelError(f"cannot give {path} fixed shapes: {first_line(error)}") from error
        require_known_ops(graph, path.name, environment)
        return cls(original, graph, environment)

    def check_description(
        self, faces: GateFaces, calibration: Calibration, on_progress: OnProgress
    ) -> list[str]:
        """On the gate's labels, or else on the calibration's. Gives notes for the report."""
        crops, truth, title = faces.inputs, faces.truth, faces.title
        if truth is None:
            crops, truth, title = calibration.inputs, calibration.truth, calibration.origin
        if truth is None:
            return []
        chosen = spread(_CHECKED_FACES, len(crops))
        angles = run_model(self.original, crops[chosen], "Checking the description", on_progress)
        return check_description(angles, truth[chosen], title, self.original.description_path)
