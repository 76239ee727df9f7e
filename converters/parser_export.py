"""A face parser's way through the converters and the gate."""

import os
import tempfile
from pathlib import Path

from converters.conclusion import conclude
from converters.gate.data import Calibration, require_apart, spread, unseen
from converters.gate.parser import gate_masks
from converters.plan import Plan
from converters.results import ExportResult, Limits
from converters.versions import installed_versions
from quantization.grid import CALIBRATION_FRAMES
from sdk.data.mask_sources import open_masks
from sdk.progress import OnProgress, Progress
from sdk.training.checkpoint import Checkpoint

_UNMEASURED = (
    "F1 was not measured, nor its drop, because no --data gave masks. The artifacts were only "
    "held to the float model's labels on crops of one portrait."
)


def export_parser(
    checkpoint: Checkpoint,
    data: str | os.PathLike[str] | None,
    calibration_data: str | os.PathLike[str] | None,
    folder: Path,
    plan: Plan,
    limits: Limits,
    on_progress: OnProgress,
) -> ExportResult:
    header, calibration = checkpoint.header, None
    labelled = None if data is None else open_masks(data, on_progress)
    if calibration_data is not None:
        own = open_masks(calibration_data, on_progress)
        if labelled is not None:
            require_apart(own, unseen(labelled, header))
        crops, _ = own.select(spread(CALIBRATION_FRAMES, len(own))).crops(header.config.model.crop)
        calibration = Calibration(crops, f"{len(crops):,} faces of {own.title}")
    masks = gate_masks(labelled, header)

    on_progress(Progress("Loading the model"))
    from converters.report import write_reports
    from converters.stage import Stage

    with tempfile.TemporaryDirectory(prefix="mrcapsnet-") as temporary:
        stage = Stage(plan, limits, Path(temporary), on_progress)
        exported, float_parts = stage.parser(checkpoint, masks, calibration)
        result = ExportResult(
            **vars(exported),
            task=header.config.task,
            folder=folder,
            precision=plan.precision,
            limits=limits,
            float_parts=float_parts,
            notes=(*plan.notes, *([] if labelled else [_UNMEASURED])),
            versions=installed_versions(),
        )
        on_progress(Progress("Writing the report"))
        return conclude(result, stage.folder, write_reports)
