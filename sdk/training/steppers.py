"""One step of gradient descent, in the way that is fast on the Keras backend in use."""

from collections.abc import Callable
from typing import Any, Protocol, SupportsFloat

import keras
from keras import ops
from keras.optimizers import Optimizer

from sdk.models.network import Network, normalize
from sdk.models.routing import Tensor
from sdk.runtime.crop import Pixels
from sdk.runtime.rotation import Floats
from sdk.training.course import Loss
from sdk.training.float_model import run_network


class Stepper(Protocol):
    def step(self, inputs: Pixels, targets: Floats) -> SupportsFloat:
        """Gives the loss. Reading it may have to wait for the device."""

    def sync(self) -> None:
        """Brings the network's and the optimizer's variables up to date."""

    def run(self, inputs: Pixels) -> Floats: ...


def make_stepper(
    network: Network, optimizer: Optimizer, loss: Loss, steps: int, strategy: Any = None
) -> Stepper:
    """Starts from the values that the variables have now. `strategy` is tf.distribute's."""

    def loss_at(iteration: Tensor, targets: Tensor, outputs: Tensor) -> Tensor:
        return loss(targets, outputs, (ops.cast(iteration, "float32") + 1) / steps)

    if strategy:
        return _DistributedStepper(network, optimizer, loss_at, strategy)
    kind = _JaxStepper if keras.backend.backend() == "jax" else _KerasStepper
    return kind(network, optimizer, loss_at)


class _KerasStepper:
    def __init__(self, network: Network, optimizer: Optimizer, loss: Callable[..., Any]) -> None:
        self._network = network
        network.compile(optimizer, lambda *pair: loss(optimizer.iterations, *pair))

    def step(self, inputs: Pixels, targets: Floats) -> float:
        return float(self._network.train_on_batch(normalize(inputs), targets))

    def sync(self) -> None:
        """The step changes the variables themselves."""

    def run(self, inputs: Pixels) -> Floats:
        return run_network(self._network, inputs)


class _DistributedStepper(_KerasStepper):
    """Keras 3's own step does not run on several machines."""

    def __init__(
        self, network: Network, optimizer: Optimizer, loss: Callable[..., Any], strategy: Any
    ) -> None:
        import tensorflow as tf

        weights, devices = network.trainable_variables, len(strategy.extended.worker_devices)

        def on_device(inputs: Tensor, targets: Tensor) -> Tensor:
            with tf.GradientTape() as tape:
                outputs = network(inputs, training=True)
                value = ops.mean(loss(optimizer.iterations, targets, outputs))
                # The optimizer adds up the devices' gradients.
                share = value / strategy.num_replicas_in_sync
            optimizer.apply(tape.gradient(share, weights), weights)
            return share

        def step(*batch: Tensor) -> Tensor:
            # Every so many rows, so that a crop and its mirror image stay on one device.
            parts = strategy.experimental_distribute_values_from_function(
                lambda context: tuple(
                    each[context.replica_id_in_sync_group % devices :: devices] for each in batch
                )
            )
            return strategy.reduce("SUM", strategy.run(on_device, parts), axis=None)

        self._network, self._step = network, tf.function(step, autograph=False)

    def step(self, inputs: Pixels, targets: Floats) -> float:
        return float(self._step(normalize(inputs), targets))


class _JaxStepper:
    """`train_on_batch` copies every variable back after each step, which a GPU would wait for."""

    def __init__(self, network: Network, optimizer: Optimizer, loss: Callable[..., Any]) -> None:
        import jax

        self._groups = (
            network.trainable_variables,
            network.non_trainable_variables,
            optimizer.variables,
        )
        self._state = tuple([each.value for each in group] for group in self._groups)
        counter = [each is optimizer.iterations for each in optimizer.variables].index(True)

        def step(state: Any, inputs: Tensor, targets: Tensor) -> Any:
            weights, others, moments = state

            def objective(weights: Any) -> Any:
                outputs, changed = network.stateless_call(
                    weights, others, normalize(inputs), training=True
                )
                return ops.mean(loss(moments[counter], targets, outputs)), changed

            (value, changed), gradients = jax.value_and_grad(objective, has_aux=True)(weights)
            weights, moments = optimizer.stateless_apply(moments, gradients, weights)
            return (weights, changed, moments), value

        self._network, self._step = network, jax.jit(step)
        self._forward = jax.jit(lambda state, x: network.stateless_call(*state[:2], x)[0])

    def step(self, inputs: Pixels, targets: Floats) -> SupportsFloat:
        loss: SupportsFloat
        self._state, loss = self._step(self._state, inputs, targets)
        return loss

    def sync(self) -> None:
        for group, values in zip(self._groups, self._state, strict=True):
            for variable, value in zip(group, values, strict=True):
                variable.assign(value)

    def run(self, inputs: Pixels) -> Floats:
        return run_network(self._network, inputs, lambda x: self._forward(self._state, x))
