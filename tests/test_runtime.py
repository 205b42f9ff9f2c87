"""Device choice, threads, fork and memory: what holds for every operation."""

import threading

import numpy as np
import pytest

import tercel
from support.arrays import noise
from support.devices import is_real_gpu
from support.memory import resident_megabytes
from support.processes import run_python

IMAGE = noise((1080, 1920), np.uint8)


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "opencl:one", "cpu:0", "CPU"])
def test_an_unknown_device_is_named(name):
    with pytest.raises(ValueError, match=f'"{name}", but must be auto'):
        tercel.norm(IMAGE, device=name)


@pytest.mark.parametrize("name", ["cuda:99", "opencl:99"])
def test_an_absent_device_is_refused(name):
    with pytest.raises(tercel.DeviceError, match=f"{name} is not available"):
        tercel.norm(IMAGE, device=name)


def test_data_on_a_gpu_is_not_moved_to_a_named_cpu(gpu):
    with pytest.raises(ValueError, match=f"the data is on {gpu}"):
        tercel.norm(tercel.to_device(IMAGE, gpu), device="cpu")


@pytest.mark.parametrize(("name", "value"), [("TERCEL_DEVICE", "tpu"), ("TERCEL_THREADS", "many")])
def test_a_bad_setting_is_named(name, value):
    code = """
        try:
            tercel.norm(np.ones((2, 2), np.uint8))
        except ValueError as error:
            print(error)
    """
    assert f'{name} is "{value}"' in run_python(code, **{name: value})


def test_cpu_work_loads_no_driver():
    code = """
        tercel.resize_area(np.ones((2160, 3840), np.uint8), width=640, height=360)
        print(open("/proc/self/maps").read())
    """
    libraries = run_python(code, TERCEL_DEVICE=None)
    assert "libcuda" not in libraries
    assert "libOpenCL" not in libraries


def test_without_any_driver_the_cpu_does_the_work(tmp_path):
    code = """
        found = tercel.devices()
        assert [device.id for device in found] == ["cpu"]
        assert found.unavailable.keys() == {"cuda", "opencl"}
        assert len(tercel.Hog().compute(np.ones((720, 1280), np.uint8))) > 0
    """
    run_python(code, OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=None, CUDA_VISIBLE_DEVICES="")


def test_a_forked_child_finishes_on_the_cpu_and_refuses_the_gpu(gpu):
    code = f"""
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        image = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
        work = lambda **options: tercel.resize_area(image, width=960, height=540, **options)
        expected = work()
        assert (work(device="{gpu}") == expected).all()
        if os.fork() == 0:
            assert (work() == expected).all()
            tercel.Hog.people().detect(image[:480, :640])
            try:
                work(device="{gpu}")
            except tercel.DeviceError as error:
                print(error, flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert "forked" in run_python(code, TERCEL_DEVICE=None, TERCEL_THREADS=4)


def test_eight_threads_make_the_first_calls(backend):
    code = f"""
        from concurrent.futures import ThreadPoolExecutor
        from threading import Barrier
        start = Barrier(8)
        def work(value):
            start.wait()
            return tercel.norm(np.full((512, 512), value, np.uint8), kind="l1", device="{backend}")
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(work, range(8))) == [512 * 512 * value for value in range(8)]
    """
    run_python(code)


def assert_flat_memory(step, count):
    for _ in range(count // 10):
        step()
    before = resident_megabytes()
    for _ in range(count):
        step()
    assert resident_megabytes() - before < 4


def calls_for(backend, count):
    """OpenCL on a CPU takes a hundred times as long for each."""
    return count if backend == "cpu" or is_real_gpu(backend) else count // 20


def test_resizing_leaks_nothing(backend):
    image = tercel.to_device(IMAGE[:64, :64], backend)

    def step():
        np.asarray(tercel.resize_area(image, width=20, height=20))

    assert_flat_memory(step, calls_for(backend, 100_000))


def test_detecting_leaks_nothing(backend):
    detector, blank = tercel.Hog.people(), np.zeros((136, 72), np.uint8)
    assert_flat_memory(lambda: detector.detect(blank, device=backend), calls_for(backend, 10_000))


def test_threads_that_make_one_call_leak_nothing(backend):
    image = tercel.to_device(IMAGE[:64, :64], backend)

    def step():
        thread = threading.Thread(target=tercel.norm, args=(image,))
        thread.start()
        thread.join()

    assert_flat_memory(step, calls_for(backend, 1000))
