"""report.json, and a report.html that needs no other file."""

import json
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

import jinja2

from converters.gate.data import GateFaces
from converters.report import figures
from converters.report.worst_faces import worst_faces
from converters.results import FLOAT_MODEL, REPORT_HTML, REPORT_JSON, ExportResult
from converters.table import DETECTOR_HEADER, detector_rows, header, legend, rows
from sdk.runtime.metadata import PARSING_TASK
from sdk.runtime.rotation import CONVENTION, Floats


def write_reports(
    result: ExportResult,
    folder: Path,
    faces: GateFaces | None = None,
    answers: Mapping[str, Floats] = MappingProxyType({}),
) -> None:
    """`answers` are the angles of a float pose model, and of each format that ran."""
    (folder / REPORT_JSON).write_text(json.dumps(result.to_dict(), indent=2), encoding="utf-8")
    shown = next((name for name in answers if name != FLOAT_MODEL), None)
    detector = result.detector
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        result=result,
        header=header(result),
        parsing=result.task == PARSING_TASK,
        legend=legend(result),
        rows=rows(result),
        detector_header=DETECTOR_HEADER,
        detector_rows=detector_rows(detector) if detector else [],
        detector_layers_figure=figures.layers(detector.layers)
        if detector and detector.layers
        else None,
        convention=CONVENTION,
        shown=shown,
        bands_figure=figures.yaw_bands(result) if result.float_scores else None,
        agreement_figure=figures.agreement(answers) if shown else None,
        layers_figure=figures.layers(result.layers) if result.layers else None,
        faces=worst_faces(faces, answers[shown], answers[FLOAT_MODEL]) if faces and shown else [],
    )
    (folder / REPORT_HTML).write_text(page, encoding="utf-8", errors="replace")
