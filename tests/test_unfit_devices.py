"""A GPU that cannot run the kernels is refused by name, and is never the default.

PoCL can, if it is asked to compile them another way.
"""

import re
import subprocess
from pathlib import Path

import pytest

from support.data import BUILD, ROOT
from support.processes import run_python

LACKS = {
    "v": "OpenCL 1.2",
    "p": "64-bit integers",
    "c": "a compiler",
    "m": "the compiler of Mesa 26.3",
    "e": "little-endian memory",
    "g": "groups of 256 threads",
    "x": "groups of 256 threads",
    "l": "32 KB of local memory",
}


@pytest.fixture(scope="module")
def run_with_mock(tmp_path_factory):
    if not Path("/usr/include/CL/cl.h").exists():
        pytest.skip("needs OpenCL's headers")
    folder = tmp_path_factory.mktemp("mock")
    functions = re.findall(r"X\((cl\w+),", (ROOT / "src/gpu/opencl/api.h").read_text())
    failing = "".join(
        f"__attribute__((weak)) int {name}(void) {{ __builtin_abort(); }}\n" for name in functions
    )
    sources = [ROOT / "tests/mocks/opencl.c", "-xc", "-"]
    command = ["cc", "-std=gnu2x", "-shared", "-fPIC", "-o", folder / "libOpenCL.so.1", *sources]
    subprocess.run(command, input=failing, text=True, check=True)
    settings = {"LD_LIBRARY_PATH": folder, "CUDA_VISIBLE_DEVICES": "", "TERCEL_DEVICE": None}
    return lambda code, flaws, **more: run_python(code, MOCK_FLAWS=flaws, **settings, **more)


@pytest.mark.parametrize("flaw", LACKS)
def test_the_cpu_takes_over_and_the_refusal_says_why(run_with_mock, flaw):
    code = """
        image = np.ones((720, 1280), np.uint8)
        assert len(tercel.Hog().blocks(image)) > 0
        assert isinstance(tercel.to_device(image), np.ndarray)
        try:
            tercel.norm(image, device="opencl")
        except tercel.DeviceError as error:
            print(error)
    """
    assert f"mock lacks {LACKS[flaw]}" in run_with_mock(code, flaw * 2)


@pytest.mark.parametrize("flaws", ["v-", "m-"])
def test_a_fit_gpu_is_found_behind_an_unfit_one(run_with_mock, flaws):
    code = f"""
        import ctypes
        class Device(ctypes.Structure):
            _fields_ = ("backend", ctypes.c_int), ("index", ctypes.c_int)
        best = ctypes.CDLL("{BUILD}/libtercel.so").tc_best_device
        best.restype = Device
        print(best().backend, best().index)
    """
    assert run_with_mock(code, flaws).split() == ["2", "1"]


@pytest.mark.parametrize(
    ("flaws", "device", "before", "after"),
    [
        ("-5", "opencl:1", None, "cbs"),
        ("-5", "opencl:1", "loops", "loops"),
        ("-5", "opencl:0", None, "unset"),
        ("-3", "opencl:1", None, "unset"),
    ],
)
def test_pocl_is_asked_for_cbs_only_when_it_is_opened(run_with_mock, flaws, device, before, after):
    code = f"""
        import ctypes
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = ctypes.c_char_p
        try:
            tercel.norm(np.ones((8, 8), np.uint8), device="{device}")
        except tercel.DeviceError:
            print((getenv(b"POCL_WORK_GROUP_METHOD") or b"unset").decode())
    """
    assert run_with_mock(code, flaws, POCL_WORK_GROUP_METHOD=before).strip() == after
