"""The steps from another network's ONNX file to an int8 TFLite file like our own."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from converters.gate.data import Calibration
from converters.gate.precision import FLOAT_HEAD
from converters.other_models.flatbuffer import read_model, trunk_and_head
from converters.other_models.job import OnnxJob
from converters.other_models.quantizer import Quantizer
from converters.other_models.translation import translate
from converters.tflite import save
from quantization.layer_error import LayerError
from sdk.progress import OnProgress, Progress
from sdk.runtime.backends import Format
from sdk.runtime.crop import Pixels
from sdk.runtime.errors import ModelError, first_line
from sdk.runtime.metadata import ModelInfo

_OUTPUT_NAME = "pose"
_COMPARED_CROPS = 16
# In degrees. Rounding in float32 gives a thousandth of it.
_LARGEST_FLOAT_DIFFERENCE = 0.05
_SMALLEST_INT8_SHARE = 0.5


class OnnxConverter:
    def __init__(
        self, job: OnnxJob, calibration: Calibration, integer_only: bool, on_progress: OnProgress
    ) -> None:
        self.model, self.name = job.original, job.original.path.name
        self.calibration: str | None = calibration.origin
        on_progress(Progress(f"Converting {self.name} with onnx2tf"))
        float_model = translate(job.graph, self.name, calibration.inputs[0], job.environment)
        self._quantizer = Quantizer(float_model, integer_only)
        self._require_the_same_angles(calibration.inputs[:_COMPARED_CROPS])
        if (share := self._quantizer.int8_share) < _SMALLEST_INT8_SHARE:
            raise ModelError(
                f"{self.name} does only {share:.0%} of its multiply-adds up to its last "
                "convolution, so the file would be mostly float; try --integer-only"
            )
        on_progress(Progress("Calibrating"))
        self._ranges = self._quantizer.calibrate(calibration.inputs)
        self._quantized = self._quantizer.quantize(self._ranges)

    def write(self, model_format: Format, info: ModelInfo, path: Path) -> None:
        model = read_model(self._quantized)
        # With the trunk first, the gate can tell from the order which ops must be int8.
        trunk, head = trunk_and_head(model)
        model.subgraphs[0].operators = [*trunk, *head]
        # It holds the ONNX graph's names. Without it, a runtime goes by the tensors'.
        model.signatureDefs = None
        activations = "int8" if info.integer_only else FLOAT_HEAD
        save(model, replace(info, activations=activations), _OUTPUT_NAME, path)

    def layer_errors(self, crops: Pixels, ran: bool) -> tuple[LayerError, ...]:
        # These come from running the model, and one that did not run may abort the process.
        return self._quantizer.layer_errors(self._quantized, self._ranges, crops) if ran else ()

    def _require_the_same_angles(self, crops: Pixels) -> None:
        """Tells a wrong translation from a loss to int8, which has other remedies."""
        try:
            angles = self._quantizer.float_angles(crops)
        except (RuntimeError, ValueError) as error:
            raise ModelError(
                f"LiteRT cannot run onnx2tf's translation of {self.name}: {first_line(error)}"
            ) from error
        difference = np.abs(angles - self.model.run(crops)).mean()
        if not difference <= _LARGEST_FLOAT_DIFFERENCE:
            raise ModelError(
                f"onnx2tf mistranslates {self.name}: before any quantization, its angles are "
                f"{difference:.2f}° from the original's. It most often mistakes an axis, "
                "where two have the same length"
            )
