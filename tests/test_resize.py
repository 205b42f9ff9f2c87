from fractions import Fraction

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercel
from support.arrays import embedded, noise
from support.data import photo
from support.fp64 import skip_without_fp64

TYPES = ["uint8", "uint16", "int16", "float32", "float64"]
#: How far a result may lie from the true mean, for the values that `noise` makes.
TOLERANCES = {"uint8": 0.501, "uint16": 0.6, "int16": 0.6, "float32": 1e-3, "float64": 1e-9}
extents = st.one_of(st.integers(1, 9), st.integers(1, 300))
sizes = st.tuples(extents, extents)
channel_axes = st.sampled_from([(), (), (2,), (3,), (4,), (5,), (16,), (35,)])


@pytest.fixture(params=TYPES)
def dtype(request, device):
    if request.param == "float64":
        skip_without_fp64(device)
    return request.param


def axis_weights(pixels, cells, factor):
    step = 1 / Fraction(factor) if factor else Fraction(pixels, cells)
    weights = np.zeros((cells, pixels))
    for cell in range(cells):
        start, end = cell * step, min((cell + 1) * step, pixels)
        for pixel in range(int(start), -int(-end // 1)):
            weights[cell, pixel] = (min(end, pixel + 1) - max(start, pixel)) / (end - start)
    return weights


def assert_means(result, image, fx=None, fy=None):
    result = np.asarray(result)
    down = axis_weights(image.shape[0], result.shape[0], fy)
    across = axis_weights(image.shape[1], result.shape[1], fx)
    means = np.einsum("Yy,yx...,Xx->YX...", down, image.astype(float), across, optimize=True)
    assert result.dtype == image.dtype
    np.testing.assert_allclose(result, means, rtol=0, atol=TOLERANCES[image.dtype.name])


def resize(image, width, height, device):
    return np.asarray(tercel.resize_area(image, width=width, height=height, device=device))


def opencv(image, size=None, **factors):
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA, **factors)


@given(source=sizes, size=sizes, channels=channel_axes, left=st.integers(0, 17))
def test_gives_the_mean_and_writes_only_the_window(device, dtype, source, size, channels, left):
    image = noise((*source, *channels), dtype)
    frame = tercel.to_device(np.full((size[0] + 2, size[1] + 3, *channels), 7, dtype), device)
    window = np.s_[1:-1, 1:-2]
    tercel.resize_area(embedded(image, device, left), out=frame[window], device=device)
    written = np.array(frame)
    assert_means(written[window], image)
    written[window] = 7
    assert np.all(written == 7)


@given(
    source=st.tuples(st.integers(80, 200), st.integers(80, 200)),
    fx=st.floats(0.007, 2.5),
    fy=st.floats(0.007, 2.5),
)
def test_gives_the_mean_by_factors(device, dtype, source, fx, fy):
    image = noise(source, dtype)
    result = tercel.resize_area(image, fx=fx, fy=fy, device=device)
    assert result.shape == (round(source[0] * fy), round(source[1] * fx))
    assert_means(result, image, *((fx, fy) if result.shape != source else ()))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "cell",
    [
        *((1, 1), (2, 2), (3, 3), (2, 1), (4, 4), (7, 2)),
        *((10, 10), (13, 2), (20, 30), (64, 64), (200, 70)),
    ],
)
def test_whole_factors_give_opencvs_bytes(device, cell, channels):
    size = (max(5, 1500 // cell[0]) + 1, 21 if cell[1] < 10 else 5)
    image = noise((size[1] * cell[1], size[0] * cell[0], channels), np.uint8).squeeze()
    expected = opencv(image, size)
    np.testing.assert_array_equal(resize(image, *size, device), expected)
    np.testing.assert_array_equal(resize(embedded(image, device), *size, device), expected)


@pytest.mark.parametrize("dtype", ["uint16", "int16"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_halving_16_bits_rounds_ties_up(device, dtype, channels):
    for width in (1, 2, 3, 4, 37, 3000):
        image = noise((8, 2 * width, channels), dtype)
        image[:2], image[2:4] = np.iinfo(dtype).min, np.iinfo(dtype).max
        sums = image.reshape(4, 2, width, 2, channels).sum((1, 3), dtype=np.int64)
        got = tercel.resize_area(image, width=width, height=4, device=device)
        np.testing.assert_array_equal(got, (sums + 2) >> 2)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("factor", [1 / 2, 1 / 3, 1 / 4])
def test_small_factors_of_aligned_rows_give_opencvs_bytes(device, channels, factor):
    images = noise((3, 60, 288, channels), np.uint8)
    for stack in (tercel.to_device(images, device), tercel.to_device(images, device)[:, :36]):
        results = tercel.resize_area(stack, fx=factor, fy=factor, layout="nhwc", device=device)
        expected = [opencv(image, fx=factor, fy=factor) for image in np.asarray(stack)]
        np.testing.assert_array_equal(np.squeeze(results), expected)


@given(
    source=st.tuples(st.integers(5, 150), st.integers(5, 150)),
    kx=st.integers(2, 6),
    ky=st.integers(2, 6),
)
def test_cells_cut_by_the_edge_give_opencvs_bytes(device, source, kx, ky):
    image = noise((*source, 3), np.uint8)
    result = tercel.resize_area(image, fx=1 / kx, fy=1 / ky, device=device)
    np.testing.assert_array_equal(result, opencv(image, fx=1 / kx, fy=1 / ky))


@pytest.mark.parametrize("size", [(224, 224), (500, 281), (767, 575), (1536, 1152), (960, 720)])
def test_photograph_is_within_one_of_opencv(device, size):
    image = photo("street_576p")
    result = resize(image, *size, device)
    assert cv2.norm(result, opencv(image, size), cv2.NORM_INF) <= 1
    np.testing.assert_array_equal(resize(embedded(image, device), *size, device), result)


@pytest.mark.parametrize("left", [0, 3])
def test_a_large_copy_is_exact_and_writes_only_the_window(device, left):
    image = noise((2800, 6001), np.uint8)
    frame = np.zeros((2800, 6001 + left), np.uint8)
    tercel.resize_area(image, out=frame[:, left:], device=device)
    assert np.array_equal(frame[:, left:], image)
    assert not frame[:, :left].any()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("cell", [(2, 2), (2, 1), (3, 3), (4, 3)])
def test_narrow_cells_of_floats_do_not_depend_on_their_row(device, dtype, channels, cell):
    if dtype == "float64":
        skip_without_fp64(device)
    image = noise((3 * cell[1], 37 * cell[0], channels), dtype)
    image[: cell[1], : cell[0]] = 0.1
    result = resize(embedded(image, device), 37, 3, device)
    assert_means(result, image)
    assert (result[0, 0] == image[0, 0]).all()
    if device.startswith("cpu"):
        columns = [resize(part, 1, 3, device) for part in np.split(image, 37, axis=1)]
        np.testing.assert_array_equal(result, np.hstack(columns))


def test_factors_ignore_trailing_pixels(device):
    row = np.array([[10, 20, 30, 40, 250]], np.uint8)
    assert tercel.resize_area(row, fx=0.5, fy=1, device=device).tolist() == [[15, 35]]
    assert resize(row, 2, 1, device).tolist() == [[18, 122]]


@pytest.mark.parametrize(
    ("row", "row_type", "size", "expected"),
    [
        ([0, 0, 255], "uint8", (1, 2), [[85], [85]]),
        ([0, 0, 255, 255] * 2, "uint8", (2, 2), [[128, 128]] * 2),
        ([1, np.inf, 1], "float32", (6, 1), [[1, 1, np.inf, np.inf, 1, 1]]),
        ([1, np.nan, 1, 3], "float32", (2, 1), [[np.nan, 2]]),
        ([3e38, 3e38, -3e38, 3e38], "float32", (2, 1), np.float32([[3e38, 0]])),
    ],
)
def test_rows_that_break_opencv(device, row, row_type, size, expected):
    np.testing.assert_array_equal(resize(np.array([row], row_type), *size, device), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_enlarging_keeps_infinity_within_its_cells(device, dtype):
    if dtype == "float64":
        skip_without_fp64(device)
    image = noise((5, 40), dtype)
    image[2, 20] = np.inf
    covered = np.zeros((12, 100), bool)
    covered[4:8, 50:53] = True
    result = resize(image, 100, 12, device)
    assert np.all(result[covered] == np.inf)
    assert np.isfinite(result[~covered]).all()


def test_five_channels_are_five_resizes(device):
    image = noise((8, 8, 5), np.uint8)
    planes = [resize(image[..., channel], 3, 3, device) for channel in range(5)]
    np.testing.assert_array_equal(resize(image, 3, 3, device), np.dstack(planes))


def test_enlarging_takes_the_right_pixel(device):
    assert resize(np.arange(0, 140, 10, np.uint8)[None], 18, 1, device)[0, 9] == 70


@pytest.mark.parametrize(
    ("source", "size"),
    [
        ((522, 522), (512, 512)),
        ((3, 2000), (1999, 3)),
        ((9, 9), (3, 3)),
        ((64, 64), (1, 1)),
        ((700, 900), (3, 7)),
        ((7, 5), (33, 50)),
        ((128, 192), (3, 2)),
    ],
)
def test_flat_image_stays_flat(device, dtype, source, size):
    values = (
        [255, 0.1, -3e38] if "float" in dtype else [np.iinfo(dtype).max, np.iinfo(dtype).min + 1]
    )
    for value in values:
        image = np.full(source, value, dtype)
        assert np.all(resize(image, *size, device) == image[0, 0])


@pytest.mark.parametrize(("side", "value"), [(2902, np.uint8(255)), (2048, np.uint16(40001))])
def test_huge_cell(backend, side, value):
    assert resize(np.full((side, side), value), 1, 1, backend) == value


@pytest.mark.parametrize("shape", [(1, 100_000), (100_000, 1)])
def test_strips(device, shape):
    image = noise(shape, np.uint8)
    size = tuple(max(extent // 10, 1) for extent in reversed(shape))
    np.testing.assert_array_equal(resize(image, *size, device), opencv(image, size))


@pytest.mark.slow
def test_more_than_two_billion_pixels(backend):
    image = np.zeros((46341, 46341), np.uint8)
    image[-1] = 255
    result = resize(image, 15447, 15447, backend)
    assert np.all(result[-1] == 85)
    assert not result[:-1].any()


@given(
    pairs=st.lists(st.tuples(sizes, sizes), max_size=5), channels=st.sampled_from([(), (3,), (20,)])
)
def test_list_of_mixed_sizes(device, pairs, channels):
    images = [noise((*pair[0], *channels), np.uint8, seed) for seed, pair in enumerate(pairs)]
    outputs = [tercel.empty((*pair[1], *channels), "uint8", device=device) for pair in pairs]
    tercel.resize_area([embedded(image, device) for image in images], out=outputs, device=device)
    for result, image in zip(outputs, images, strict=True):
        assert_means(result, image)


@pytest.mark.parametrize("size", [(32, 32), (21, 47), (5, 3), (1, 1)])
def test_stack_equals_its_images(device, size):
    images = noise((37, 64, 64, 3), np.uint8)
    results = tercel.resize_area(
        images, width=size[0], height=size[1], layout="nhwc", device=device
    )
    np.testing.assert_array_equal(results, [resize(image, *size, device) for image in images])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("height", [37, 19, 16])
def test_tall_cells_of_short_rows(device, dtype, height):
    images = noise((5, 416, 22), dtype)
    results = tercel.resize_area(images, width=3, height=height, layout="nhw", device=device)
    for result, image in zip(results, images, strict=True):
        assert_means(result, image)


@pytest.mark.parametrize("columns", [40, 1100, 2099])
@pytest.mark.parametrize("size", [(9, 3), (20, 11), (31, 25), (33, 50), (30, 140)])
def test_rows_a_page_apart_give_what_packed_ones_do(device, columns, size):
    pages = noise((250, 4096), "uint8")
    image = pages[:, -columns:].copy()
    result = resize(tercel.to_device(pages, device)[:, -columns:], *size, device)
    assert_means(result, image)
    np.testing.assert_array_equal(result, resize(image, *size, device))


def test_long_list_of_separate_windows(device):
    images = [noise((4 + n % 7, 4 + n % 9), np.uint16, n) for n in range(60)]
    frames = [tercel.to_device(np.zeros((3, 4 + n % 3), np.uint16), device) for n in range(60)]
    windows = [embedded(image, device, n % 4) for n, image in enumerate(images)]
    tercel.resize_area(windows, out=[frame[:, 2:] for frame in frames], device=device)
    for frame, image in zip(frames, images, strict=True):
        assert_means(np.asarray(frame)[:, 2:], image)
        assert not np.asarray(frame)[:, :2].any()


def test_list_equals_its_images(device, dtype):
    shapes = [(30, 20), (700, 45), (61, 500), (24, 24), (90, 110), (300, 300)]
    images = [noise(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    results = tercel.resize_area(images, width=24, height=24, device=device)
    np.testing.assert_array_equal(results, [resize(image, 24, 24, device) for image in images])


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("options", [{"width": 23, "height": 12}, {"fx": 0.15, "fy": 1.1}])
def test_long_list_equals_its_images(device, dtype, channels, options):
    """A GPU tiles such a list itself. The last image has more tiles than groups."""
    shapes = [*np.random.default_rng(0).integers(4, 120, (100, 2)), (12, 23), (330, 400)]
    images = [noise((*shape, *channels), dtype, seed) for seed, shape in enumerate(shapes)]
    results = tercel.resize_area(images, device=device, **options)
    for result, image in zip(results, images, strict=True):
        np.testing.assert_array_equal(result, tercel.resize_area(image, device=device, **options))


@pytest.mark.parametrize("size", [(333, 222), (5, 3)])
def test_floats_do_not_depend_on_threads(size):
    image = noise((700, 900), np.float32)
    results = set()
    for threads in (1, 5, 0):
        tercel.set_threads(threads)
        results.add(resize(image, *size, "cpu").tobytes())
    assert len(results) == 1


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, TypeError, "width and height"),
        ({"width": 2}, TypeError, "width and height"),
        ({"width": 2, "height": 2, "fx": 1, "fy": 1}, TypeError, "width and height"),
        ({"width": 0, "height": 2}, ValueError, "width"),
        ({"fx": 0.01, "fy": 1}, ValueError, "fx"),
        ({"fx": 1, "fy": np.nan}, ValueError, "fy"),
        ({"fx": 1e30, "fy": 1}, ValueError, "limit"),
    ],
)
def test_refuses_bad_sizes(options, error, words):
    with pytest.raises(error, match=words):
        tercel.resize_area(np.zeros((4, 4), np.uint8), **options)
