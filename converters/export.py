"""`export`: from a checkpoint or an ONNX file to artifacts that have passed the gate."""

import os
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from converters.conclusion import conclude
from converters.gate.data import Provenance, gate_faces, gate_frames, read_calibration
from converters.other_models.job import OnnxJob
from converters.parser_export import export_parser
from converters.plan import make_onnx_plan, make_plan
from converters.publish import require_same_kind, require_usable
from converters.results import (
    BAND_ALLOWANCE,
    DEFAULT_MAX_DETECTOR_DROP,
    DEFAULT_MAX_DIFFERENCE,
    DEFAULT_MAX_DROP,
    DEFAULT_MAX_F1_DROP,
    ExportResult,
    Limits,
)
from converters.versions import installed_versions
from sdk.data.download import DOWNLOAD_COMMAND, cached_aflw2000
from sdk.data.sources import open_faces
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.bundled import DETECTOR_CHECKPOINT, POSE_CHECKPOINT, named_model
from sdk.runtime.errors import InputError, ModelError
from sdk.runtime.metadata import DETECTION_TASK, PARSING_TASK, POSE_TASK, Precision
from sdk.training.checkpoint import Checkpoint

_UNMEASURED = (
    "Accuracy was not measured, nor its drop, because there is no AFLW2000 here. The artifacts "
    "were only held to the float model's answers on crops of one portrait. "
    f"To measure it, run: {DOWNLOAD_COMMAND}"
)


def export(
    checkpoint: str | os.PathLike[str] | None = None,
    data: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    description: str | os.PathLike[str] | None = None,
    detector: str | os.PathLike[str] | bool = True,
    formats: Iterable[str] | None = None,
    precision: Precision = "int8",
    integer_only: bool = False,
    calibration_data: str | os.PathLike[str] | None = None,
    max_drop: float = DEFAULT_MAX_DROP,
    max_band_drop: float | None = None,
    max_difference: float = DEFAULT_MAX_DIFFERENCE,
    max_mae: float | None = None,
    max_detector_drop: float = DEFAULT_MAX_DETECTOR_DROP,
    max_f1_drop: float = DEFAULT_MAX_F1_DROP,
    on_progress: OnProgress = ignore_progress,
) -> ExportResult:
    """Writes the artifacts and their reports to `out`, or raises GateError and leaves it alone.

    By default it exports the bundled checkpoints, and gates them on the downloaded AFLW2000.
    `checkpoint` replaces the one of its task. `detector` is a checkpoint too, or False for none.
    `checkpoint` may also be the .onnx file of a pose network that was trained elsewhere. That needs
    `calibration_data`, and a TOML `description`, by default the file of the same name beside it.
    A parser, such as "bundled-parser", is exported alone, and `data` then has masks. `out` is
    "export" by default, and for a parser "export-parser".
    """
    source = POSE_CHECKPOINT if checkpoint is None else named_model(checkpoint, checkpoint=True)
    from_onnx = source.suffix.lower() == ".onnx" and not source.is_dir()
    plan = (make_onnx_plan if from_onnx else make_plan)(formats, precision, integer_only)
    if description is not None and not from_onnx:
        raise InputError("--description is for an .onnx model; a checkpoint describes itself")
    band_drop = max_drop + BAND_ALLOWANCE if max_band_drop is None else max_band_drop
    limits = Limits(max_drop, band_drop, max_difference, max_mae, max_detector_drop, max_f1_drop)
    if calibration_data is not None and precision != "int8":
        raise InputError(f"--calibration-data is for int8, and the precision is {precision}")
    chosen: Checkpoint | OnnxJob
    if from_onnx:
        described = None if description is None else Path(description)
        chosen = OnnxJob.prepare(source, described, has_calibration=calibration_data is not None)
    else:
        chosen = Checkpoint.load(source)
    if isinstance(chosen, Checkpoint) and chosen.header.config.task == PARSING_TASK:
        if not isinstance(detector, bool) or max_mae is not None:
            raise InputError("--detector and --max-mae are not for a parser's export")
        folder = _usable_folder("export-parser" if out is None else out, for_parser=True)
        return export_parser(chosen, data, calibration_data, folder, plan, limits, on_progress)
    folder = _usable_folder("export" if out is None else out, for_parser=False)
    pose, finder = _both_models(chosen, detector)

    on_progress(Progress("Reading faces"))
    labelled = cached_aflw2000() if data is None else open_faces(data, on_progress)
    notes = list(plan.notes)
    if labelled is None:
        if max_mae is not None:
            raise InputError(f"--max-mae needs labels; pass --data, or run `{DOWNLOAD_COMMAND}`")
        notes.append(_UNMEASURED)
    calibration = None
    if calibration_data is not None:
        calibration = read_calibration(calibration_data, labelled, _provenance(chosen))
    faces = gate_faces(labelled, _provenance(pose))
    versions = installed_versions()
    if isinstance(pose, OnnxJob) and calibration:
        notes += pose.check_description(faces, calibration, on_progress)
        versions |= pose.environment.versions
    frames = gate_frames(labelled, finder.header) if finder else None
    if finder and finder.header.config.terms != _terms(pose):
        notes.append(f"The detector has terms of its own: {finder.header.config.terms}")

    on_progress(Progress("Loading the model"))
    # Imported last, so that bad input is refused before TensorFlow loads.
    from converters.report import write_reports
    from converters.stage import Stage

    with tempfile.TemporaryDirectory(prefix="mrcapsnet-") as temporary:
        staged = Path(temporary)
        stage = Stage(plan, limits, staged, on_progress)
        for_pose, for_finder = (calibration, None) if chosen is pose else (None, calibration)
        exported, float_scores, answers = stage.pose(pose, faces, for_pose)
        result = ExportResult(
            **vars(exported),
            task=POSE_TASK,
            folder=folder,
            precision=plan.precision,
            limits=limits,
            float_scores=float_scores,
            detector=stage.detector(finder, frames, for_finder) if finder and frames else None,
            notes=tuple(notes),
            versions=versions,
        )
        on_progress(Progress("Writing the report"))
        return conclude(result, staged, partial(write_reports, faces=faces, answers=answers))


def _usable_folder(out: str | os.PathLike[str], for_parser: bool) -> Path:
    require_usable(Path(out))
    require_same_kind(Path(out), for_parser)
    return Path(out)


def _provenance(model: Checkpoint | OnnxJob) -> Provenance:
    return model.header if isinstance(model, Checkpoint) else model.original.info.crop


def _terms(model: Checkpoint | OnnxJob) -> str:
    return model.header.config.terms if isinstance(model, Checkpoint) else model.original.info.terms


def _both_models(
    chosen: Checkpoint | OnnxJob, detector: str | os.PathLike[str] | bool
) -> tuple[Checkpoint | OnnxJob, Checkpoint | None]:
    """The pose model and the detector."""
    if isinstance(chosen, Checkpoint) and chosen.header.config.task == DETECTION_TASK:
        if detector is not True:
            raise InputError(f"{chosen.path} is a detector; name a pose checkpoint there instead")
        return Checkpoint.load(POSE_CHECKPOINT), chosen
    if isinstance(detector, bool):
        return chosen, Checkpoint.load(DETECTOR_CHECKPOINT) if detector else None
    finder = Checkpoint.load(detector)
    if finder.header.config.task != DETECTION_TASK:
        kind = "parser" if finder.header.config.task == PARSING_TASK else "pose model"
        raise ModelError(f"expected a detector's checkpoint, and {finder.path} is a {kind}'s")
    return chosen, finder
