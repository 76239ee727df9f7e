"""The tables of an export, for the terminal and for the report."""

from converters.results import FLOAT_MODEL, Artifact, DetectorExport, ExportResult
from sdk.data.part_scores import PartScores
from sdk.evaluation.metrics import Scores
from sdk.runtime.metadata import PARSING_TASK
from sdk.runtime.parsing.parts import PARTS

_POSE_HEADER = (
    "Format",
    "Size",
    "Latency",
    "Yaw",
    "Pitch",
    "Roll",
    "Mean",
    "Drop",
    "Diff",
    "Verdict",
)
DETECTOR_HEADER = (
    "Detector",
    "Size",
    "Latency",
    "Found",
    "Drop",
    "Disputed",
    "Box diff",
    "Verdict",
)
_PARSER_HEADER = (
    "Format",
    "Size",
    "Latency",
    *map(str.title, PARTS[1:]),
    "F1",
    "Drop",
    "Diff",
    "Verdict",
)
_UNMEASURED = "-"


def header(result: ExportResult) -> tuple[str, ...]:
    return _PARSER_HEADER if result.task == PARSING_TASK else _POSE_HEADER


def legend(result: ExportResult) -> str:
    if result.task == PARSING_TASK:
        return "F1: the classes' mean. Drop: below float's. Diff: pixels labelled unlike float."
    return "Drop: mean error above float's. Diff: mean difference from float's angles."


def rows(result: ExportResult) -> list[tuple[str, ...]]:
    blank = (_UNMEASURED,) * 2
    figures, row_of = _errors(result.float_scores), _pose_row
    if result.task == PARSING_TASK:
        figures, row_of = _f1(result.float_parts), _parser_row
    reference = (FLOAT_MODEL, *blank, *figures, *blank, "")
    return [*([reference] if result.accuracy_measured else []), *map(row_of, result.artifacts)]


def detector_rows(export: DetectorExport) -> list[tuple[str, ...]]:
    found = export.float_found_percent
    reference = (FLOAT_MODEL, *[_UNMEASURED] * 2, _shown(found, "{:.1f}%"), *[_UNMEASURED] * 3, "")
    return [*([] if found is None else [reference]), *map(_detector_row, export.artifacts)]


def _pose_row(artifact: Artifact) -> tuple[str, ...]:
    accuracy = artifact.accuracy
    return _row(
        artifact,
        *_errors(accuracy.scores if accuracy else None),
        _shown(accuracy.drop if accuracy else None, "{:+z.2f}°"),
        _shown(artifact.difference, "{:.2f}°"),
    )


def _parser_row(artifact: Artifact) -> tuple[str, ...]:
    scores, drop, changed = vars(artifact.parts).values() if artifact.parts else [None] * 3
    return _row(artifact, *_f1(scores), _shown(drop, "{:+z.3f}"), _shown(changed, "{:.1f}%"))


def _f1(scores: PartScores | None) -> list[str]:
    values = [*map(scores.f1.get, PARTS[1:]), scores.mean_f1] if scores else [None] * len(PARTS)
    return [_shown(value, "{:.3f}") for value in values]


def _detector_row(artifact: Artifact) -> tuple[str, ...]:
    values = vars(artifact.finds).values() if artifact.finds else [None] * 4
    return _row(artifact, *map(_shown, values, ("{:.1f}%", "{:+z.1f}%", "{:.1f}%", "{:.1f}%")))


def _row(artifact: Artifact, *figures: str) -> tuple[str, ...]:
    return (
        artifact.format + ("*" if artifact.simulated else ""),
        f"{artifact.size_bytes / 1000:.0f} KB",
        _shown(artifact.latency_ms, "{:.2f} ms"),
        *figures,
        "PASS" if artifact.passed else "FAIL",
    )


def _errors(scores: Scores | None) -> list[str]:
    values = vars(scores.mae).values() if scores else [None] * 4
    return [_shown(value, "{:.2f}°") for value in values]


def _shown(value: float | None, template: str) -> str:
    return _UNMEASURED if value is None else template.format(value)
