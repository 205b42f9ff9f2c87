"""Moments per label, against exact arithmetic and scikit-image."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from skimage import measure

import tercel
from support.arrays import noise
from support.data import photo
from support.moments import assert_exact_moments, by_name
from support.reductions import TYPES, placed, random_image, seeds

LABEL_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
REGION_WORDS = 41


def squares(height, width, side):
    """A grid of squares, numbered from 1."""
    y, x = np.ogrid[:height, :width]
    return (y // side * -(-width // side) + x // side + 1).astype(np.int32)


def as_matrix(regions):
    """All fields but the orientation, whose last bit depends on the device's arctangent."""
    fields = by_name(regions)
    del fields["orientation"]
    return np.column_stack([np.asarray(field, np.float64) for field in fields.values()])


@pytest.mark.parametrize("dtype", [None, *TYPES])
@given(seed=seeds)
def test_regions_are_exact(backend, dtype, seed):
    generator = np.random.default_rng(seed)
    height, width, side = generator.integers(1, [75, 150, 70])
    shape = (int(height), int(width)) if dtype is None else (int(height), int(width) // 4 + 1)
    palette = noise(4, generator.choice(LABEL_TYPES), seed)
    palette[0] = 0
    labels = palette[generator.integers(0, 4, height * width + 1)][squares(*shape, side)]
    intensity = dtype and random_image(generator, shape, dtype)
    there = [placed(generator, image, backend) for image in (labels, intensity)]
    regions = tercel.label_moments(*there, device=backend)

    np.testing.assert_array_equal(regions.label, np.unique(labels[labels > 0]))
    for row, label in enumerate(np.unique(labels[labels > 0])):
        inside, got = (labels == label).view(np.uint8), by_name(regions, row)
        assert (got["area"], *got["box"]) == (inside.sum(), *cv2.boundingRect(inside))
        assert_exact_moments(got, inside if dtype is None else inside * intensity)


def test_a_photograph_gives_scikit_images_table(backend):
    grey = photo("graf1", cv2.IMREAD_GRAYSCALE)[:200, :300]
    labels = measure.label(grey > 128)
    names = (
        "label area bbox centroid moments_central moments_hu axis_major_length axis_minor_length"
    )
    names += " orientation centroid_weighted moments_weighted_central"
    table = measure.regionprops_table(labels, grey, names.split())
    got = tercel.label_moments(labels, device=backend)
    weighted = tercel.label_moments(labels, grey, device=backend)

    def assert_columns(ours, *theirs):
        expected = np.column_stack([table[name] for name in theirs]).squeeze()
        np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-6)

    assert_columns(np.column_stack([got.label, got.area]), "label", "area")
    assert_columns(got.box[:, :2], "bbox-1", "bbox-0")
    assert_columns(got.box[:, :2] + got.box[:, 2:], "bbox-3", "bbox-2")
    assert_columns(got.centroid, "centroid-1", "centroid-0")
    assert_columns(weighted.centroid, "centroid_weighted-1", "centroid_weighted-0")
    assert_columns(got.major_axis, "axis_major_length")
    assert_columns(got.minor_axis, "axis_minor_length")
    for p, q in ["20", "11", "02", "30", "21", "12", "03"]:
        assert_columns(getattr(got, f"mu{p}{q}"), f"moments_central-{q}-{p}")
        assert_columns(getattr(weighted, f"mu{p}{q}"), f"moments_weighted_central-{q}-{p}")
    # scikit-image takes rows first, which mirrors the shape, and so negates the last invariant.
    assert_columns(got.hu * [1, 1, 1, 1, 1, 1, -1], *(f"moments_hu-{i}" for i in range(7)))
    has_direction = got.major_axis > got.minor_axis + 1e-6
    np.testing.assert_allclose(
        np.sin(got.orientation - table["orientation"])[has_direction], 0, atol=1e-9
    )


def test_one_huge_label(backend):
    intensity = noise((600, 900), np.uint16)
    regions = tercel.label_moments(np.full(intensity.shape, 7, np.uint8), intensity, device=backend)
    assert (list(regions.label), list(regions.area)) == ([7], [intensity.size])
    assert_exact_moments(by_name(regions, 0), intensity)


def test_100000_labels_with_gaps(backend):
    numbers = np.random.default_rng(0).permutation(100_000) * 2**40 + 1
    regions = tercel.label_moments(numbers[squares(500, 800, 2) - 1], device=backend)
    places = np.argsort(numbers)
    np.testing.assert_array_equal(regions.label, numbers[places])
    np.testing.assert_array_equal(
        regions.centroid, np.column_stack([places % 400, places // 400]) * 2 + 0.5
    )
    assert set(regions.area) == {4}
    assert set(regions.mu20) == {1}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_label_has_its_own_range_of_floats(backend, dtype):
    labels = squares(6, 24, 6)
    intensity = (noise(labels.shape, dtype) * np.array([0, 1e-30, 1e30, 1, 1])[labels]).astype(
        dtype
    )
    intensity[2, 20] = np.nan
    regions = tercel.label_moments(labels, intensity, device=backend)
    for row in range(3):
        assert_exact_moments(by_name(regions, row), intensity[:, 6 * row : 6 * row + 6], 6 * row)
    assert regions.area[3] == 36
    assert np.isnan([regions.m00[3], regions.mu11[3], regions.major_axis[3]]).all()


def test_floats_give_the_same_bytes_on_any_device_and_thread_count(backend):
    labels, intensity = squares(500, 600, 9), noise((500, 600), np.float32)
    tercel.set_threads(1)
    expected = as_matrix(tercel.label_moments(labels, intensity, device="cpu"))
    tercel.set_threads(0)
    np.testing.assert_array_equal(
        as_matrix(tercel.label_moments(labels, intensity, device=backend)), expected
    )


def test_a_batch_gives_one_table(backend):
    images = [squares(*shape, 20) for shape in [(30, 70), (0, 5), (150, 9), (1, 1)]]
    got = as_matrix(tercel.label_moments(images, device=backend))
    for index, image in enumerate(images):
        alone = as_matrix(tercel.label_moments(image, device="cpu"))
        np.testing.assert_array_equal(got[got[:, 0] == index, 1:], alone[:, 1:])
    assert list(got[:, 0]) == sorted(got[:, 0])


@pytest.mark.parametrize("labels", [np.zeros((0, 0), np.int32), np.zeros((9, 9), np.int32), []])
def test_no_labels(backend, labels):
    assert tercel.label_moments(labels, device=backend).hu.shape == (0, 7)


@pytest.mark.parametrize("capacity", [0, 3, 119, 120, 500])
def test_fixed_room(backend, capacity):
    labels, intensity = squares(100, 120, 10), noise((100, 120), np.float32)
    out = tercel.empty((capacity, REGION_WORDS), "float64", device=backend)
    count = tercel.empty((1,), "int64", device=backend)
    there = [tercel.to_device(image, backend) for image in (labels, intensity)]
    regions = tercel.label_moments(*there, out=out, count=count, device=backend)
    if capacity < 120:
        assert np.asarray(count)[0] >= 120
    else:
        assert np.asarray(count)[0] == 120
        expected = tercel.label_moments(labels, intensity, device="cpu")
        np.testing.assert_array_equal(np.asarray(regions.hu[:120]), expected.hu)


LABELS = squares(4, 6, 2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tercel.label_moments(LABELS.astype(np.float32)), "f32"),
        (lambda: tercel.label_moments(np.dstack([LABELS] * 3)), "3 channels"),
        (lambda: tercel.label_moments(LABELS, LABELS[1:]), "intensity"),
        (lambda: tercel.label_moments(LABELS, out=np.empty((9, REGION_WORDS))), "count"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
