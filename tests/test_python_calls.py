"""Arguments, errors, records and the cost of importing."""

import gc
import inspect
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

import tercel

IMAGE = np.arange(48, dtype=np.uint8).reshape(6, 8)
READ_ONLY = np.frombuffer(bytes(12), np.uint8).reshape(3, 4)


def halve(image=IMAGE, **options):
    return tercel.resize_area(image, **{"width": 4, "height": 3, **options})


REFUSALS = [
    (lambda: tercel.norm(), TypeError, "a is missing"),
    (lambda: tercel.norm(None), TypeError, "a is None"),
    (lambda: tercel.norm("a.png"), TypeError, "a takes arrays, not .*str"),
    (lambda: tercel.norm([[1, 2], [3, 4]]), TypeError, "a takes arrays, not .*list"),
    (lambda: tercel.norm(*[IMAGE] * 9), TypeError, "positional"),
    (lambda: tercel.norm(IMAGE, a=IMAGE), TypeError, "multiple values for argument 'a'"),
    (lambda: tercel.norm(IMAGE, knd="l1"), TypeError, "unexpected keyword argument 'knd'"),
    (lambda: tercel.norm(IMAGE, kind="l3"), ValueError, "kind must be .* not 'l3'"),
    (lambda: tercel.norm(IMAGE.astype("f2")), TypeError, "float16"),
    (lambda: tercel.norm(IMAGE.astype(object)), TypeError, "object"),
    (lambda: tercel.norm(IMAGE[None, None]), ValueError, "4 dimensions.*layout="),
    (lambda: tercel.norm(IMAGE, layout="nchw"), ValueError, "2 dimensions, but layout 'nchw'"),
    (lambda: tercel.norm(np.zeros((1,) * 7)), ValueError, "7 dimensions"),
    (lambda: tercel.norm(np.zeros((2, 2, 0))), ValueError, "0 channels"),
    (lambda: tercel.norm([IMAGE, IMAGE.astype("f4")]), ValueError, r"a\[1\] is f32"),
    (lambda: tercel.norm(IMAGE, mask=IMAGE.T), ValueError, "mask is 6 x 8"),
    (lambda: tercel.norm(IMAGE, mask=[]), ValueError, "mask holds no images"),
    (lambda: tercel.norm(IMAGE, out=np.empty(2)), ValueError, r"out has shape \(2,\)"),
    (lambda: tercel.norm(IMAGE, out=np.empty(1, "f4")), TypeError, "must be float64"),
    (lambda: tercel.norm(IMAGE, device="tpu"), ValueError, "tpu"),
    (lambda: tercel.norm(IMAGE, device="cpu\0"), ValueError, "unknown"),
    (lambda: tercel.norm(IMAGE, device="cuda:63"), tercel.DeviceError, "(?i)cuda"),
    (lambda: halve(width=4.0), TypeError, "width takes integers"),
    (lambda: halve(width=10**30), ValueError, "width is out of range"),
    (lambda: halve(out=READ_ONLY), ValueError, "out is not writable"),
    (lambda: halve(out=np.empty((4, 3), "u1").T), ValueError, "out must have no gaps"),
    (lambda: halve(out=np.empty((3, 5), "u1")), ValueError, "out is 5 x 3"),
    (lambda: halve(out=np.empty((3, 4), "f4")), TypeError, "out has type float32"),
    (lambda: halve([IMAGE], out=np.empty((2, 3, 4), "u1")), ValueError, "out holds 2 images"),
    (lambda: tercel.empty((-1, 2), device="cpu"), ValueError, "negative"),
    (lambda: tercel.empty(1 << 58, "u1", device="cpu"), MemoryError, "allocate"),
    (lambda: tercel.set_threads(-1), ValueError, "threads"),
]


@pytest.mark.parametrize(("call", "error", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_a_refusal_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_device_memory_runs_out_cleanly(gpu):
    with pytest.raises(MemoryError):
        tercel.empty(1 << 48, "u1", device=gpu)
    with pytest.raises(ValueError, match="too large"):
        tercel.empty((1 << 40, 1 << 40), device=gpu)
    assert tercel.norm(tercel.to_device(IMAGE, gpu), kind="inf", device=gpu) == 47


def test_data_on_a_gpu_is_not_moved_to_another_device(gpu):
    with pytest.raises(ValueError, match=gpu):
        tercel.norm(tercel.to_device(IMAGE, gpu), device="cpu")


def test_every_back_end_is_listed_or_explained():
    devices = tercel.devices()
    assert (devices[0].id, devices[0].is_gpu) == ("cpu", False)
    listed = {device.backend for device in devices}
    assert sorted([*listed, *devices.unavailable]) == ["cpu", "cuda", "opencl"]
    assert all(why in repr(devices) for why in devices.unavailable.values())
    assert tercel.norm(IMAGE, kind="inf", device=devices[-1]) == 47


def test_the_environment_names_the_default_device(monkeypatch):
    monkeypatch.setenv("TERCEL_DEVICE", "cuda:63")
    with pytest.raises(tercel.DeviceError):
        tercel.norm(IMAGE)
    assert tercel.norm(IMAGE, kind="inf", device="cpu") == 47


def test_functions_show_their_parameters():
    functions = [value for value in vars(tercel).values() if inspect.isbuiltin(value)]
    assert all(function.__doc__ for function in functions)
    assert all(inspect.signature(function) is not None for function in functions)
    assert inspect.signature(tercel.norm).parameters["mask"].kind.name == "KEYWORD_ONLY"


def test_the_names_that_type_checkers_see_are_there():
    declared = re.findall(r"import (\w+) as \1$", inspect.getsource(tercel), re.MULTILINE)
    assert "Hog" in declared
    assert all(getattr(tercel, name) for name in declared)
    assert set(declared) - {"cv"} <= set(dir(tercel))


def test_functions_and_records_pickle():
    function, extremes = pickle.loads(pickle.dumps([tercel.min_max_loc, tercel.min_max_loc(IMAGE)]))
    assert function(IMAGE) == extremes == (0, 47, (0, 0), (7, 5))
    assert type(extremes) is type(function(IMAGE))


def test_a_device_array_pickles(gpu):
    copy = pickle.loads(pickle.dumps(tercel.to_device(IMAGE, gpu)[::2]))
    assert copy.device == gpu
    np.testing.assert_array_equal(copy, IMAGE[::2])


def test_calls_hold_nothing_afterwards(backend):
    image = tercel.to_device(IMAGE, backend)
    mirrored = image[:, ::-1]

    def call_many(times):
        for _ in range(times):
            halve([image, mirrored] * 6, device=backend)
            tercel.min_max_loc([image, image], mask=image, device=backend)
            with pytest.raises(ValueError, match="dimensions"):
                tercel.norm([mirrored, image[0]], device=backend)
        gc.collect()
        return sys.getrefcount(image), sys.getrefcount(mirrored), sys.getallocatedblocks()

    *references, blocks = call_many(10)
    *later_references, later_blocks = call_many(200)
    assert later_references == references
    assert later_blocks - blocks < 100  # a leak would add at least one a turn


def test_importing_loads_no_driver_and_no_other_package():
    script = """
import sys, numpy
packages = lambda: {name.split(".")[0] for name in sys.modules} - sys.stdlib_module_names
before = packages()
import tercel
tercel.norm(numpy.zeros((8, 8)))
print(*packages() - before)
print(*[line for line in open("/proc/self/maps") if "libcuda" in line or "libOpenCL" in line])
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"tercel"]
