"""The devices that the suite runs on."""

import functools
import os
import platform

import pytest

import tercel

CPUS = ["cpu:baseline"] + (["cpu:avx2", "cpu:avx512"] if platform.machine() == "x86_64" else [])
GPUS = ["cuda:0", "opencl:0"]
BACKENDS = ["cpu", *GPUS]


@functools.cache
def _why_absent(device):
    try:
        tercel.empty((1, 1), "uint8", device=device)
    except tercel.DeviceError as error:
        return str(error)
    return None


def require(device):
    """Return the name, or skip the test. TERCEL_REQUIRE lists back ends that may not be absent."""
    if reason := _why_absent(device):
        if device.partition(":")[0] in os.environ.get("TERCEL_REQUIRE", "").split(","):
            pytest.fail(reason)
        pytest.skip(reason)
    return device


def is_real_gpu(device):
    """False for the CPU and for OpenCL on a CPU, where large cases take too long."""
    return not device.startswith("cpu") and any(
        found.id == device and found.is_gpu for found in tercel.devices()
    )
