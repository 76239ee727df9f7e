"""A checkpoint's network, run like any exported model."""

from collections.abc import Callable

import numpy as np
from keras import ops

from sdk.models.detector import SingleShotNet
from sdk.models.mrcapsnet import MRCapsNet
from sdk.models.network import Network, normalize
from sdk.models.parser import build_parser
from sdk.models.parts_pose import PartsPoseNet
from sdk.models.routing import Tensor
from sdk.runtime.crop import Pixels
from sdk.runtime.errors import ModelError
from sdk.runtime.rotation import Floats
from sdk.training.checkpoint import Checkpoint
from sdk.training.config import DetectorConfig, ParserConfig, PartsPoseConfig, TrainingConfig


class FloatModel:
    """The reference that exports are held to. Its routing is the looped one of training."""

    runtime = "Keras (float32)"
    simulated = False

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.info = checkpoint.model_info()
        self.network = build_network(checkpoint.header.config)
        variables = self.network.named_weights()
        expected = {(name, tuple(variable.shape)) for name, variable in variables.items()}
        stored = {(name, array.shape) for name, array in checkpoint.weights.items()}
        if expected != stored:
            raise ModelError(
                f"{checkpoint.path} is damaged: its weights do not fit its config, "
                f"first {min(expected ^ stored)[0]}"
            )
        for name, variable in variables.items():
            variable.assign(checkpoint.weights[name])

    def run(self, crops: Pixels) -> Floats:
        return run_network(self.network, crops)


def build_network(config: TrainingConfig) -> Network:
    if isinstance(config, DetectorConfig):
        return SingleShotNet(config.model)
    if isinstance(config, ParserConfig):
        return build_parser(config.model)
    if isinstance(config, PartsPoseConfig):
        return PartsPoseNet(config.model)
    return MRCapsNet(config.model)


def starting_network(config: TrainingConfig, initial: Checkpoint | None) -> Network:
    """With the weights of `initial`, which may be those of one part."""
    if initial and initial.header.config.task == config.task:
        return FloatModel(initial).network
    network = build_network(config)
    variables = network.named_weights()
    for name, array in initial.weights.items() if initial else ():
        variables[name].assign(array)
    return network


def run_network(
    network: Network, crops: Pixels, compiled: Callable[[Tensor], Tensor] | None = None
) -> Floats:
    size, forward = network.batch_size(), compiled or network
    batches = (crops[start : start + size] for start in range(0, len(crops), size))
    return np.concatenate([ops.convert_to_numpy(forward(normalize(batch))) for batch in batches])
