"""Holds a description to labelled faces. The gate cannot: both of its sides share the mistake."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sdk.runtime.errors import InputError
from sdk.runtime.rotation import ANGLE_NAMES, Floats

# With fewer faces, or labels that hardly vary, a correlation says little.
_FEWEST_FACES, _SMALLEST_SPREAD = 30, 3.0
_CLEAR_CORRELATION, _WEAK_CORRELATION = 0.6, 0.3
# Radians read as degrees are 57 times too small.
_LARGEST_FACTOR = 5
_SUSPICIOUS_ERROR = 10.0


def check_description(angles: Floats, truth: Floats, data: str, description: Path) -> list[str]:
    """Raises for a clear mistake, and gives notes for a doubt."""
    if mistakes := list(_mistakes(angles, truth)):
        raise InputError(
            f"[output] in {description} does not fit the labels of {data}: {'; '.join(mistakes)}"
        )
    error = float(np.nanmean(np.abs(angles - truth)))
    if error <= _SUSPICIOUS_ERROR:
        return []
    return [
        f"The original's own mean error on {data} is {error:.1f}°, which is high. Check color, "
        f"divisor, mean, std, box_scale and the angles in {description.name}."
    ]


def _mistakes(angles: Floats, truth: Floats) -> Iterator[str]:
    for column, name in enumerate(ANGLE_NAMES):
        labelled = np.isfinite(truth[:, column])
        labels, answers = truth[labelled, column], angles[labelled]
        if len(labels) < _FEWEST_FACES or labels.std() < _SMALLEST_SPREAD:
            continue
        correlations = np.array([_correlation(labels, each) for each in answers.T])
        own, best = correlations[column], int(np.abs(correlations).argmax())
        factor = answers[:, column].std() / labels.std()
        if abs(own) < _WEAK_CORRELATION and abs(correlations[best]) > _CLEAR_CORRELATION:
            yield (
                f"what it calls {ANGLE_NAMES[best]} follows the true {name} "
                f"(correlation {correlations[best]:.2f}), so change the order of angles"
            )
        if own < -_CLEAR_CORRELATION:
            yield f"{name} runs the other way (correlation {own:.2f}), so change its sign in angles"
        if abs(own) > _CLEAR_CORRELATION and not 1 / _LARGEST_FACTOR < factor < _LARGEST_FACTOR:
            yield f"{name} varies {factor:.3g} times as much as the labels, so change the unit"


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if second.std() else 0.0
