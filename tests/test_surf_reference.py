"""SURF against OpenCV's recorded outputs, and against a numpy SURF on harder images."""

import functools

import cv2
import numpy as np
import pytest

import tercel
from support.data import photo
from support.surf import (
    assert_descriptors_close,
    assert_features_close,
    assert_keypoints_equal,
    needs_surf,
    oracle,
    recording,
)

pytestmark = needs_surf

OPTIONS = ("threshold", "octaves", "layers", "extended", "upright")
CASES = [
    "colour",
    "defaults",
    "five_layers_upright_extended",
    "graf1",
    "graf3",
    "mask",
    "odd_crop_threshold_zero",
    "one_octave_one_layer",
    "provided",
    "provided_upright_extended",
    "scene_1080p",
    "scene_4k",
    "six_octaves_extended",
    "tiny",
    "too_small",
    "upright",
]


@pytest.mark.parametrize("name", CASES)
def test_gives_opencvs_recorded_output(device, name):
    case = recording(name)
    left, top, width, height = case["crop"]
    image = photo(str(case["image"]).removesuffix(".png"))[top : top + height, left : left + width]
    surf = tercel.Surf(**{option: case[option].item() for option in OPTIONS})
    if "descriptors" not in case:
        assert_keypoints_equal(surf.detect(image, device=device), case["keypoints"])
        return
    if "provided" in case:
        keypoints, descriptors = surf.describe(image, case["provided"], device=device)
    else:
        keypoints, descriptors = surf.extract(image, case.get("mask"), device=device)
    assert_keypoints_equal(keypoints, case["keypoints"])
    assert_descriptors_close(descriptors[case["descriptor_index"]], case["descriptors"])


def wall():
    return photo("graf1")[200:440, 250:570]


def street():
    return photo("street_576p", cv2.IMREAD_GRAYSCALE)[100:340, 200:520]


def checkerboard():
    y, x = np.indices((150, 170))
    return np.where((x // 11 + y // 11) % 2, 200, 30).astype(np.uint8)


HARD_IMAGES = {
    "low contrast": (lambda: wall() // 12 + 120, 1),
    "dark": (lambda: street() // 16, 0),
    "dark with highlights": (lambda: (255 * (wall() / 255) ** 5).astype(np.uint8), 2),
    "blurred": (lambda: cv2.GaussianBlur(wall(), (0, 0), 5), 10),
    "far from the origin": (lambda: np.pad(wall()[:100] // 8, ((0, 0), (9000, 0))), 2),
    "equal responses": (checkerboard, 100),
}


@functools.cache
def expected_of_hard_image(name, extended):
    make, threshold = HARD_IMAGES[name]
    return oracle()(make(), threshold, extended=extended)


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize("name", HARD_IMAGES)
def test_agrees_with_the_oracle_on_hard_images(device, name, extended):
    make, threshold = HARD_IMAGES[name]
    expected = expected_of_hard_image(name, extended)
    assert len(expected[0]) > 50
    features = tercel.Surf(threshold=threshold, extended=extended).extract(make(), device=device)
    assert_features_close(features, expected)


@functools.cache
def every_size(upright):
    """From windows of one sample to windows cut into the most pieces, some outside the image."""
    sizes = np.concatenate([np.arange(0.4, 50, 0.37), [60, 75, 94.5, 95, 150, 236, 237, 420, 500]])
    places = np.random.default_rng(0).uniform(-15, 330, (len(sizes), 2))
    places[-5:] = 150.3, 110.8
    given = np.column_stack([places, sizes, np.zeros((len(sizes), 4))]).astype(np.float32)
    return given, oracle()(wall(), upright=upright, provided=given)


@pytest.mark.parametrize("upright", [False, True])
def test_describes_keypoints_of_every_size(device, upright):
    given, (keypoints, descriptors) = every_size(upright)
    assert 0 < len(keypoints) < len(given)
    features = tercel.Surf(upright=upright).describe(wall(), given, device=device)
    assert_keypoints_equal(features.keypoints, keypoints)
    assert np.linalg.norm(features.descriptors - descriptors, axis=1).max() < 0.02


@pytest.mark.parametrize(("octaves", "layers"), [(1, 9), (2, 1), (3, 2), (1000, 4)])
def test_any_octaves_and_layers(device, octaves, layers):
    expected, _ = oracle()(wall(), 300, min(octaves, 5), layers, descriptors=False)
    surf = tercel.Surf(threshold=300, octaves=octaves, layers=layers)
    assert_keypoints_equal(surf.detect(wall(), device=device), expected)
