"""That each figure is there and fits the others. How fast it is belongs to no test."""

import json

import pytest

import sdk
from tests.support import assert_refused, run_sdk


def test_the_bundled_models_get_every_figure():
    process = run_sdk("benchmark", "--seconds", 0.02, "--threads", 3, "--threads", 1, "--json")
    results = json.loads(process.stdout)
    assert [each["task"] for each in results] == ["head_pose", "face_detection", "face_parsing"]
    for each in results:
        assert 0 < each["call"]["median_ms"] <= each["call"]["p95_ms"]
        assert 0 < each["network"]["median_ms"] <= each["network"]["p95_ms"]
        assert 0 < each["load_ms"] < each["startup_ms"]
        assert each["memory_mb"] * 1e6 > each["size_bytes"]
        assert [rate["threads"] for rate in each["throughput"]] == [1, 3]
        assert min(min(rate.values()) for rate in each["throughput"]) > 0


def test_the_table_names_each_runtime(plain_export):
    models = [plain_export.folder / f"pose-int8{suffix}" for suffix in (".tflite", ".onnx")]
    process = run_sdk("benchmark", *models, "--seconds", 0.01)
    for words in ("Start-up", "A model per thread", "on LiteRT (CPU)", "on ONNX Runtime (CPU)"):
        assert words in process.stdout, process.stderr


def test_what_cannot_be_timed_is_refused(tmp_path):
    assert_refused(run_sdk("benchmark", tmp_path), "no exported model")
    (tmp_path / "cut.tflite").write_bytes(b"cut")
    assert_refused(run_sdk("benchmark", tmp_path), "cut.tflite", "damaged")
    with pytest.raises(sdk.InputError, match="threads"):
        sdk.benchmark(threads=[0])
