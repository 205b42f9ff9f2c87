"""A card whose memory has really run out."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tercel
from support.arrays import noise

SMALL = noise((200, 320), np.uint8) // 4  # which makes its bytes finite as floats too
LARGE = np.zeros((16384, 16384), np.uint8)
SPARED_BYTES = 16 << 20


def rows(image):
    return image.view(np.float32).reshape(-1, 16)


CALLS = {
    "norm": tercel.norm,
    "resize": lambda image, device: tercel.resize_area(image, fx=0.3, fy=0.3, device=device),
    "integral": tercel.integral,
    "labels": lambda image, device: tercel.label_moments(image, device=device).m21,
    "hog": lambda image, device: tercel.Hog.people().score(image, device=device),
    "surf": lambda image, device: tercel.Surf().extract(image, device=device).descriptors,
    "match": lambda image, device: tercel.nearest(rows(SMALL), rows(image), device=device).indices,
}


def described(device):
    return next(found for found in tercel.devices() if found.id == device)


@contextlib.contextmanager
def filled(cuda):
    """All of the card is taken but for less than SPARED_BYTES. CUDA allocates at once."""
    held, size = [], 1 << described(cuda).memory_bytes.bit_length() - 1
    while size >= SPARED_BYTES:
        try:
            held.append(tercel.empty(size, "uint8", device=cuda))
        except MemoryError:
            size //= 2
    try:
        yield
    finally:
        held.clear()
        tercel.norm(tercel.to_device(SMALL, cuda))  # the memory goes back at the next wait
        tercel.synchronize()


def run_out_and_recover(cuda, gpu):
    expected = {name: call(SMALL, device=gpu) for name, call in CALLS.items()}
    with filled(cuda):
        for call in CALLS.values():
            with pytest.raises(MemoryError, match=r"out of .*memory"):
                call(LARGE, device=gpu)
        assert tercel.norm(SMALL, device=gpu) == expected["norm"]
    for name, call in CALLS.items():
        np.testing.assert_array_equal(call(SMALL, device=gpu), expected[name], name)
    assert tercel.min_max_loc(LARGE, device=gpu).max == 0


def test_exhaustion_is_an_error_and_the_context_recovers(request, cuda, gpu):
    if "exhaust" not in request.config.option.keyword:
        pytest.skip("starves all else on the card, so runs only by name: make test-exhaustion")
    if described(gpu).name != described(cuda).name:
        pytest.skip("is not the CUDA card")
    with ThreadPoolExecutor(1) as pool:  # a new thread has new contexts, without scratch
        pool.submit(run_out_and_recover, cuda, gpu).result()
