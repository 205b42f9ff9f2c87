"""CUDA graphs: a captured call replays on new pixels, and no call spoils another's capture."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import tercel
from support.arrays import noise

SHAPE = 360, 700
LABELS = 16
REGION_WORDS = 41


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(cuda):
    return pytest.importorskip("torch")


CALLS = {
    "halving": partial(tercel.resize_area, width=350, height=180),
    "shrinking": partial(tercel.resize_area, width=123, height=77),
    "huge cells": partial(tercel.resize_area, width=1, height=2),
    "integral": tercel.integral,
    "descriptors": partial(tercel.Hog().compute, stride=32),
    "descriptors at places": partial(tercel.Hog(bins=7).compute, locations=[(3, 5), (200, 99)]),
    "scores": tercel.Hog.people().score,
}


def replays(cupy, call):
    """Capture call(image), and give the pixels of each replay once it has run."""
    with cupy.cuda.Stream(non_blocking=True) as stream:
        image = cupy.zeros(SHAPE, "uint8")
        call(image)
        stream.begin_capture()
        call(image)
        graph = stream.end_capture()
        for seed in range(3):
            pixels = noise(SHAPE, np.uint8, seed)
            image.set(pixels)
            # The graph must need none of the scratch that this regrows.
            tercel.integral(cupy.ones((1000 << seed, 3000), "uint8"))
            graph.launch()
            stream.synchronize()
            yield pixels


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_replays_on_new_pixels(cuda, cupy, call):
    out = cupy.asarray(call(np.zeros(SHAPE, np.uint8), device=cuda))
    cupy.cuda.Device().synchronize()
    for pixels in replays(cupy, partial(call, out=out)):
        np.testing.assert_array_equal(out.get(), call(pixels, device=cuda))


def test_label_moments_replay_on_new_pixels(cuda, cupy):
    labels = noise(SHAPE, np.uint8, seed=9) % (LABELS + 1)
    there = cupy.asarray(labels)
    out, count = cupy.empty((LABELS, REGION_WORDS)), cupy.empty(1, "int64")
    cupy.cuda.Device().synchronize()
    for pixels in replays(cupy, partial(tercel.label_moments, there, out=out, count=count)):
        expected = np.empty(out.shape)
        tercel.label_moments(labels, pixels, out=expected, count=np.empty(1, "int64"), device=cuda)
        assert count.get()[0] == LABELS
        assert out.get().tobytes() == expected.tobytes()


def test_a_call_that_would_wait_is_refused_and_the_capture_goes_on(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        image, total = cupy.ones(SHAPE, "uint8"), cupy.zeros(1)
        stream.begin_capture()
        with pytest.raises(ValueError, match="being captured"):
            tercel.norm(image)
        tercel.norm(image, kind="l1", out=total)
        stream.end_capture().launch()
        assert total.get()[0] == image.size


def test_work_beside_a_capture_does_not_spoil_it(cuda, torch):
    """PyTorch captures in the mode that forbids every thread to allocate, free or wait."""
    pixels = noise(SHAPE, np.uint8)
    doomed = tercel.to_device(pixels, cuda)
    counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    counter += 1
    with ThreadPoolExecutor(1) as pool:
        with torch.cuda.graph(graph):
            table = pool.submit(tercel.integral, pixels, device=cuda).result()
            del doomed
            counter += 1
        graph.replay()
    assert counter.item() == 2
    assert table[-1, -1] == pixels.sum()


def test_a_result_of_the_per_thread_stream_passes_to_another_thread(cupy):
    with cupy.cuda.Stream.ptds:
        image = cupy.ones((8192, 8192), "uint8")
        tercel.integral(image[:100, :100])[-1:, -1:].numpy()  # loading a kernel would wait
        for _ in range(200):
            image += 1
        corner = tercel.integral(image[:100, :100])[-1:, -1:]
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(corner.numpy).result() == 201 * 100 * 100
