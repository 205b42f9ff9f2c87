"""Many threads with mixed operations and sizes give the bytes of one thread, with flat memory."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import tercel
from support.data import photo
from support.fp64 import has_fp64
from support.memory import device_megabytes, resident_megabytes

THREADS = 8


def flattened(result):
    if isinstance(result, tuple | list):
        return b"".join(flattened(part) for part in result)
    return np.asarray(result).tobytes()


def jobs_for(device, sizes):
    street, wall = photo("street_576p"), photo("graf1")
    people, surf = tercel.Hog.people(), tercel.Surf(threshold=400)
    on_device = partial(tercel.to_device, device=device)
    for width, height in sizes:
        colour = np.tile(street, (2, 3, 1))[:height, :width]
        grey = np.tile(wall, (2, 3))[:height, :width]
        descriptors = surf.extract(on_device(grey), device=device).descriptors
        yield partial(tercel.norm, on_device(colour), kind="l2")
        yield partial(tercel.min_max_loc, grey.astype(np.float32), mask=grey > 100)
        yield partial(tercel.moments, on_device(grey))
        if has_fp64(device):
            yield partial(tercel.moments, on_device(np.sqrt(grey, dtype=np.float32)))
        yield partial(tercel.label_moments, grey // 16)
        yield partial(tercel.integral, on_device(grey))
        yield partial(tercel.resize_area, colour, width=width // 2, height=height * 2 // 7)
        yield partial(people.detect, [colour, colour[::-1]], threshold=-0.5)
        yield partial(surf.extract, on_device(grey))
        yield partial(tercel.match, descriptors, descriptors[::2])


def soak(device, sizes, seconds):
    """Give how far host and device memory grew once each thread had run every job."""
    jobs = [partial(job, device=device) for job in jobs_for(device, sizes)]
    expected = [flattened(job()) for job in jobs]

    def work(seed, seconds):
        generator, deadline = random.Random(seed), time.monotonic() + seconds
        while True:
            for index in generator.sample(range(len(jobs)), len(jobs)):
                assert flattened(jobs[index]()) == expected[index], jobs[index].func
            if time.monotonic() > deadline:
                return

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS), [seconds * 0.1] * THREADS))
        before = np.array([resident_megabytes(), device_megabytes(device)])
        list(pool.map(work, range(THREADS, 2 * THREADS), [seconds * 0.9] * THREADS))
        return np.array([resident_megabytes(), device_megabytes(device)]) - before


def test_threads_give_the_same_bytes(backend):
    soak(backend, [(160, 150)], seconds=0)


@pytest.mark.slow
def test_for_five_minutes(backend):
    seconds = float(os.environ.get("TERCEL_SOAK_SECONDS", "300"))
    growth = soak(backend, [(131, 200), (640, 480), (1001, 333), (1920, 1080)], seconds)
    print(f"host and device memory grew by {growth} MB")
    assert (growth < 64).all()  # the allocators keep a few freed 1080p results
