"""What `export` returns, which is also the content of report.json."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sdk.evaluation.metrics import Scores
from sdk.runtime.backends import Format
from sdk.runtime.errors import InputError, SdkError

if TYPE_CHECKING:
    from quantization.layer_error import LayerError
    from sdk.data.part_scores import PartScores

REPORT_FORMAT_VERSION = 1
REPORT_JSON, REPORT_HTML = "report.json", "report.html"
VECTORS_JSON = "test-vectors/vectors.json"
GENERATOR = "mrcapsnet-sdk"
FLOAT_MODEL = "float"
DEFAULT_MAX_DROP = 0.25
DEFAULT_MAX_DIFFERENCE = 1.0
DEFAULT_MAX_DETECTOR_DROP = 1.0
DEFAULT_MAX_F1_DROP = 0.01
# A band has fewer faces than the whole set, and near profile the angles are less stable.
BAND_ALLOWANCE = 0.25


@dataclass(frozen=True)
class Limits:
    """The largest values that pass the gate: degrees, a detector's percent, a parser's F1."""

    drop: float
    band_drop: float
    difference: float
    mae: float | None
    detector_drop: float = DEFAULT_MAX_DETECTOR_DROP
    f1_drop: float = DEFAULT_MAX_F1_DROP

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and math.isnan(limit):
                raise InputError(f"expected a number for --max-{name.replace('_', '-')}, got nan")


@dataclass(frozen=True)
class Accuracy:
    """A drop is the artifact's mean error minus the float model's, so positive is worse."""

    scores: Scores
    drop: float
    band_drops: dict[str, float]


@dataclass(frozen=True)
class Finds:
    """A detector's figures. The first two need labels.

    A face is disputed if this file or the float model finds it, and the other is far from that.
    The box difference is one minus the overlap (IoU) of their boxes.
    """

    found_percent: float | None
    drop_percent: float | None
    disputed_percent: float
    box_difference_percent: float


@dataclass(frozen=True)
class Parts:
    """A parser's figures. The first two need masks, and the drop is float's mean F1 minus its."""

    scores: "PartScores | None"
    drop: float | None
    changed_percent: float


@dataclass(frozen=True)
class Artifact:
    """One saved file and its verdict. A figure that was not measured is None.

    `difference` is the mean absolute difference between its angles and the float model's.
    """

    format: Format
    file: str
    size_bytes: int
    sha256: str
    faults: tuple[str, ...]
    weights: str | None = None
    activations: str | None = None
    runtime: str | None = None
    simulated: bool = False
    latency_ms: float | None = None
    difference: float | None = None
    accuracy: Accuracy | None = None
    finds: Finds | None = None
    parts: Parts | None = None

    @property
    def passed(self) -> bool:
        return not self.faults


@dataclass(frozen=True)
class ModelExport:
    """One checkpoint's files, and what they were checked on."""

    checkpoint: str
    checkpoint_sha256: str
    terms: str
    calibration: str | None
    data: str
    protocol: str
    samples: int
    artifacts: tuple[Artifact, ...]
    layers: tuple["LayerError", ...]


@dataclass(frozen=True)
class DetectorExport(ModelExport):
    float_found_percent: float | None


@dataclass(frozen=True)
class ExportResult(ModelExport):
    """A pose model's or parser's export. `folder` has the reports and, if all passed, the files."""

    task: str
    folder: Path
    precision: str
    limits: Limits
    notes: tuple[str, ...]
    versions: dict[str, str]
    float_scores: Scores | None = None
    float_parts: "PartScores | None" = None
    detector: DetectorExport | None = None

    @property
    def all_artifacts(self) -> tuple[Artifact, ...]:
        return (*self.artifacts, *(self.detector.artifacts if self.detector else ()))

    @property
    def passed(self) -> bool:
        return all(artifact.passed for artifact in self.all_artifacts)

    @property
    def accuracy_measured(self) -> bool:
        return bool(self.float_scores or self.float_parts)

    @property
    def files(self) -> dict[Format, Path]:
        """Where each pose model or parser is. Empty if the gate failed."""
        return self._paths(self.artifacts)

    @property
    def detector_files(self) -> dict[Format, Path]:
        return self._paths(self.detector.artifacts if self.detector else ())

    def _paths(self, artifacts: tuple[Artifact, ...]) -> dict[Format, Path]:
        return {each.format: self.folder / each.file for each in artifacts if self.passed}

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        del fields["folder"]
        for entry in (*fields["artifacts"], *(fields["detector"] or {}).get("artifacts", ())):
            entry["passed"] = not entry["faults"]
        # JSON has no infinity; null means no limit.
        fields["limits"] = {
            name: limit if limit is not None and math.isfinite(limit) else None
            for name, limit in fields["limits"].items()
        }
        return {
            "format_version": REPORT_FORMAT_VERSION,
            "generator": GENERATOR,
            "passed": self.passed,
            "accuracy_measured": self.accuracy_measured,
            **fields,
        }


class GateError(SdkError):
    """An artifact failed the gate, so none was written. `result` has the figures."""

    def __init__(self, result: ExportResult) -> None:
        failures = (
            f"{each.file}: {', and '.join(each.faults)}"
            for each in result.all_artifacts
            if each.faults
        )
        super().__init__(f"the gate failed, so nothing was exported. {'; '.join(failures)}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)
