"""What the build makes for the benchmarks."""

import ctypes
import functools
import os
from pathlib import Path

BUILD = Path(os.environ.get("TERCEL_BUILD", Path(__file__).parents[1] / "build"))
TOOL = BUILD / "tercel"


@functools.cache
def library() -> ctypes.CDLL:
    """The functions of jobs.c and limits.c."""
    return ctypes.CDLL(str(BUILD / "bench" / "libtercel_bench.so"))
