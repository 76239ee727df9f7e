"""What `benchmark` returns, which is also its JSON."""

from dataclasses import asdict, dataclass
from typing import Any

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Latency:
    median_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Throughput:
    """Calls a second, by one model on `threads` threads, and by that many models on one each."""

    threads: int
    one_model: float
    model_per_thread: float


@dataclass(frozen=True)
class Benchmark:
    """`call` has the crop and the decoding, and `network` neither. Both are on one thread.

    `startup_ms` runs from the start of Python to the first answer, and `load_ms` is the part of
    it after the SDK's import. `memory_mb` is the whole process's, with one model at work.
    """

    model: str
    model_sha256: str
    size_bytes: int
    task: str
    runtime: str
    simulated: bool
    machine: str
    call: Latency
    network: Latency
    throughput: tuple[Throughput, ...]
    startup_ms: float
    load_ms: float
    memory_mb: float

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}
