"""Converts one of the SDK's own checkpoints, with the module of each format."""

from importlib import import_module
from pathlib import Path

from converters.gate.data import Calibration
from converters.plan import Plan
from converters.tracing import Source
from quantization.calibration import activation_names, calibrate
from quantization.grid import Ranges
from quantization.layer_error import LayerError, layer_errors
from sdk.progress import OnProgress, Progress
from sdk.runtime.backends import Format
from sdk.runtime.crop import Pixels
from sdk.runtime.errors import ModelError
from sdk.runtime.metadata import ModelInfo
from sdk.training.checkpoint import Checkpoint
from sdk.training.float_model import FloatModel


class CheckpointConverter:
    def __init__(
        self,
        checkpoint: Checkpoint,
        calibration: Calibration | None,
        plan: Plan,
        on_progress: OnProgress,
    ) -> None:
        self.model, self.name, self._plan = FloatModel(checkpoint), checkpoint.path.name, plan
        self.calibration: str | None = None
        self._ranges: Ranges = {}
        if calibration is not None:
            on_progress(Progress("Calibrating"))
            self._ranges = calibrate(self.model.network, calibration.inputs)
            self.calibration = calibration.origin
        elif plan.precision == "int8":
            self._ranges = checkpoint.header.ranges
            self.calibration = "the checkpoint's ranges, from its training images"
            if missing := activation_names(self.model.network) - set(self._ranges):
                raise ModelError(
                    f"{checkpoint.path} lacks {len(missing)} activation ranges, "
                    f"first {min(missing)}; pass --calibration-data to compute them"
                )

    def write(self, model_format: Format, info: ModelInfo, path: Path) -> None:
        module = import_module(f"converters.{model_format}")
        module.write(Source(self.model.network, self._ranges), info, path)

    def layer_errors(self, crops: Pixels, ran: bool) -> tuple[LayerError, ...]:
        if self._plan.precision != "int8":
            return ()
        return layer_errors(self.model.network, self._ranges, crops, self._plan.integer_only)
