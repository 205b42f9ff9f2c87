"""Strips of a million pixels, and images of more than 2^31.

The operations' own tests have the large cases of norms, resizing, HOG scores and SURF.
"""

import cv2
import numpy as np
import pytest

import tercel
from support.arrays import noise
from support.devices import is_real_gpu
from support.moments import assert_exact_moments, by_name

LONG = 1_000_000
SIDE = 46_341

each_strip = pytest.mark.parametrize("shape", [(1, LONG), (LONG, 1)], ids=["row", "column"])


@each_strip
def test_a_strip_is_measured(backend, shape):
    image = noise(shape, np.uint8) // 2 + 1
    image.flat[-2:] = 0, 200
    mask = np.ones_like(image)
    assert tercel.norm(image, kind="l1", mask=mask, device=backend) == image.sum()
    assert tercel.min_max_loc(image, device=backend) == cv2.minMaxLoc(image)


@each_strip
def test_a_strip_has_moments(backend, shape):
    image = noise(shape, np.uint8)
    cubes = np.arange(LONG, dtype=np.longdouble) ** 3 * image.ravel()
    whole = tercel.moments(image, device=backend)
    assert whole.m00 == image.sum()
    assert whole.m30 + whole.m03 == pytest.approx(float(cubes.sum()), rel=1e-15)
    labels = (np.arange(LONG, dtype=np.int32) // 1000 + 1).reshape(shape)
    regions = tercel.label_moments(labels, image, device=backend)
    np.testing.assert_array_equal(regions.m00, image.reshape(-1, 1000).sum(1))
    expected = cubes.reshape(-1, 1000).sum(1).astype(float)
    np.testing.assert_allclose(regions.m30 + regions.m03, expected, rtol=1e-15)


@each_strip
def test_a_strip_is_converted_summed_and_resized(backend, shape):
    colour = noise((*shape, 3), np.uint8)
    grey = tercel.grey(colour, device=backend)
    np.testing.assert_array_equal(grey, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY))
    np.testing.assert_array_equal(tercel.integral(grey, device=backend), cv2.integral(grey))
    for length in (LONG // 10, 1):
        height, width = (min(extent, length) for extent in shape)
        small = tercel.resize_area(grey, width=width, height=height, device=backend)
        assert abs(small.ravel() - grey.reshape(length, -1).mean(1)).max() <= 0.501
    with pytest.raises(ValueError, match="shrink one axis first"):
        tercel.resize_area(grey, width=shape[0], height=shape[1], device=backend)


@each_strip
def test_a_strip_has_no_windows_and_no_match(backend, shape):
    image, people = noise(shape, np.uint8), tercel.Hog.people()
    assert len(people.compute(image, device=backend)) == 0
    assert len(people.detect(image, device=backend).boxes) == 0
    assert tercel.register(image, image, device=backend) is None


@pytest.fixture
def roomy(backend):
    if backend != "cpu" and not is_real_gpu(backend):
        pytest.skip("too large for OpenCL on a CPU")
    return backend


def with_corner(corner):
    image = np.zeros((SIDE, SIDE, *corner.shape[2:]), corner.dtype)
    image[-corner.shape[0] :, -corner.shape[1] :] = corner
    return image


def placed(image, device):
    """Unlike to_device, this makes no copy for the CPU."""
    return image if device == "cpu" else tercel.to_device(image, device)


@pytest.mark.slow
def test_moments_past_2_to_the_31_pixels(roomy):
    corner = noise((20, 20), np.uint8) | 1
    there, start = placed(with_corner(corner), roomy), SIDE - len(corner)
    assert_exact_moments(by_name(tercel.moments(there, device=roomy)), corner, start, start)
    regions = tercel.label_moments(there, device=roomy)
    labels, areas = np.unique(corner, return_counts=True)
    np.testing.assert_array_equal(regions.label, labels)
    np.testing.assert_array_equal(regions.area, areas)
    rows = [np.nonzero(corner == label)[0].sum() for label in labels]
    np.testing.assert_array_equal(regions.m01, rows + start * areas)


@pytest.mark.slow
def test_grey_past_2_to_the_31_pixels(roomy):
    corner = noise((20, 20, 3), np.uint8)
    grey = tercel.grey(placed(with_corner(corner), roomy), device=roomy)
    expected = cv2.cvtColor(corner, cv2.COLOR_BGR2GRAY)
    np.testing.assert_array_equal(grey[-20:, -20:], expected)
    assert tercel.norm(grey, kind="l1", device=roomy) == expected.sum()


@pytest.mark.slow
def test_integral_past_2_to_the_31_pixels(roomy):
    there = placed(np.full((SIDE, SIDE), 3, np.uint8), roomy)
    table = tercel.integral(there, dtype="uint32", wrap=True, device=roomy)
    edge = (3 * SIDE * np.arange(SIDE + 1)).astype(np.uint32)
    np.testing.assert_array_equal(table[-1], edge)
    np.testing.assert_array_equal(table[:, -1], edge)
