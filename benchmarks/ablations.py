"""The paper's ablations at one short budget: error on AFLW2000 for each seed, and latency.

Repeat the command to resume it.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import sdk
from sdk.runtime.backends import open_backend
from sdk.training.config import load_config

# The mean errors in table 1 of Fang et al., 2021.
PAPER = {"ablation-full": 4.26, "ablation-no-se": 4.57, "ablation-no-capsules": 5.01}
TURNS, RUNS_PER_TURN = 100, 20


def train(name: str, seed: int, data: Path, out: Path) -> Path:
    config = load_config(name)
    recipe = config.training.model_copy(update={"seed": seed})
    seeded = config.model_copy(update={"training": recipe})
    return sdk.train(data, out / f"{name}-{seed}", seeded).checkpoint


def median_milliseconds(models: list[Path]) -> list[float]:
    """The models take turns, so that a busy moment slows them alike."""
    backends = [open_backend(model, "cpu", 1) for model in models]
    seconds: list[list[float]] = [[] for _ in models]
    for backend, times in [*zip(backends, seconds, strict=True)] * TURNS:
        crop = np.zeros((1, *backend.info.crop.shape), np.uint8)
        for _ in range(RUNS_PER_TURN):
            began = time.perf_counter()
            backend.run(crop)
            times.append(time.perf_counter() - began)
    return [1000 * float(np.median(times)) for times in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the training set")
    parser.add_argument("aflw2000", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()

    seeds = range(options.seeds)
    runs = {(name, s): train(name, s, options.data, options.out) for s in seeds for name in PAPER}
    models = [
        sdk.export(
            runs[name, 0], options.aflw2000, options.out / name, detector=False, formats=["tflite"]
        ).files["tflite"]
        for name in PAPER
    ]
    for name, model, milliseconds in zip(PAPER, models, median_milliseconds(models), strict=True):
        errors = [sdk.evaluate(runs[name, seed], options.aflw2000).mae.mean for seed in seeds]
        print(
            f"{name}: {np.mean(errors):.2f}° ({', '.join(f'{each:.2f}°' for each in errors)}; "
            f"spread {np.ptp(errors):.2f}°), the paper {PAPER[name]}°; "
            f"int8 {milliseconds:.3f} ms, {model.stat().st_size / 1000:.0f} KB"
        )


if __name__ == "__main__":
    main()
