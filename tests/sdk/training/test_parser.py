import json

import numpy as np
import pytest

import sdk
from sdk.data.mask_sources import open_masks
from sdk.data.masks import HAIR_OR_BROWS
from sdk.data.part_scores import score_parts
from sdk.runtime.bundled import PARSER_CHECKPOINT, PARSER_MODEL
from sdk.runtime.parsing.masks import labels_of, probability_maps
from sdk.runtime.parsing.parts import BACKGROUND, BROWS, HAIR, NOSE, SKIN
from sdk.training.checkpoint import Checkpoint
from sdk.training.config import ParserConfig, load_config
from sdk.training.course import Shard
from sdk.training.float_model import build_network
from sdk.training.parser.course import ParserCourse
from sdk.training.parser.loss import parsing_loss
from tests.support import run_sdk


@pytest.fixture(scope="module")
def masks(data_folder, tmp_path_factory):
    """Real faces, model-labelled by the bundled parser."""
    folder = tmp_path_factory.mktemp("masks")
    for photo in sorted((data_folder / "pointing04").rglob("*1??+0[+-][03]*.jpg")):
        (folder / photo.name).write_bytes(photo.read_bytes())
    sdk.parse(folder, folder)
    return folder


def test_f1_counts_brows_as_hair_only_where_the_mask_cannot_tell():
    labels = np.array([[BROWS, HAIR, SKIN, SKIN, BACKGROUND]], np.uint8)
    unsure = np.array([[HAIR_OR_BROWS, HAIR_OR_BROWS, SKIN, NOSE, BACKGROUND]], np.uint8)
    scores = score_parts([(labels, unsure)])
    assert scores.f1 == {"background": 1, "skin": pytest.approx(2 / 3), "hair": 1, "nose": 0}
    assert scores.mean_f1 == pytest.approx(5 / 9)
    sure = np.where(unsure == HAIR_OR_BROWS, HAIR, unsure)
    assert score_parts([(labels, sure)]).f1["hair"] == pytest.approx(2 / 3)
    brows, partly = np.uint8([[BROWS, HAIR, BROWS]]), np.uint8([[BROWS, BROWS, HAIR_OR_BROWS]])
    assert score_parts([(brows, partly)]).f1["brows"] == pytest.approx(2 / 3)


def test_the_loss_takes_hair_or_brows_where_the_mask_cannot_tell():
    def loss(code, answer):
        one_hot = np.eye(8, dtype=np.float32)[:, None, None, None]
        return float(parsing_loss(one_hot[code], 12 * one_hot[answer][..., :7], 1))

    assert loss(HAIR_OR_BROWS, BROWS) == pytest.approx(loss(HAIR_OR_BROWS, HAIR), abs=1e-4)
    assert loss(HAIR_OR_BROWS, BROWS) < 0.01
    assert min(loss(HAIR_OR_BROWS, SKIN), loss(HAIR, BROWS)) > 5


def test_augmented_masks_stay_on_their_faces(masks, tmp_path):
    from sdk.runtime.backends import open_backend

    course = ParserCourse(
        ParserConfig(), *open_masks(masks).split(0.2), tmp_path / "p", bool, Shard()
    )
    draw = course.draw(0)
    labels = [
        labels_of(probability_maps(each), 80)
        for each in open_backend(PARSER_MODEL).run(draw["inputs"])
    ]
    f1 = score_parts(zip(labels, draw["targets"].argmax(axis=-1), strict=True)).f1
    assert min(f1[part] for part in ("skin", "nose", "mouth")) > 0.75


def test_a_parser_learns_from_scratch(masks, tmp_path):
    sizes = {"input_size": 64, "level_widths": (16,) * 4, "level_blocks": (1,) * 4}
    recipe = {"epochs": 25, "batch_size": 8, "learning_rate": 0.02, "validate_every": 25}
    result = sdk.train(masks, tmp_path, ParserConfig(model=sizes, training=recipe))
    f1 = sdk.evaluate_parser(masks, result.checkpoint).f1
    assert min(f1["skin"], f1["hair"]) > 0.6
    assert not list(tmp_path.glob("pixels*"))


def test_the_papers_network_gives_a_grid_of_labels():
    config = load_config("parser-paper")
    narrow = config.model.model_copy(update={"level_widths": (4, 4, 4, 4)})
    network = build_network(config.model_copy(update={"model": narrow}))
    assert network(np.zeros((1, 256, 256, 1), np.float32)).shape == (1, 32, 32, 7)
    assert [each.kernel_shape[:2] for each in network.convolutions] == [(5, 5)] * 4


def test_the_bundled_parser_passes_the_gate_and_is_what_ships(masks, tmp_path):
    result = sdk.export("bundled-parser", masks, tmp_path)
    assert result.float_parts.mean_f1 > 0.9
    assert all(abs(each.parts.changed_percent) < 2 for each in result.artifacts)
    assert "Brows" in (tmp_path / "report.html").read_text(encoding="utf-8")
    shipped, fresh = sdk.inspect(PARSER_MODEL), sdk.inspect(result.files["tflite"])
    assert (shipped.metadata, shipped.ops) == (fresh.metadata, fresh.ops)
    assert PARSER_MODEL.stat().st_size < 10**6
    config = load_config("parser")
    assert (
        Checkpoint.load(PARSER_CHECKPOINT).header.config
        == config
        == ParserConfig(terms=config.terms)
    )
    scored = json.loads(run_sdk("eval", result.files["onnx"], "--data", masks, "--json").stdout)
    assert scored["mean_f1"] > 0.9
    with pytest.raises(sdk.InputError, match="holds the export of a parser"):
        sdk.export(out=tmp_path)


def test_ranges_that_clip_fail_the_gate(masks, tmp_path):
    checkpoint = Checkpoint.load(PARSER_CHECKPOINT)
    ranges = {**checkpoint.header.ranges, "parts": (-0.2, 0.2)}
    header = checkpoint.header.model_copy(update={"ranges": ranges})
    Checkpoint(tmp_path / "clipped.safetensors", header, checkpoint.weights).save()
    with pytest.raises(sdk.GateError, match="drop in mean F1"):
        sdk.export(tmp_path / "clipped.safetensors", masks, tmp_path / "out", formats=["tflite"])
    assert not (tmp_path / "out").exists()
