"""DeviceArray, and the way arrays of any strides and layout reach the operations."""

import gc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import tercel

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
STRIDED_VIEWS = {
    "sub-image": lambda a: a[1:-1, 3:-3],
    "every other row": lambda a: a[::2],
    "upside down": lambda a: a[::-1],
    "mirrored": lambda a: a[:, ::-1],
    "every third column": lambda a: a[:, ::3],
    "channels reversed": lambda a: a[..., ::-1],
    "one channel": lambda a: a[..., 1],
    "two channels": lambda a: a[..., :2],
}


def noise(*shape, dtype="u1"):
    return np.random.default_rng(shape).integers(0, 127, shape).astype(dtype)


def shrink(image, device, **options):
    return tercel.resize_area(image, width=6, height=4, device=device, **options)


def shrunk(image):
    return shrink(np.ascontiguousarray(image), "cpu")


@pytest.mark.parametrize("dtype", DTYPES)
def test_arrays_survive_the_round_trip(backend, dtype):
    array = noise(5, 7, 3, dtype=dtype)
    there = tercel.to_device(array, backend)
    assert (there.shape, there.dtype, there.strides) == (array.shape, array.dtype, array.strides)
    assert (there.ndim, there.size, there.nbytes, len(there)) == (3, 105, array.nbytes, 5)
    np.testing.assert_array_equal(tercel.to_device(there, "cpu"), array)
    assert not np.shares_memory(there, array)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (9,), (2, 3, 2, 3, 2, 3)])
def test_any_number_of_axes_is_copied(backend, shape):
    array = noise(*shape).T
    np.testing.assert_array_equal(tercel.to_device(array, backend), array, strict=True)
    assert tercel.empty(shape, "f4", device=backend).shape == shape


def test_indexing_is_numpys(gpu):
    array = noise(4, 5, 6, 3, dtype="i2")
    there = tercel.to_device(array, gpu)

    @settings(max_examples=150)
    @given(st.data())
    def check(data):
        key = data.draw(basic_indices(array.shape))
        np.testing.assert_array_equal(there[key].numpy(), array[key], strict=True)

    check()
    assert [plane.shape for plane in there] == [(5, 6, 3)] * 4
    for key in [4, -5, (0, 0, 0, 0, 0), [0, 1], 1.0, True]:
        with pytest.raises(IndexError):
            there[key]


def test_reshaping_views_whole_arrays(gpu):
    array = noise(4, 5, 6)
    there = tercel.to_device(array, gpu)
    for shape in [-1, (9, 10), (2, -1, 3)]:
        np.testing.assert_array_equal(there[1:].reshape(shape), array[1:].reshape(shape))
    for shape in [7, (7, -1), (-1, -1), (0, -1), (-2, -60)]:
        with pytest.raises(ValueError, match="does not fit"):
            there.reshape(shape)
    with pytest.raises(ValueError, match="gaps"):
        there[:, 1:].reshape(-1)


def test_a_slice_keeps_its_memory(gpu):
    array = noise(64, 64)
    row = tercel.to_device(array, gpu)[7]
    gc.collect()
    others = [tercel.to_device(np.zeros_like(array), gpu) for _ in range(4)]
    np.testing.assert_array_equal(row, array[7])
    assert others[0].device == row.device == gpu


@pytest.mark.parametrize("view", STRIDED_VIEWS.values(), ids=STRIDED_VIEWS)
def test_strides_do_not_change_the_result(backend, view):
    array = noise(24, 36, 3)
    for image in (array, tercel.to_device(array, backend)):
        assert tercel.norm(view(image), kind="l1", device=backend) == view(array).sum()
        expected = shrink(view(array).copy(), backend)
        np.testing.assert_array_equal(shrink(view(image), backend), expected)


def test_unusual_host_arrays_are_read(backend):
    array = noise(24, 36, dtype="u2")
    unaligned = np.frombuffer(b"\0" + array.tobytes(), "u2", offset=1).reshape(array.shape)
    for image in [array.T, array.astype(">u2"), unaligned, np.broadcast_to(array[0], (8, 36))]:
        np.testing.assert_array_equal(shrink(image, backend), shrunk(image.astype("u2")))
    assert tercel.norm(memoryview(array), kind="l1", device=backend) == array.sum()


@pytest.mark.parametrize("layout", ["hwc", "chw", "nhw", "nhwc", "nchw"])
@pytest.mark.parametrize("stored_as", ["nhwc", "nchw", "cnwh"])
def test_layouts_keep_their_axes(backend, layout, stored_as):
    def arrange(images):
        stored = np.einsum(f"nhwc->{stored_as}", images).copy()
        stored = stored[tuple(slice(None) if axis in layout else 0 for axis in stored_as)]
        return np.einsum("".join(a for a in stored_as if a in layout) + "->" + layout, stored)

    images = noise(5, 12, 18, 3)
    expected = arrange(np.stack([shrunk(image) for image in images]))
    for source in (arrange(images), tercel.to_device(arrange(images), backend)):
        np.testing.assert_array_equal(shrink(source, backend, layout=layout), expected, strict=True)
        out = tercel.empty(expected.shape, "u1", device=backend)
        assert shrink(source, backend, layout=layout, out=out) is out
        np.testing.assert_array_equal(out, expected)
        sums = np.einsum(layout + ("->n" if "n" in layout else "->"), arrange(images), dtype="f8")
        norms = tercel.norm(source, kind="l1", layout=layout, device=backend)
        np.testing.assert_array_equal(norms, sums)


def test_some_planes_of_a_stack(backend):
    stack = noise(3, 4, 12, 18)
    planes = shrink(tercel.to_device(stack, backend)[:, 1:3], backend, layout="nchw")
    np.testing.assert_array_equal(planes, [[shrunk(p) for p in image[1:3]] for image in stack])


@pytest.mark.parametrize("layout", [None, "chw"])
def test_a_list_gives_a_list_or_fills_a_stack(backend, layout):
    arrange = (lambda image: image.transpose(2, 0, 1).copy()) if layout else (lambda image: image)
    images = [noise(4 * k, 6 * k, 3) for k in range(1, 12)]
    expected = [arrange(shrunk(image)) for image in images]
    there = [tercel.to_device(arrange(image), backend) for image in images]
    results = shrink(there, backend, layout=layout)
    assert isinstance(results, list)
    np.testing.assert_array_equal([np.asarray(result) for result in results], expected)
    out = tercel.empty(np.shape(expected), "u1", device=backend)
    np.testing.assert_array_equal(shrink(there, backend, layout=layout, out=out), expected)


def test_empty_batches(backend):
    assert shrink([], backend) == []
    assert shrink(np.empty((0, 8, 12), "u1"), backend, layout="nhw").shape == (0, 4, 6)
    assert tercel.norm([], device=backend).shape == (0,)


def test_results_lie_beside_the_input(gpu):
    image = noise(8, 12)
    assert isinstance(shrink(image, gpu), np.ndarray)
    assert shrink(tercel.to_device(image, gpu), "auto").device == gpu
    assert isinstance(tercel.norm(tercel.to_device(image, gpu), device="auto"), float)


def test_out_may_be_a_sub_image(backend):
    canvas = tercel.to_device(np.zeros((8, 10), "u1"), backend)
    shrink(noise(8, 12), backend, out=canvas[2:6, 1:7])
    np.testing.assert_array_equal(canvas, np.pad(shrunk(noise(8, 12)), ((2, 2), (1, 3))))


def test_a_batch_takes_a_mask_each_or_one_for_all(backend):
    images, masks = noise(3, 8, 9, 2), noise(3, 8, 9) > 60
    for batch, layout in [(images, "nhwc"), (list(images), None)]:
        for mask in [masks, list(masks), masks[0]] if layout else [list(masks), masks[0]]:
            norms = tercel.norm(batch, kind="l1", mask=mask, layout=layout, device=backend)
            np.testing.assert_array_equal(norms, (images.sum(3) * mask).sum((1, 2)))


def test_measurements_go_to_out(backend):
    images = noise(3, 8, 9)
    out = tercel.empty(3, "f8", device=backend)
    assert tercel.norm(images, kind="l1", layout="nhw", out=out, device=backend) is out
    tercel.norm(images[0], kind="inf", out=out[2:], device=backend)
    np.testing.assert_array_equal(out, [images[0].sum(), images[1].sum(), images[0].max()])
