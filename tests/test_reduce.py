"""Norms and min-max, against exact arithmetic and cv2."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given

import tercel
from support.arrays import noise
from support.data import photo
from support.reductions import (
    TYPES,
    placed,
    random_image,
    random_mask,
    random_shape,
    seeds,
    skip_if_refused,
)

KINDS = {"inf": cv2.NORM_INF, "l1": cv2.NORM_L1, "l2": cv2.NORM_L2, "l2sqr": cv2.NORM_L2SQR}
NOTHING = (0, 0, (-1, -1), (-1, -1))


def exact_norm(a, b, kind, mask):
    wide = np.longdouble if a.dtype.kind == "f" else np.int64
    values = np.abs(a.astype(wide) - (0 if b is None else b.astype(wide)))
    values = (values if mask is None else values[mask != 0]).ravel()
    if kind in ("inf", "l1"):
        return float(values.max(initial=0) if kind == "inf" else values.sum())
    if a.dtype.kind == "f":
        squares = float(values @ values)
    else:
        high, low = divmod(values, 2**16)
        squares = float((int(high @ high) << 32) + (int(high @ low) << 17) + int(low @ low))
    return math.sqrt(squares) if kind == "l2" else squares


def exact_extremes(image, mask=None):
    values = image.astype(np.float64)
    if mask is not None:
        values[mask == 0] = np.nan
    if np.isnan(values).all():
        return NOTHING
    least, greatest = np.nanmin(values), np.nanmax(values)
    places = [np.argwhere(values == value)[0] for value in (least, greatest)]
    return least, greatest, *((place[1], place[0]) for place in places)


def assert_same_norm(got, expected, dtype):
    exact = np.dtype(dtype).itemsize <= 2
    assert got == pytest.approx(expected, rel=0 if exact else 1e-13, abs=0)


def draw_channels(generator):
    shape = random_shape(generator)
    channels = generator.choice([1, 1, 1, 2, 3, 3, 4, 5, 17] + [70] * (math.prod(shape) < 9000))
    return (*shape, int(channels))


@pytest.mark.parametrize("dtype", TYPES)
@given(seed=seeds)
def test_norms_are_exact(device, dtype, seed):
    skip_if_refused(device, dtype)
    generator = np.random.default_rng(seed)
    shape = draw_channels(generator)
    a = random_image(generator, shape, dtype)
    b = random_image(generator, shape, dtype) if generator.random() < 0.5 else None
    mask = random_mask(generator, shape[:2])
    there = [placed(generator, image, device) for image in (a, b, mask)]
    for kind in KINDS:
        got = tercel.norm(*there[:2], kind=kind, mask=there[2], device=device)
        assert_same_norm(got, exact_norm(a, b, kind, mask), dtype)
        if b is not None and (whole := exact_norm(b, None, kind, mask)):
            ratio = tercel.norm(*there[:2], kind=kind, mask=there[2], relative=True, device=device)
            assert_same_norm(ratio, got / whole, dtype)


@pytest.mark.parametrize("dtype", TYPES)
@given(seed=seeds)
def test_extremes_are_exact_and_first(device, dtype, seed):
    generator = np.random.default_rng(seed)
    shape = draw_channels(generator)
    image = random_image(generator, shape, dtype)
    if image.dtype.kind == "f":
        image[generator.random(shape) < generator.choice([0, 0.3])] = np.nan
    mask = random_mask(generator, shape[:2])
    there, mask_there = placed(generator, image, device), placed(generator, mask, device)
    got = tercel.min_max_loc(there, mask=mask_there, all_channels=True, device=device)
    assert got == exact_extremes(image, mask)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_photograph_gives_cv2s_answers(backend, dtype):
    skip_if_refused(backend, dtype)
    grey = photo("graf1", cv2.IMREAD_GRAYSCALE)
    a, b, mask = grey.astype(dtype), grey[::-1].astype(dtype), (grey[:, ::-1] > 128).view(np.uint8)
    for selection in (None, mask):
        assert tercel.min_max_loc(a, mask=selection, device=backend) == cv2.minMaxLoc(a, selection)
        for kind, flag in KINDS.items():
            got = tercel.norm(a, b, kind=kind, mask=selection, device=backend)
            tolerance = 1e-9 if dtype != "float32" else 1e-7 if selection is None else 1e-5
            assert got == pytest.approx(cv2.norm(a, b, flag, selection), rel=tolerance)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32"])
@pytest.mark.parametrize("shape", [(700, 1000), (1, 1_000_000), (200_000, 1)])
def test_the_largest_values_do_not_overflow_narrow_sums(device, dtype, shape):
    limits = np.iinfo(dtype)
    a = np.full((shape[0], shape[1] + 1), limits.max, dtype)[:, :-1]
    b, distance = np.full(shape, limits.min, dtype), limits.max - limits.min
    assert tercel.norm(a, b, kind="l1", device=device) == distance * a.size
    assert_same_norm(tercel.norm(a, b, kind="l2sqr", device=device), distance**2 * a.size, dtype)


@pytest.mark.parametrize(
    ("dtype", "a", "b", "kind", "expected"),
    [
        ("int8", [-128], None, "inf", 128),
        ("int16", [-32768], None, "inf", 32768),
        ("int32", [-(2**31)], None, "inf", 2**31),
        ("int32", [-(2**31)], None, "l1", 2**31),
        ("int32", [-(2**31)] * 16, None, "l2", 2**33),
        ("int32", [2**31 - 1], [-(2**31)], "inf", 2**32 - 1),
        ("int32", [2e9], [-2e9], "l1", 4e9),
        ("float32", [3e38], [-3e38], "inf", 2 * float(np.float32(3e38))),
        ("float32", [3e38], [-3e38], "l1", 2 * float(np.float32(3e38))),
        ("float32", [9, 1, 1, 1, 1, 1, 1, 1, np.nan], None, "inf", np.nan),
        ("float32", [np.nan, 9], [0, 0], "inf", np.nan),
        ("float64", [9, -np.nan, np.inf], None, "inf", np.nan),
        ("float64", [1, np.nan], None, "l2", np.nan),
        ("float64", [np.inf], [np.inf], "inf", np.nan),
        ("float32", [1, -np.inf], None, "l1", np.inf),
        ("float64", [1e200], None, "l2", np.inf),
        ("float64", [1e308] * 64, None, "inf", 1e308),
    ],
)
def test_norms_of_extreme_values(device, dtype, a, b, kind, expected):
    skip_if_refused(device, dtype)
    rows = [np.array([row], dtype) for row in (a, b) if row]
    np.testing.assert_equal(tercel.norm(*rows, kind=kind, device=device), expected)


@pytest.mark.parametrize("last", [-3e-9, -0.5e-9, np.nan, np.inf])
@pytest.mark.parametrize("rows", [[0], [0, 11], [0, 11, 40, 51]])
def test_differences_that_are_equal_as_floats_are_told_apart(device, rows, last):
    skip_if_refused(device, "float32")
    a, b = np.zeros((2, 60, 500), np.float32)
    a[[*rows, 59], 7] = 1
    b[rows, 7], b[59, 7] = -1e-9, last
    np.testing.assert_equal(
        tercel.norm(a, b, kind="inf", device=device), exact_norm(a, b, "inf", None)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_unselected_values_do_no_harm(device, kind):
    skip_if_refused(device, "float32")
    image, mask = np.array([[np.nan, 1, np.inf]], np.float32), np.array([[0, 7, 0]], np.uint8)
    assert tercel.norm(image, kind=kind, mask=mask, device=device) == 1


@pytest.mark.parametrize("shape", [(300, 700, 3), (3, 100_000, 3)])
@pytest.mark.parametrize("margin", [0, 3])
def test_a_lone_selected_pixel_counts_wherever_it_lies(device, shape, margin):
    image, (height, width) = noise(shape, np.uint8) | 1, shape[:2]
    grey = image[..., 0].copy()
    for y, x in [(0, 0), (1, 43_690 % width), (height // 2, width - 1), (height - 1, width - 1)]:
        mask = np.zeros((height, margin + width), np.uint8)[:, margin:]
        mask[y, x] = 128
        assert tercel.norm(image, kind="l1", mask=mask, device=device) == image[y, x].sum()
        assert tercel.min_max_loc(grey, mask=mask, device=device) == exact_extremes(grey, mask)
        assert tercel.moments(grey, mask=mask, device=device).m10 == int(grey[y, x]) * x


@pytest.mark.parametrize("shape", [(90, 500, 1), (400, 9, 3), (2, 24_000, 3), (4, 9, 40_000)])
@pytest.mark.parametrize("share", [0.002, 0.015, 0.1])
def test_scattered_pixels_count_once_and_keep_their_places(device, shape, share):
    """A piece of the CPU ends within pixel 10922 of the long rows, and within each deep pixel."""
    generator = np.random.default_rng(1)
    a, b = (random_image(generator, shape, "int32") for _ in range(2))
    mask = (generator.random(shape[:2]) < share).view(np.uint8)
    mask[1, 10_922 % shape[1]] = 1
    there = [placed(generator, image, device) for image in (a, b, mask)]
    got = tercel.norm(*there[:2], kind="l1", mask=there[2], device=device)
    assert got == exact_norm(a, b, "l1", mask)
    found = tercel.min_max_loc(there[0], mask=there[2], all_channels=True, device=device)
    assert found == exact_extremes(a, mask)


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_relative_to_nothing(device, dtype):
    skip_if_refused(device, dtype)
    zeros, ones = np.zeros((3, 5), dtype), np.ones((3, 5), dtype)
    assert tercel.norm(zeros, zeros, relative=True, device=device) == 0
    assert tercel.norm(ones, zeros, relative=True, device=device) == np.inf


@pytest.mark.parametrize("place", [0, 5, 63, slice(None)])
def test_extremes_skip_nan(device, place):
    image = np.arange(1, 65, dtype=np.float32).reshape(1, 64)
    image[0, place] = np.nan
    assert tercel.min_max_loc(image, device=device) == exact_extremes(image)


@pytest.mark.parametrize(("dtype", "bits"), [("float32", "uint32"), ("float64", "uint64")])
@pytest.mark.parametrize("value", [np.inf, -np.inf, 0.0])
def test_every_nan_loses_to_any_number(device, dtype, bits, value):
    infinities = np.array([np.inf, -np.inf], dtype).view(bits)
    fractions = np.array([1, 2 ** np.finfo(dtype).nmant - 1], bits)
    image = np.resize(infinities[:, None] + fractions, (3, 44)).view(dtype)
    assert tercel.min_max_loc(image, device=device) == (0, 0, (-1, -1), (-1, -1))
    image[1, 7] = value
    assert tercel.min_max_loc(image, device=device) == (value, value, (7, 1), (7, 1))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("uint8", 0), ("uint8", 255), ("int32", 2**31 - 1), ("int32", -(2**31))]
    + [(dtype, value) for dtype in ("float32", "float64") for value in (np.inf, -np.inf)],
)
def test_the_ends_of_the_range_are_ordinary_values(device, dtype, value):
    mask = np.zeros((9, 40), np.uint8)
    mask[3, 20:] = 1
    got = tercel.min_max_loc(np.full(mask.shape, value, dtype), mask=mask, device=device)
    assert got == (value, value, (20, 3), (20, 3))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_both_zeros_tie(device, dtype):
    for row in ([0.0, -0.0], [-0.0, 0.0]):
        assert tercel.min_max_loc(np.array([row], dtype), device=device) == (0, 0, (0, 0), (0, 0))


def test_ties_go_to_the_first_in_row_major_order(device):
    image = np.ones((480, 640), np.uint8)
    image[10, 500] = image[400, 5] = 9
    assert tercel.min_max_loc(image, device=device).max_loc == (500, 10)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize(("width", "margin"), [(300, 0), (300, 3), (5000, 3), (20, 3)])
def test_the_first_extreme_wins_wherever_its_equals_start(device, dtype, width, margin):
    shape = (120_000 // width, width)
    for first in range(1, 119_000, 7919):
        values = np.full(shape, 2, dtype)
        values.flat[first::2], values.flat[first + 1 :: 2] = 1, 3
        image = np.pad(values, ((0, 0), (margin, 0)))[:, margin:]
        assert tercel.min_max_loc(image, device=device) == cv2.minMaxLoc(values)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    ("height", "width", "margin"), [(1, 32_771, 0), (181, 183, 0), (181, 183, 3), (7, 8201, 1)]
)
def test_values_count_once_at_the_seams_of_two_halves(device, dtype, height, width, margin):
    """Some processors read the halves of a piece side by side, and then what they leave over."""
    zeros, mask = np.zeros((height, width), dtype), np.ones((height, width), np.uint8)
    seams = [zeros.size // 2, height // 2 * width, height // 2 * 2 * width, zeros.size]
    for place in {max(seam - back, 0) for seam in seams for back in (1, 2, 30, 64, 65)}:
        values = np.ones_like(zeros)
        values.flat[place] = 9
        image = np.pad(values, ((0, 0), (margin, 0)))[:, margin:]
        assert tercel.norm(image, zeros, kind="l1", device=device) == values.size + 8
        assert tercel.norm(image, zeros, kind="inf", mask=mask, device=device) == 9
        assert tercel.min_max_loc(image, mask=mask, device=device) == cv2.minMaxLoc(values)


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (5, 0)])
def test_an_empty_image(device, shape):
    assert tercel.norm(np.zeros(shape, np.uint8), device=device) == 0
    assert tercel.min_max_loc(np.zeros(shape, np.uint8), device=device) == NOTHING


def test_rows_stored_upwards(device):
    image = noise((33, 70), np.int16)
    there = tercel.to_device(image, device)[::-1]
    assert tercel.min_max_loc(there, device=device) == exact_extremes(image[::-1])


def assert_batch_is_right(images, masks, there, masks_there, **options):
    norms = tercel.norm(there, kind="l1", mask=masks_there, **options)
    found = tercel.min_max_loc(there, mask=masks_there, **options)
    for i, (image, mask) in enumerate(zip(images, masks, strict=True)):
        assert norms[i] == exact_norm(image, None, "l1", mask)
        positions = tuple(found.min_loc[i]), tuple(found.max_loc[i])
        assert (found.min[i], found.max[i], *positions) == exact_extremes(image, mask)


@pytest.mark.parametrize("shape", [(301, 3, 5), (70, 16, 16), (19, 64, 64), (3, 300, 500)])
def test_a_stack(device, shape):
    images = noise(shape, np.uint8)
    there = tercel.to_device(images, device)
    assert_batch_is_right(images, [None] * len(images), there, None, layout="nhw", device=device)


@pytest.mark.parametrize("largest", [(9, 9), (400, 500)])
def test_a_list_of_mixed_sizes(device, largest):
    shapes = [(3, 8), largest, (0, 4), (1, 1), (7, 5), largest[::-1], (2, 9)]
    images = [noise(shape, np.int16, seed) for seed, shape in enumerate(shapes)]
    masks = [noise(shape, np.uint8) & 1 for shape in shapes]
    there = [[tercel.to_device(array, device) for array in arrays] for arrays in (images, masks)]
    assert_batch_is_right(images, masks, *there, device=device)


def test_results_can_stay_on_the_device(gpu):
    image = noise((300, 500), np.uint8)
    there, norm, found = (
        tercel.to_device(image, gpu),
        *(tercel.empty((n,), "f8", device=gpu) for n in (1, 4)),
    )
    assert tercel.norm(there, kind="l1", out=norm) is norm
    tercel.min_max_loc(there, out=found)
    assert np.asarray(norm)[0] == image.sum()
    least, greatest, *places = exact_extremes(image)
    assert list(np.asarray(found)[:2]) == [least, greatest]
    np.testing.assert_array_equal(np.asarray(found)[2:].view(np.int32), np.ravel(places))


def test_a_cuda_graph_can_be_replayed_on_new_pixels(cuda):
    cupy = pytest.importorskip("cupy")
    image, norm, moments = cupy.zeros((900, 1100), "uint8"), cupy.empty(1), cupy.empty(31)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for capturing in (False, True):
            if capturing:
                stream.begin_capture()
            tercel.norm(image, kind="l1", out=norm, device=cuda)
            tercel.moments(image, out=moments, device=cuda)
        graph = stream.end_capture()
        for value in (3, 200):
            image.fill(value)
            graph.launch()
            assert norm.get()[0] == moments.get()[0] == value * image.size


def test_float_sums_do_not_depend_on_the_threads():
    image, norms = noise((1500, 1100), np.float32), set()
    for threads in (1, 2, 5, 0):
        tercel.set_threads(threads)
        norms.add(tercel.norm(image, device="cpu"))
    assert len(norms) == 1


GREY = np.zeros((4, 6), np.uint8)
COLOUR = np.zeros((4, 6, 3), np.uint8)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tercel.norm(GREY.astype(np.int64)), "s64"),
        (lambda: tercel.norm(GREY, GREY[1:]), "b"),
        (lambda: tercel.norm(GREY, GREY.astype(np.int8)), "b is s8"),
        (lambda: tercel.norm(GREY, relative=True), "needs b"),
        (lambda: tercel.norm(GREY, kind="l3"), "kind"),
        (lambda: tercel.norm(COLOUR, mask=COLOUR), "mask"),
        (lambda: tercel.min_max_loc(GREY, mask=GREY[1:]), "mask"),
        (lambda: tercel.min_max_loc(COLOUR), "3 channels"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_extremes_of_an_image_larger_than_the_caches(backend, dtype):
    image = noise((2160, 3841), dtype)
    assert tercel.min_max_loc(image, device=backend) == cv2.minMaxLoc(image)
    skip_if_refused(backend, dtype)
    assert tercel.norm(image, kind="inf", device=backend) == abs(image.astype(float)).max()


@pytest.mark.slow
def test_more_than_2_to_the_31_pixels(backend):
    image = np.ones((46341, 46341), np.uint8)
    image[-1, -2:] = 0, 200
    there = tercel.to_device(image, backend)
    assert tercel.norm(there, kind="l1", device=backend) == image.size + 198
    assert tercel.min_max_loc(there, device=backend) == (0, 200, (46339, 46340), (46340, 46340))
