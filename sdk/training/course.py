"""What the training loop needs to know about a task."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sdk.runtime.crop import Pixels
from sdk.runtime.rotation import Floats
from sdk.training.config import Recipe

# Takes the targets, the network's outputs and the share of the run that is done, all as tensors.
Loss = Callable[[Any, Any, Any], Any]
# The network's "inputs" for one step, and whatever their targets are made from.
Draw = dict[str, NDArray[Any]]


class Shard(NamedTuple):
    """Which of several machines this is. Each draws an equal part of every batch."""

    number: int = 0
    total: int = 1


class Course(Protocol):
    """Its samples are faces or images. A batch depends only on the seed, step and shard."""

    training_samples: int
    validation_inputs: Pixels
    calibration_images: tuple[str, ...]

    def loss(self) -> Loss: ...

    @property
    def draw(self) -> Callable[[int], Draw]:
        """From a step's number. It can be pickled, for worker processes."""

    def targets(self, draw: Draw) -> Floats: ...

    def calibration_inputs(self) -> Pixels: ...

    def validation_error(self, outputs: Floats) -> float:
        """From the network's outputs for `validation_inputs`. Less is better."""


def steps_per_epoch(samples: int, recipe: Recipe) -> int:
    return math.ceil(samples / recipe.batch_size)


def seeded(recipe: Recipe, purpose: int, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([recipe.seed, purpose, *numbers])
