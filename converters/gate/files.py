"""Reopens a saved file in its own runtime, whatever its task, and has its answers judged."""

import statistics
import time
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from converters.gate.precision import describe_weights, graph_faults
from converters.gate.trial_run import require_no_crash
from converters.results import Artifact
from sdk.evaluation.answers import run_model
from sdk.evaluation.graphs import read_graph
from sdk.evaluation.model_files import sha256_of, size_of
from sdk.progress import OnProgress
from sdk.runtime.backends import Backend, format_of, open_backend
from sdk.runtime.crop import Pixels
from sdk.runtime.errors import ModelError
from sdk.runtime.metadata import ModelInfo
from sdk.runtime.rotation import Floats

_TIMED_CALLS = 300


class Gate(Protocol):
    @property
    def inputs(self) -> Pixels: ...

    def judge(self, artifact: Artifact, outputs: Floats) -> Artifact:
        """Adds the figures and faults that come from a file's `outputs` for `inputs`."""


def check_file(
    path: Path, requested: ModelInfo, gate: Gate, on_progress: OnProgress
) -> tuple[Artifact, Floats | None]:
    """The verdict, and the file's outputs if it runs."""
    artifact = Artifact(format_of(path), path.name, size_of(path), sha256_of(path), faults=())
    try:
        if artifact.format == "tflite":
            require_no_crash(path)
        backend = open_backend(path, "auto" if artifact.format == "coreml" else "cpu")
        graph = read_graph(path)
        outputs = run_model(backend, gate.inputs, f"Checking {path.name}", on_progress)
        judged = gate.judge(artifact, outputs)
    except ModelError as error:
        return replace(artifact, faults=(str(error).replace(str(path), path.name),)), None
    info = backend.info
    faults = [*graph_faults(graph, info, artifact.format), *judged.faults]
    if replace(info, activations=requested.activations) != requested:
        faults.append("its metadata is not that of the requested model")
    return replace(
        judged,
        faults=tuple(faults),
        weights=describe_weights(graph),
        activations=info.activations,
        runtime=backend.runtime,
        simulated=backend.simulated,
        latency_ms=None if backend.simulated else _latency_ms(backend, gate.inputs[:1]),
    ), outputs


def _latency_ms(backend: Backend, crop: Pixels) -> float:
    times = []
    for _ in range(_TIMED_CALLS):
        start = time.perf_counter()
        backend.run(crop)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000
