"""Threads, and forked and spawned processes."""

import functools
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tercel
from support.processes import run_python

IMAGE = np.random.default_rng(0).integers(0, 256, (960, 1280), dtype=np.uint8)
TIMEOUT_SECONDS = 60

halve = functools.partial(tercel.resize_area, width=640, height=480)

# Forking a process that has threads is the very thing under test.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*")


def test_other_threads_run_during_a_call():
    inside, seen = [False], threading.Event()

    def watch():
        while not seen.wait(0.001):
            if inside[0]:
                seen.set()

    watcher = threading.Thread(target=watch)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(TIMEOUT_SECONDS)  # so that the GIL changes hands only if it is released
    try:
        watcher.start()
        inside[0] = True
        for _ in range(100_000):
            tercel.norm(IMAGE, device="cpu")
            if seen.is_set():
                break
        assert seen.is_set()
    finally:
        seen.set()
        sys.setswitchinterval(interval)
        watcher.join()


def test_arrays_pass_between_threads(backend):
    def produce(k):
        return halve(tercel.to_device(IMAGE >> k % 8, backend), device=backend)

    def consume(result):
        return tercel.norm(result, kind="l1", device=backend)

    with ThreadPoolExecutor(4) as producers, ThreadPoolExecutor(4) as consumers:
        sums = list(consumers.map(consume, producers.map(produce, range(16))))
    assert sums == [halve(IMAGE >> k, device="cpu").sum() for k in range(8)] * 2


def test_an_array_outlives_the_thread_that_made_it(backend):
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(
            lambda: halve(tercel.to_device(IMAGE, backend), device=backend)
        ).result()
    np.testing.assert_array_equal(result, halve(IMAGE, device="cpu"))


def test_python_exits_cleanly_while_daemon_threads_work():
    script = """
        import threading
        image, started = np.zeros((1080, 1920), "u1"), threading.Barrier(3)
        def work():
            hog = tercel.Hog.people()
            hog.detect(image, device="cpu")
            started.wait()
            while True:
                hog.detect(image, device="cpu")
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
        print(tercel.norm(image))
    """
    assert run_python(script) == "0.0\n"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_give_the_same_results(method):
    hog, crop = tercel.Hog.people(), IMAGE[:128, :64]
    expected = halve(IMAGE, device="cpu"), hog.compute(crop, device="cpu")
    with multiprocessing.get_context(method).Pool(1) as pool:
        jobs = pool.apply_async(halve, [IMAGE]), pool.apply_async(hog.compute, [crop])
        for job, result in zip(jobs, expected, strict=True):
            np.testing.assert_array_equal(job.get(TIMEOUT_SECONDS), result)


def test_a_forked_child_is_refused_the_parents_gpu(gpu):
    inherited = [tercel.to_device(IMAGE, gpu)]

    def child():
        with pytest.raises(tercel.DeviceError, match="fork"):
            inherited[0].numpy()
        with pytest.raises(tercel.DeviceError, match="fork"):
            halve(IMAGE, device=gpu)
        inherited.clear()
        assert tercel.norm(IMAGE, kind="l1", device="auto") == IMAGE.sum()

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(TIMEOUT_SECONDS)
    assert process.exitcode == 0
    np.testing.assert_array_equal(inherited[0], IMAGE)
