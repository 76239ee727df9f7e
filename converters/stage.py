"""Converts models into a scratch folder, and puts each file through the gate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from converters.checkpoint import CheckpointConverter
from converters.gate.data import Calibration, GateFaces, GateFrames, spread
from converters.gate.detector import DetectorGate
from converters.gate.files import Gate, check_file
from converters.gate.parser import GateMasks, ParserGate
from converters.gate.pose import PoseGate
from converters.other_models.converter import OnnxConverter
from converters.other_models.job import OnnxJob
from converters.plan import Plan
from converters.results import FLOAT_MODEL, DetectorExport, Limits, ModelExport
from quantization.layer_error import LayerError
from sdk.data.part_scores import PartScores
from sdk.evaluation.answers import run_model
from sdk.evaluation.metrics import Scores
from sdk.progress import OnProgress, Progress
from sdk.runtime.backends import Backend, Format
from sdk.runtime.crop import Pixels
from sdk.runtime.detection.single_shot import cells_of
from sdk.runtime.metadata import ModelInfo
from sdk.runtime.rotation import Floats
from sdk.training.checkpoint import Checkpoint

# 128 of the pose model's crops.
_LAYER_ERROR_PIXELS = 2**19


class Converter(Protocol):
    """`name` is its source file's, and `calibration` says where the int8 ranges come from."""

    name: str
    calibration: str | None

    @property
    def model(self) -> Backend:
        """The float reference."""

    def write(self, model_format: Format, info: ModelInfo, path: Path) -> None: ...

    def layer_errors(self, crops: Pixels, ran: bool) -> tuple[LayerError, ...]:
        """`ran` is whether the gate could run a file that it wrote."""


@dataclass(frozen=True)
class Stage:
    plan: Plan
    limits: Limits
    folder: Path
    on_progress: OnProgress

    def pose(
        self, source: Checkpoint | OnnxJob, data: GateFaces, calibration: Calibration | None
    ) -> tuple[ModelExport, Scores | None, dict[str, Floats]]:
        """Also the float model's scores, and the angles that it and each format gave."""
        converter: Converter
        if isinstance(source, Checkpoint):
            converter = CheckpointConverter(source, calibration, self.plan, self.on_progress)
        else:
            assert calibration is not None
            converter = OnnxConverter(source, calibration, self.plan.integer_only, self.on_progress)
        model = converter.model
        reference = run_model(model, data.inputs, "Running the float model", self.on_progress)
        gate = PoseGate(data.inputs, reference, data.truth, self.limits)
        export, answers = self._convert(converter, data, gate)
        return export, gate.float_scores, {FLOAT_MODEL: reference, **answers}

    def detector(
        self, checkpoint: Checkpoint, data: GateFrames, calibration: Calibration | None
    ) -> DetectorExport:
        converter = CheckpointConverter(checkpoint, calibration, self.plan, self.on_progress)
        model = converter.model
        reference = run_model(model, data.inputs, "Running the float detector", self.on_progress)
        gate = DetectorGate(data.inputs, cells_of(model.info), reference, data.truth, self.limits)
        export, _ = self._convert(converter, data, gate)
        return DetectorExport(**vars(export), float_found_percent=gate.float_found_percent)

    def parser(
        self, checkpoint: Checkpoint, data: GateMasks, calibration: Calibration | None
    ) -> tuple[ModelExport, PartScores | None]:
        """Also the float model's scores."""
        converter = CheckpointConverter(checkpoint, calibration, self.plan, self.on_progress)
        reference = run_model(converter.model, data.inputs, "Running float", self.on_progress)
        gate = ParserGate(data, reference, self.limits)
        return self._convert(converter, data, gate)[0], gate.float_scores

    def _convert(
        self, converter: Converter, data: GateFaces | GateFrames | GateMasks, gate: Gate
    ) -> tuple[ModelExport, dict[str, Floats]]:
        plan, float_info = self.plan, converter.model.info
        artifacts = []
        answers: dict[str, Floats] = {}
        for model_format in plan.formats:
            info = plan.info(float_info, model_format)
            path = self.folder / plan.file_name(info.task, model_format)
            self.on_progress(Progress(f"Converting to {path.name}"))
            converter.write(model_format, info, path)
            artifact, outputs = check_file(path, info, gate, self.on_progress)
            artifacts.append(artifact)
            if outputs is not None:
                answers[model_format] = outputs

        count = max(_LAYER_ERROR_PIXELS // float_info.crop.size**2, 1)
        sample = data.inputs[spread(count, len(data.inputs))]
        return ModelExport(
            checkpoint=converter.name,
            checkpoint_sha256=float_info.checkpoint_sha256,
            terms=float_info.terms,
            calibration=converter.calibration,
            data=data.title,
            protocol=data.protocol,
            samples=len(data.inputs),
            artifacts=tuple(artifacts),
            layers=converter.layer_errors(sample, ran=bool(answers)),
        ), answers
