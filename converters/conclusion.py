"""The last step of every export: the reports, and if all passed, the files."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from converters.publish import other_artifacts, publish
from converters.results import ExportResult, GateError
from converters.vectors import write_vectors


def conclude(
    result: ExportResult, staged: Path, write_reports: Callable[[ExportResult, Path], None]
) -> ExportResult:
    names = [each.file for each in result.all_artifacts]
    if others := other_artifacts(result.folder, names):
        note = f"This report does not cover the earlier {', '.join(others)} in the folder."
        result = replace(result, notes=(*result.notes, note))
    if not result.passed:
        result = replace(result, folder=Path(tempfile.mkdtemp(prefix="mrcapsnet-failed-")))
        write_reports(result, result.folder)
        raise GateError(result)
    write_reports(result, staged)
    write_vectors((staged / name for name in names), staged)
    publish(staged, result.folder)
    return result
