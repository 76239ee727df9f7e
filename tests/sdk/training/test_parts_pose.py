import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sdk
from sdk.data.sources import open_faces
from sdk.runtime.bundled import PARSER_CHECKPOINT, POSE_CHECKPOINT
from sdk.training.checkpoint import Checkpoint
from sdk.training.config import PartsPoseConfig, load_config
from sdk.training.parts_pose.classes import class_shares, expected_angles


@given(st.tuples(*[st.floats(-99, 99)] * 3))
def test_an_angle_between_two_classes_comes_back(angles):
    classes = load_config("parts-pose-wild").model.classes
    logits = np.log(class_shares(np.array([angles]), classes) + 1e-12)
    np.testing.assert_allclose(expected_angles(logits, classes), [angles], atol=1e-6)


def test_it_trains_exports_and_runs_as_a_pose_model_without_roll(data_folder, tmp_path):
    people, config = f"{data_folder}/pointing04", load_config("parts-pose")
    assert config == PartsPoseConfig()
    short = PartsPoseConfig(
        training={"epochs": 25, "validate_every": 25}, augmentation={"mirror_chance": 0.5}
    )
    trained = sdk.train(f"{people}@1,3,4", tmp_path / "run", short)
    weights = Checkpoint.load(tmp_path / "run").weights
    for name, expected in Checkpoint.load(PARSER_CHECKPOINT).weights.items():
        np.testing.assert_array_equal(weights[name], expected)

    # On its own validation faces, the whole graph must give what the stored maps gave.
    result = sdk.export(
        tmp_path / "run", f"{people}@1,3,4", tmp_path / "out", detector=False, max_band_drop=1
    )
    assert result.float_scores.mae.mean == pytest.approx(trained.validation_error, abs=0.1)
    assert trained.validation_error < 13
    assert "CelebAMask-HQ" in result.terms

    estimator, faces = sdk.HeadPoseEstimator(result.files["tflite"]), open_faces(f"{people}@9")
    pairs = zip(faces.files[::4], faces.boxes_xyxy[::4], strict=True)
    found = [estimator.estimate(file, [box])[0] for file, box in pairs]
    assert {face.roll for face in found} == {None}
    error = np.abs([(face.yaw, face.pitch) for face in found] - faces.angles[::4]).mean()
    assert error < 0.5 * np.abs(faces.angles[::4]).mean()


def test_what_it_needs_is_named(data_folder, portraits, tmp_path):
    with pytest.raises(sdk.InputError, match="starts from a parser"):
        sdk.train(portraits, tmp_path, "parts-pose", init=POSE_CHECKPOINT)
    with pytest.raises(sdk.InputError, match="has no roll"):
        sdk.train(f"{data_folder}/pointing04@1", tmp_path, "parts-pose-wild")
