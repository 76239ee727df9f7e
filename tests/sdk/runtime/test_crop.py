import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sdk.runtime.crop import CropSpec, crop_face

NOISE = np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8)


@given(st.integers(0, 128), st.integers(0, 88))
def test_a_box_of_the_crops_size_gives_its_pixels_as_rgb(x, y):
    crop = crop_face(NOISE, (x, y, x + 32, y + 32), CropSpec(32, 1, "rgb"))
    np.testing.assert_array_equal(crop, NOISE[y : y + 32, x : x + 32, ::-1])


@given(st.integers(-20, 140), st.integers(-20, 100), st.integers(8, 200), st.integers(8, 200))
def test_cropping_commutes_with_mirroring(x, y, width, height):
    spec = CropSpec(32, 1.1, "gray")
    crop = crop_face(NOISE, (x, y, x + width, y + height), spec)
    mirrored = crop_face(NOISE[:, ::-1], (160 - x - width, y, 160 - x, y + height), spec)
    assert np.abs(crop.astype(int) - mirrored[:, ::-1]).mean() < 1


def test_a_positive_turn_is_clockwise():
    spec, box = CropSpec(32, 1, "rgb"), (10, 10, 42, 42)
    turned = crop_face(NOISE, box, spec, clockwise_degrees=90)
    np.testing.assert_array_equal(turned, np.rot90(crop_face(NOISE, box, spec), -1))


def test_outside_the_image_is_black():
    crop = crop_face(np.full((40, 40), 200, np.uint8), (-16, 0, 16, 32), CropSpec(32, 1, "gray"))
    assert (crop[:, :16] == 0).all()
    assert (crop[:, 16:] == 200).all()


def test_a_large_face_is_averaged_not_aliased():
    noise = np.random.default_rng(0).integers(256, size=(1024, 1024), dtype=np.uint8)
    assert crop_face(noise, (0, 0, 1024, 1024), CropSpec(64, 1, "gray")).std() < noise.std() / 8


@given(st.floats(300, 700), st.floats(300, 700), st.floats(10, 400), st.integers(-90, 90))
def test_at_any_size_the_crops_middle_is_the_boxs(x, y, side, turn):
    ramps = np.dstack(np.meshgrid(*[np.arange(1000, dtype=np.float32) + 0.5] * 2, 0))
    image = np.clip(128 + (ramps - (x, y, 0)) * 128 / side, 0, 255).round().astype(np.uint8)
    box = (x - side / 2, y - side / 2, x + side / 2, y + side / 2)
    # Each halving rounds a little upwards, in the negative alike.
    crop, negative = (
        crop_face(each, box, CropSpec(16, 1, "rgb"), clockwise_degrees=turn)[..., 1:].mean((0, 1))
        for each in (image, 255 - image)
    )
    np.testing.assert_allclose((crop + 255 - negative) / 2, 128, atol=0.5)


@given(st.integers(-60, 220), st.integers(-60, 180))
def test_a_reflected_crop_is_that_of_the_reflected_image(x, y):
    padded = cv2.copyMakeBorder(NOISE, 100, 100, 100, 100, cv2.BORDER_REFLECT)
    box, spec = np.array([x - 16, y - 16, x + 16, y + 16]), CropSpec(32, 1, "gray")
    crop = crop_face(NOISE, box.tolist(), spec, border=cv2.BORDER_REFLECT)
    np.testing.assert_array_equal(crop, crop_face(padded, (box + 100).tolist(), spec))
