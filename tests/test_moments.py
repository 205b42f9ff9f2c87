"""Moments of images and polygons, against exact arithmetic and cv2."""

import cv2
import numpy as np
import pytest
from hypothesis import given

import tercel
from support.arrays import noise
from support.data import photo
from support.moments import assert_exact_moments, by_name
from support.reductions import (
    TYPES,
    placed,
    random_image,
    random_mask,
    random_shape,
    seeds,
    skip_if_refused,
)

CENTRAL = slice(10, 17)


@pytest.mark.parametrize("dtype", TYPES)
@given(seed=seeds)
def test_moments_are_exact(device, dtype, seed):
    skip_if_refused(device, dtype)
    generator = np.random.default_rng(seed)
    height, width = random_shape(generator)
    shape = (min(height, 30_000 // width) if np.dtype(dtype).itemsize > 2 else height, width)
    image, mask = random_image(generator, shape, dtype), random_mask(generator, shape)
    binary = bool(generator.random() < 0.3)
    there, mask_there = placed(generator, image, device), placed(generator, mask, device)
    got = tercel.moments(there, binary=binary, mask=mask_there, device=device)
    weights = (image != 0).view(np.uint8) if binary else image
    assert_exact_moments(by_name(got), weights if mask is None else weights * (mask != 0))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
@pytest.mark.parametrize("binary", [False, True])
def test_a_photograph_gives_cv2s_answers(backend, dtype, binary):
    skip_if_refused(backend, dtype)
    image = (photo("graf1", cv2.IMREAD_GRAYSCALE) // 2).clip(40).astype(dtype) - 40
    got, expected = tercel.moments(image, binary=binary, device=backend), cv2.moments(image, binary)
    for name, value in expected.items():
        scale = expected[f"m{name[-2:]}"]
        if name.startswith("nu"):
            scale /= expected["m00"] ** (1 + (int(name[-2]) + int(name[-1])) / 2)
        assert getattr(got, name) == pytest.approx(value, rel=0, abs=1e-13 * scale), name
    np.testing.assert_allclose(got.hu, cv2.HuMoments(by_name(got)).ravel(), rtol=1e-12)
    np.testing.assert_array_equal(tercel.hu_moments(got[17:24]), got.hu)


def test_sums_beyond_64_bits(device):
    got = tercel.moments(np.full((4096, 4096), 255, np.uint8), device=device)
    assert (got.m00, got.m30, got.mu30, got.mu11) == (4278190080, 73462862240022528000, 0, 0)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "int32"])
@pytest.mark.parametrize(
    "shape",
    [
        *((70, 2100), (33, 4100), (130, 1024), (200, 256), (600, 512), (600, 128), (200, 79)),
        *((96, 8200), (64, 66000), (66000, 32), (1, 1_000_000), (1_000_000, 1)),
    ],
)
def test_the_largest_values_do_not_overflow_narrow_sums(device, dtype, shape):
    value = np.iinfo(dtype).min or np.iinfo(dtype).max
    got = tercel.moments(np.full(shape, value, dtype), device=device)
    height, width = shape
    assert got.m30 == pytest.approx(value * height * (width * (width - 1) // 2) ** 2, rel=3e-16)
    assert got.m03 == pytest.approx(value * width * (height * (height - 1) // 2) ** 2, rel=3e-16)
    assert (got.mu11, got.mu30, got.mu21, got.mu12, got.mu03) == (0, 0, 0, 0, 0)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("shape", [(131, 19), (4096, 63), (4097, 63), (32768, 17), (32769, 17)])
def test_short_rows_are_exact_at_any_height(device, dtype, shape):
    image = noise(shape, dtype) | (np.iinfo(dtype).min or np.iinfo(dtype).max - 7)
    assert_exact_moments(by_name(tercel.moments(image, device=device)), image)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32"])
def test_a_few_long_rows_are_exact(device, dtype):
    skip_if_refused(device, dtype)
    image, mask = noise((15, 4203), dtype), noise((15, 4203), np.uint8) & 1
    for height in (1, 2, 3, 4, 7, 9, 15):
        rows, chosen = image[:height], mask[:height]
        assert_exact_moments(by_name(tercel.moments(rows, device=device)), rows)
        got = tercel.moments(rows, mask=chosen, device=device)
        assert_exact_moments(by_name(got), rows * chosen)


def test_a_masked_column(device):
    image, mask = noise((70_000, 1), np.int16), noise((70_000, 1), np.uint8) & 1
    got = tercel.moments(image, mask=mask, device=device)
    assert_exact_moments(by_name(got), image * mask)


def small_shape_at(x, y, dtype, device):
    image = np.zeros((y + 3, x + 3), dtype)
    image[[y, y, y + 1, y + 2], [x, x + 2, x, x + 1]] = 197, 3, 88, 41
    return tercel.moments(image, device=device)[CENTRAL]


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "place", [(16000, 40), (40, 16000), pytest.param((16000, 16000), marks=pytest.mark.slow)]
)
def test_central_moments_do_not_drift(device, dtype, place):
    skip_if_refused(device, dtype)
    assert small_shape_at(*place, dtype, device) == small_shape_at(0, 0, dtype, device)


def test_one_far_pixel_has_no_spread(backend):
    image = np.zeros((2160, 3840), np.uint8)
    image[2111, 3833] = 197
    assert tercel.moments(image, device=backend)[CENTRAL] == (0,) * 7


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_an_image_two_wide_is_not_a_polygon(device, dtype):
    skip_if_refused(device, dtype)
    image = np.array([[141, 234], [249, 255]], dtype)
    assert tercel.moments(image, device=device)[:3] == (879, 489, 504)


@pytest.mark.parametrize("row", [[1, -1, 0], [-1, -5, -2], [1e-30, 0, 3e-30], [0, 0, 0]])
def test_no_mass_negative_mass_and_tiny_mass(device, row):
    skip_if_refused(device, "float32")
    image = np.array([row], np.float32)
    assert_exact_moments(by_name(tercel.moments(image, device=device)), image)


def test_nan_spreads_unless_it_is_counted_or_masked(device):
    skip_if_refused(device, "float32")
    image = np.array([[2, np.nan, -0.0, -3]], np.float32)
    assert np.isnan(tercel.moments(image, device=device)[:24]).all()
    assert tercel.moments(image, binary=True, device=device)[:2] == (3, 4)
    assert tercel.moments(image, mask=~np.isnan(image), device=device)[:2] == (-1, -9)


def test_an_empty_image(device):
    assert tercel.moments(np.zeros((0, 0), np.uint8), device=device)[:24] == (0,) * 24


@pytest.mark.parametrize("shape", [(301, 3, 5), (19, 64, 64), (3, 300, 500)])
def test_a_stack_equals_its_images(device, shape):
    images = noise(shape, np.uint8)
    out = tercel.empty((len(images), 31), "float64", device=device)
    tercel.moments(tercel.to_device(images, device), layout="nhw", out=out, device=device)
    alone = [np.hstack(tercel.moments(image, device="cpu")) for image in images]
    np.testing.assert_array_equal(np.asarray(out), alone)


@pytest.mark.parametrize("count", [6000, 20000])
def test_megabytes_of_results_reach_the_host(backend, count):
    images = noise((count, 3, 5), np.uint8)
    got = tercel.moments(images, layout="nhw", device=backend)
    np.testing.assert_array_equal(got.m00, images.sum((1, 2)))
    np.testing.assert_array_equal(got.m10, images.sum(1) @ np.arange(5))


def test_a_list_of_mixed_sizes(device):
    shapes = [(3, 8), (400, 500), (0, 4), (1, 1), (7, 5), (333, 200)]
    images = [noise(shape, np.uint16, seed) for seed, shape in enumerate(shapes)]
    got = tercel.moments([tercel.to_device(image, device) for image in images], device=device)
    for row, image in enumerate(images):
        assert_exact_moments(by_name(got, row), image)


@given(seed=seeds)
def test_polygons_give_cv2s_answers(seed):
    generator = np.random.default_rng(seed)
    contour = generator.integers(0, 300, (generator.integers(1, 12), 1, 2), np.int32)
    got, expected = tercel.polygon_moments(contour), cv2.moments(contour)
    for name, value in expected.items():
        assert getattr(got, name) == pytest.approx(value, rel=1e-7, abs=1e-7), name


def test_a_polygon_may_lie_anywhere_and_wind_either_way():
    vertices = np.array([[0, 0], [7, 1], [5, 4], [1, 9]])
    expected = tercel.polygon_moments(vertices)[CENTRAL]
    assert tercel.polygon_moments(vertices + 10**9)[CENTRAL] == expected
    assert tercel.polygon_moments(vertices[::-1])[CENTRAL] == pytest.approx(expected, rel=1e-12)
    assert tercel.polygon_moments([]).m00 == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tercel.moments(np.zeros((4, 4, 3), np.uint8)), "3 channels"),
        (lambda: tercel.moments(np.zeros((4, 4), np.uint32)), "u32"),
        (lambda: tercel.moments(np.zeros((1, 2**23 + 1), np.int32)), r"2\^92"),
        (lambda: tercel.polygon_moments(np.zeros((4, 3))), "shape"),
        (lambda: tercel.hu_moments([1, 2]), "7 values"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
