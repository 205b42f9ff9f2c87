"""Whatever happens to the cache of compiled OpenCL programs costs only a rebuild."""

import stat

import pytest

from support.devices import require
from support.processes import finish, run_python, start_python

USE_A_KERNEL = """
    image = np.arange(35, dtype=np.uint8).reshape(5, 7)
    window = tercel.to_device(image, "opencl")[1:, 2:5]
    assert (window.numpy() == image[1:, 2:5]).all()
"""


@pytest.fixture
def cache(tmp_path):
    require("opencl:0")
    return tmp_path / "caches" / "tercel"


def use(cache):
    run_python(USE_A_KERNEL, TERCEL_CACHE_DIR=cache)


def test_is_private_and_reused(cache):
    run_python(USE_A_KERNEL, TERCEL_CACHE_DIR=None, XDG_CACHE_HOME=cache.parent)
    [entry] = cache.iterdir()
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert stat.S_IMODE(entry.stat().st_mode) == 0o600
    written = entry.stat().st_mtime_ns
    use(cache)
    assert entry.stat().st_mtime_ns == written


def test_damaged_entries_are_replaced(cache):
    use(cache)
    [entry] = cache.iterdir()
    whole = entry.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:middle], flipped):
        entry.write_bytes(damaged)
        use(cache)
        assert entry.read_bytes() != damaged


def test_a_folder_that_others_can_write_is_not_used(cache):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    use(cache)
    assert not list(cache.iterdir())


def test_a_folder_that_cannot_be_made_is_done_without(cache):
    cache.parent.write_text("a file is in the way")
    use(cache)
    assert cache.parent.read_text() == "a file is in the way"


def test_two_processes_write_it_at_once(cache):
    for process in [start_python(USE_A_KERNEL, TERCEL_CACHE_DIR=cache) for _ in range(2)]:
        finish(process)
    assert [entry.suffix for entry in cache.iterdir()] == [".bin"]
    use(cache)
