import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercel
from support.arrays import embedded, noise
from support.data import photo
from support.fp64 import skip_without_fp64

TABLE_TYPES = {
    "uint8": ["int32", "uint32", "int64", "float32", "float64"],
    "uint16": ["int64", "float32", "float64"],
    "int16": ["int64", "float32", "float64"],
    "float32": ["float32", "float64"],
    "float64": ["float64"],
}
sizes = st.tuples(st.integers(0, 150), st.integers(0, 150))
channel_axes = st.sampled_from([(), (), (2,), (3,), (4,), (5,), (19,)])


def exact_table(terms):
    table = np.zeros((terms.shape[0] + 1, terms.shape[1] + 1, *terms.shape[2:]), terms.dtype)
    table[1:, 1:] = terms.cumsum(0).cumsum(1)
    return table


def assert_table(table, image, squared=False):
    table = np.asarray(table)
    terms = image.astype(np.longdouble if image.dtype.kind == "f" else np.int64) ** (1 + squared)
    expected = exact_table(terms)
    if image.dtype.kind == "f":
        tolerance = 1e-7 if table.dtype == np.float32 else 1e-13
        assert table.shape == expected.shape
        assert np.all(abs(table - expected) <= tolerance * exact_table(abs(terms)))
    else:
        np.testing.assert_array_equal(table, expected.astype(table.dtype))


@pytest.mark.parametrize("dtype", TABLE_TYPES)
@given(size=sizes, channels=channel_axes, squared=st.booleans(), data=st.data())
def test_matches_exact_sums(device, dtype, size, channels, squared, data):
    if np.dtype(dtype).kind == "f":
        skip_without_fp64(device)
    image = noise((*size, *channels), dtype)
    table_type = data.draw(st.sampled_from(TABLE_TYPES[dtype]))
    table = tercel.integral(
        embedded(image, device), squared=squared, dtype=table_type, device=device
    )
    assert table.dtype == table_type
    assert_table(table, image, squared)


def test_matches_opencv_on_a_photograph(device):
    image = photo("street_576p")
    sums, squares = cv2.integral2(image)
    np.testing.assert_array_equal(tercel.integral(image, device=device), sums, strict=True)
    np.testing.assert_array_equal(
        tercel.integral(image, squared=True, device=device), squares, strict=True
    )


@pytest.mark.parametrize("shape", [(1, 20000), (20000, 1), (5000, 70), (70, 5000)])
def test_strips(device, shape):
    image = noise(shape, np.uint8)
    assert_table(tercel.integral(image, device=device), image)


def test_long_lines_of_tiles(device):
    """Lines of two tiles, of a few and of many, each way, in two slices of channels."""
    shapes = [(1400, 40, 9), (100, 700, 9), (600, 130, 9), (40, 4, 9), (0, 900, 9)]
    images = [noise(shape, np.uint8, seed) for seed, shape in enumerate(shapes)]
    for table, image in zip(tercel.integral(images, device=device), images, strict=True):
        assert_table(table, image)


def test_default_type_does_not_wrap(backend):
    table = tercel.integral(np.full((2160, 4096), 255, np.uint8), device=backend)
    assert table[-1, -1] == 2256076800


def test_wraps_only_when_asked(device):
    image = np.full((300, 300), 255, np.uint8)
    with pytest.raises(TypeError, match="wrapping"):
        tercel.integral(image, squared=True, dtype="uint32", device=device)
    table = tercel.integral(image, squared=True, wrap=True, device=device)
    assert table.dtype == np.uint32
    assert_table(table, image, squared=True)


def test_binary_counts_non_zero_values(device):
    image = noise((70, 90), np.uint8) & 0x81
    assert_table(tercel.integral(image, binary=True, device=device), image != 0)


def test_nan_reaches_only_the_entries_that_cover_it(device):
    skip_without_fp64(device)
    image = np.ones((100, 100), np.float32)
    image[40, 70] = np.nan
    np.testing.assert_array_equal(tercel.integral(image, device=device), exact_table(image))


def test_writes_only_the_window(device):
    image = noise((67, 99, 3), np.uint8)
    frame = tercel.to_device(np.full((70, 103, 3), -1, np.int32), device)
    tercel.integral(embedded(image, device), out=frame[1:-1, 1:-2], device=device)
    expected = np.full(frame.shape, -1)
    expected[1:-1, 1:-2] = exact_table(image.astype(np.int64))
    np.testing.assert_array_equal(np.asarray(frame), expected)


@given(shapes=st.lists(sizes, max_size=6), channels=channel_axes)
def test_list_of_mixed_sizes(device, shapes, channels):
    images = [noise((*shape, *channels), np.uint8, seed) for seed, shape in enumerate(shapes)]
    tables = tercel.integral([embedded(image, device) for image in images], device=device)
    for table, image in zip(tables, images, strict=True):
        assert_table(table, image)


@pytest.mark.parametrize("shape", [(40, 64, 64), (3, 200, 300)])
def test_stack(device, shape):
    images = noise(shape, np.uint8)
    for table, image in zip(
        tercel.integral(images, layout="nhw", device=device), images, strict=True
    ):
        assert_table(table, image)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_tables_do_not_depend_on_threads(dtype):
    image = noise((700, 900), dtype)
    tables = []
    for threads in (1, 5, 0):
        tercel.set_threads(threads)
        tables.append(tercel.integral(image, device="cpu").tobytes())
    assert len(set(tables)) == 1


@pytest.mark.parametrize(
    ("dtype", "table_type", "named"),
    [("int8", None, "s8"), ("int32", None, "s32"), ("float32", "int64", "s64")],
)
def test_refuses_types_by_name(dtype, table_type, named):
    with pytest.raises(TypeError, match=named):
        tercel.integral(np.zeros((3, 3), dtype), dtype=table_type)
