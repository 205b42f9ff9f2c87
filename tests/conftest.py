"""One suite for every back end: a test that takes `device` runs on each, or shows as skipped."""

import os

import hypothesis
import pytest

from support.devices import BACKENDS, CPUS, GPUS, require

# PoCL would otherwise compile each kernel for tercel's disk cache, and again for each group size.
os.environ.setdefault("TERCEL_CACHE_DIR", "")
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("TERCEL_EXAMPLES", "25")),
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A build without SURF skips whatever reaches it."""
    try:
        return (yield)
    except NotImplementedError as error:
        if "TERCEL_SURF=OFF" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=CPUS + GPUS)
def device(request):
    """Each instruction set of the CPU, and the first CUDA and OpenCL device."""
    return require(request.param)


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request):
    """As `device`, but with the CPU's best instruction set alone: for costly tests."""
    return require(request.param)


@pytest.fixture(scope="session", params=GPUS)
def gpu(request):
    """The devices that run kernels."""
    return require(request.param)


@pytest.fixture(scope="session", params=["cuda:0"])
def cuda(request):
    return require(request.param)
