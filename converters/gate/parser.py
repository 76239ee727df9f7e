"""Compares an exported parser's labels with the float model's, and with masks."""

from dataclasses import dataclass, replace

import numpy as np

from converters.gate.data import spread, unseen
from converters.results import Artifact, Limits, Parts
from sdk.data import part_scores, portrait
from sdk.data.masks import MaskSet
from sdk.data.part_scores import PartScores, score_parts
from sdk.runtime.crop import Pixels
from sdk.runtime.parsing.masks import labels_of, probability_maps
from sdk.runtime.rotation import Floats
from sdk.training.checkpoint import CheckpointHeader

# The logits of a face take 100 times the memory of a pose model's crop.
_MOST_FACES, _PORTRAITS = 500, 50
_MAX_CHANGED_PERCENT = 3.0


@dataclass(frozen=True)
class GateMasks:
    """`truth` has the codes of each input's pixels."""

    title: str
    protocol: str
    truth: Pixels | None
    inputs: Pixels


def gate_masks(labelled: MaskSet | None, header: CheckpointHeader) -> GateMasks:
    spec = header.config.model.crop
    if labelled is None:
        crops = portrait.crops(spread(_PORTRAITS, len(portrait.NAMES)), spec)
        return GateMasks(portrait.TITLE, f"{_PORTRAITS} of the {portrait.PROTOCOL}", None, crops)
    masks = unseen(labelled, header)
    inputs, codes = masks.select(spread(_MOST_FACES, len(masks))).crops(spec)
    protocol = f"{masks.protocol} The pixels are those of each crop. {part_scores.PROTOCOL}"
    return GateMasks(masks.title, protocol, codes, inputs)


class ParserGate:
    def __init__(self, data: GateMasks, reference: Floats, limits: Limits) -> None:
        self.inputs, self._truth, self._limit = data.inputs, data.truth, limits.f1_drop
        self._reference = self._labels(reference)
        self.float_scores = self._scores(self._reference)

    def judge(self, artifact: Artifact, outputs: Floats) -> Artifact:
        labels, faults, drop = self._labels(outputs), [], None
        changed, scores = 100 * float(np.mean(labels != self._reference)), self._scores(labels)
        if scores and self.float_scores:
            drop = self.float_scores.mean_f1 - scores.mean_f1
            if not drop <= self._limit:
                faults.append(f"drop in mean F1 {drop:.4f} > {self._limit:g}")
        elif self._limit < 0:
            faults.append(f"a drop of {self._limit:g} or less cannot be shown without masks")
        if changed > _MAX_CHANGED_PERCENT:
            faults.append(f"pixels of another class {changed:.1f}% > {_MAX_CHANGED_PERCENT:g}%")
        return replace(artifact, faults=tuple(faults), parts=Parts(scores, drop, changed))

    def _labels(self, outputs: Floats) -> Pixels:
        size = self.inputs.shape[1]
        return np.array([labels_of(probability_maps(logits), size) for logits in outputs])

    def _scores(self, labels: Pixels) -> PartScores | None:
        return None if self._truth is None else score_parts(zip(labels, self._truth, strict=True))
