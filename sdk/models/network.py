"""What training, quantization and export need of any network."""

import keras
import numpy as np
from numpy.typing import NDArray

from sdk.models.config import PIXEL_DIVISOR, PIXEL_OFFSET
from sdk.runtime.crop import CropSpec, Pixels


def normalize(crops: Pixels) -> NDArray[np.float32]:
    return (crops.astype(np.float32) - PIXEL_OFFSET) / PIXEL_DIVISOR


class Network(keras.Model):
    """Called on normalized crops (batch, size, size, channels), and with `hooks`."""

    def __init__(self, name: str, crop: CropSpec, output_name: str) -> None:
        super().__init__(name=name)
        self.crop, self.output_name = crop, output_name

    def trained_part(self) -> "Network":
        """What a training step runs."""
        return self

    def batch_size(self) -> int:
        """For running without gradients: about a million pixels, whatever the input's size."""
        return max(2**20 // self.crop.size**2, 1)

    def named_weights(self) -> dict[str, keras.Variable]:
        """The trainable variables, under the names that a checkpoint uses."""
        layers = self._flatten_layers()
        return {
            f"{layer.name}/{variable.name}": variable
            for layer in layers
            for variable in layer._trainable_variables
        }
