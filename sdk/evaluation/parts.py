"""`evaluate_parser`: the F1 of a parser's checkpoint or exported file on masks."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from sdk.data.mask_sources import open_masks
from sdk.data.part_scores import PROTOCOL, PartScores, score_parts
from sdk.evaluation.evaluate import Subject, subject_of
from sdk.evaluation.model_files import open_model
from sdk.progress import OnProgress, Progress, ignore_progress
from sdk.runtime.backends import Device
from sdk.runtime.bundled import PARSER_MODEL, named_model
from sdk.runtime.crop import Pixels
from sdk.runtime.parsing.parser import FaceParser


@dataclass(frozen=True)
class ParserEvaluation(Subject, PartScores):
    pass


def evaluate_parser(
    data: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    *,
    device: Device = "auto",
    on_progress: OnProgress = ignore_progress,
) -> ParserEvaluation:
    """By default, the bundled int8 parser. It is scored on the whole images."""
    path, backend = open_model(PARSER_MODEL if model is None else named_model(model), device)
    parser, masks = FaceParser(backend), open_masks(data, on_progress)

    def labels_and_codes() -> Iterator[tuple[Pixels, Pixels]]:
        for done, (_, same_image) in enumerate(groupby(masks.faces, lambda face: face.name)):
            on_progress(Progress("Evaluating", done, len(masks)))
            faces = list(same_image)
            image, codes = masks.read(faces[0])
            yield parser.parse(image, [face.box for face in faces]).labels, codes

    protocol = f"{masks.protocol} The pixels are the whole images'. {PROTOCOL}"
    return ParserEvaluation(
        **vars(score_parts(labels_and_codes())),
        **vars(subject_of(path, backend, masks.title, protocol)),
    )
